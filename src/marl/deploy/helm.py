"""An exported file as a Pilot flies it: a network, or the name of a script, with its settings."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from marl.core.errors import UserError, import_extra, suggest
from marl.core.files import replacing
from marl.core.paths import typed_path
from marl.core.schema import explained
from marl.core.spaces import Array
from marl.deploy.migrations import migrate_settings
from marl.envs.settings import EnvSettings
from marl.envs.tracking.settings import TrackingSettings
from marl.onboard import observation
from marl.onboard.computer import Computer
from marl.onboard.scripts import SCRIPTS

if TYPE_CHECKING:
    from onnx import ModelProto

OPSET = 20
IR_VERSION = 10  # the file format's own version, which onnxruntime has read since 1.18


class Helm:
    """Gives the rudder that the policy wants, for one vehicle of its fleet."""

    def __init__(self, path: str | Path) -> None:
        runtime = import_extra("onnxruntime", "export")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            content = typed_path(path).read_bytes()
            self._network = runtime.InferenceSession(content, options)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise UserError(f"Cannot load {path}, from `marl export`: {error}") from error
        self.digest = hashlib.sha256(content).hexdigest()

        notes = self._network.get_modelmeta().custom_metadata_map
        env = json.loads(notes.get("env", "{}"))
        if env.get("name") != "tracking":
            raise UserError(f"{path} is not a tracking policy from `marl export`.")
        with explained(f"{path}: env."):
            self.settings = TrackingSettings.model_validate(migrate_settings(env))
        self.script: str | None = notes.get("script")
        self._inputs = {
            given.name: np.zeros((1, *given.shape[1:]), np.float32)
            for given in self._network.get_inputs()
        }
        if self.script:
            fits = self.script in SCRIPTS
        else:
            fits = self._inputs["observation"].shape[-1] == observation.size(self.settings)
        if not fits:
            raise UserError(f"{path} expects another version's observation or script.")

    def rudder(self, computer: Computer, vehicle: int) -> float:
        if self.script:
            return computer.script(self.script)
        # The network takes a whole fleet, whose rows do not affect each other.
        self._inputs["observation"][:] = computer.observation()
        action, *memory = self._network.run(None, self._inputs)
        if memory:
            self._inputs["memory"][:] = memory[0]
        return float(action[0, vehicle, 0])

    def state(self) -> dict[str, Array]:
        return {"memory": self._inputs["memory"]} if "memory" in self._inputs else {}


def export_script(name: str, settings: EnvSettings, out: Path) -> None:
    """Write a file that names a script for a Pilot to run. Its graph only gives that name."""
    helper = import_extra("onnx", "export").helper
    if not isinstance(settings, TrackingSettings):
        raise UserError(f"--policy: a Pilot flies tracking's scripts, not {settings.name}'s.")
    if (script := name.lower()) not in SCRIPTS:
        raise UserError(f"--policy: '{name}' is not a script. {suggest(name, SCRIPTS)}")
    node = helper.make_node("Constant", [], ["script"], value_string=script)
    output = helper.make_tensor_value_info("script", helper.TensorProto.STRING, [])
    model = helper.make_model(
        helper.make_graph([node], "script", [], [output]),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    write_model(model, settings, {"script": script}, out)


def write_model(
    model: "ModelProto", settings: EnvSettings, notes: Mapping[str, str], out: Path
) -> None:
    about = {"marl": version("marl"), "env": settings.model_dump_json(), **notes}
    import_extra("onnx", "export").helper.set_model_props(model, about)
    with replacing(out) as partial:
        partial.write_bytes(model.SerializeToString())
