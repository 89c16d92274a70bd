"""A run's folder: its config, its record of where it ran, and its checkpoints."""

import difflib
import json
import os
import platform
import shlex
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from marl.config.experiment import Experiment
from marl.config.layers import Layer, overlay, parse_overrides
from marl.config.load import outside_class, to_yaml, validate
from marl.config.yaml_text import parse_yaml, read_text
from marl.core.errors import UserError, notice, suggest
from marl.core.files import quoted, write_text
from marl.core.paths import typed_path
from marl.runs.checkpoint import DamagedCheckpointError, Tree, read_checkpoint, write_checkpoint

FORMAT = 1
PACKAGES = ("marl", "torch", "numpy", "numba", "gymnasium")


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def open(cls, path: str | Path) -> "Run":
        run = cls(typed_path(path))
        if not run.exists:
            hint = suggest(path, nearby) if (nearby := run.neighbours()) else ""
            raise UserError(f"There is no run in {path}. {hint}".strip())
        try:
            written = int(json.loads(read_text(run.path / "run.json"))["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{run.path / 'run.json'} is damaged: {error}.") from error
        if written > FORMAT:
            raise UserError(
                f"{path} has format {written}, and this marl reads up to {FORMAT}. Upgrade marl."
            )
        return run

    def command(self, verb: str, *arguments: str) -> str:
        """A command on this run, ready to paste."""
        trust = ["--trust"] if self.names_outside_code() else []
        return shlex.join(["marl", verb, str(self.path), *arguments, *trust])

    def __str__(self) -> str:
        return quoted(self.path)

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def neighbours(self) -> list[str]:
        """A few runs in or beside this folder, which a mistyped path may have meant."""
        records = [*self.path.glob("*/run.json"), *self.path.parent.glob("*/run.json")]
        folders = [str(record.parent) for record in records]
        return difflib.get_close_matches(str(self.path), folders, cutoff=0)

    def prepare(self, experiment: Experiment, device: str) -> None:
        """Write the config, and whatever else of the folder is not there yet."""
        if not self.exists:
            record = {
                "format": FORMAT,
                "started": datetime.now().astimezone().isoformat(timespec="seconds"),
                "packages": {name: version(name) for name in PACKAGES},
                "machine": {
                    "platform": platform.platform(),
                    "python": platform.python_version(),
                    "cores": os.cpu_count(),
                    "device": device,
                },
            }
            write_text(self.path / "run.json", json.dumps(record, indent=2) + "\n")
        write_text(self.config_path, to_yaml(experiment))
        for folder in ("checkpoints", "media"):
            (self.path / folder).mkdir(exist_ok=True)
        for pattern in (".tmp*", ".*.partial"):  # what a kill in mid-save leaves
            for leftover in self.path.glob(f"checkpoints/{pattern}"):
                leftover.unlink()

    @property
    def config_path(self) -> Path:
        return self.path / "config.yaml"

    def config_values(self) -> Layer:
        """The stored config as plain values. Reading them imports nothing."""
        values = parse_yaml(read_text(self.config_path), str(self.config_path))
        if not isinstance(values, dict):
            raise UserError(f"{self.config_path} is damaged: it holds no settings.")
        return values

    def names_outside_code(self) -> str | None:
        """Code from outside marl that training or scoring this run would import."""
        values = self.config_values()
        return outside_class(values) or validate(values).env.outside_code()

    def experiment(self, overrides: Iterable[str] = (), trust: bool = False) -> Experiment:
        if not trust and (name := self.names_outside_code()):
            raise UserError(f"The run in {self} would import '{name}'. If it is safe, add --trust.")
        return validate(overlay(self.config_values(), parse_overrides(overrides)))

    def checkpoint_path(self, which: str | int) -> Path:
        """`which` is "last", "best" or a snapshot's step."""
        name = which if isinstance(which, str) else f"step-{which}"
        return self.path / "checkpoints" / f"{name}.safetensors"

    def has(self, which: str | int) -> bool:
        return self.checkpoint_path(which).is_file()

    def snapshots(self) -> list[int]:
        paths = self.path.glob("checkpoints/step-*.safetensors")
        steps = (path.stem.removeprefix("step-") for path in paths)
        return sorted(int(step) for step in steps if step.isdecimal())

    def checkpoints(self) -> list[str | int]:
        return [*filter(self.has, ("best", "last")), *self.snapshots()]

    def find(self, which: str | int | None) -> str | int:
        """The checkpoint that `--from` means. None is `best`, or `last` until there is a best."""
        held = self.checkpoints()
        if not held:
            raise UserError(f"The run in {self} has no checkpoint.")
        if which is None:
            if held[0] != "best":
                notice(f"The run in {self} has no best checkpoint yet, so this is `{held[0]}`.")
            return held[0]
        wanted: str | int = str(which).lower()
        with suppress(ValueError):
            wanted = int(number) if (number := float(which)).is_integer() else wanted
        if wanted not in held:
            choices = ", ".join(map(str, held))
            raise UserError(f"The run in {self} has no checkpoint '{which}'. It has: {choices}.")
        return wanted

    def read(self, which: str | int, parts: Collection[str] | None = None) -> Tree:
        try:
            return read_checkpoint(self.checkpoint_path(which), parts)
        except DamagedCheckpointError as error:
            sound = self._sound_steps()
            if not sound:
                raise
            newest = max(sound, key=lambda name: (sound[name], name == "last"))
            advice = f"Use --from {newest}, as in: {self.command('resume', '--from', str(newest))}"
            raise DamagedCheckpointError(f"{error}\n{advice}") from error

    def _sound_steps(self) -> dict[str | int, int]:
        steps = {}
        for which in self.checkpoints():
            with suppress(DamagedCheckpointError):
                steps[which] = read_checkpoint(self.checkpoint_path(which))["step"]
        return steps

    def write(self, which: str | int, tree: Tree) -> None:
        write_checkpoint(self.checkpoint_path(which), tree)

    def prune(self, keep: int) -> None:
        for step in self.snapshots()[: -keep or None]:
            self.checkpoint_path(step).unlink()
