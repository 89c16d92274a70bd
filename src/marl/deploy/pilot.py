"""An exported policy on a real vehicle, behind the simulator's own estimator and observation."""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from marl.core.errors import UserError, import_extra
from marl.core.paths import typed_path
from marl.core.plane import points
from marl.core.schema import explained
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.navigation import observation
from marl.navigation.estimators.estimator import covariances
from marl.navigation.onboard import Onboard
from marl.navigation.vehicle import point


class Command(NamedTuple):
    rudder: float  # from −1 to 1; positive turns to port
    heading: float  # the heading that this rudder asks for, to be held until the next step
    estimate: Array | None  # the target's (x, y), once there is a fix
    covariance: Array | None  # of that estimate, 2 × 2


class Pilot:
    """Steers one vehicle after one target, from a file written by `marl export`.

    Units are metres, seconds and radians. Headings are counter-clockwise from +x.
    """

    def __init__(self, policy: str | Path) -> None:
        runtime = import_extra("onnxruntime", "export")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._network = runtime.InferenceSession(typed_path(policy), options)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise UserError(f"Cannot load {policy}, from `marl export`: {error}") from error
        env = json.loads(self._network.get_modelmeta().custom_metadata_map.get("env", "{}"))
        if env.get("name") != "tracking":
            raise UserError(f"{policy} is not a tracking policy from `marl export`.")
        with explained(f"{policy}: env."):
            self._settings = TrackingSettings.model_validate(env)
        if (self._settings.agents, self._settings.targets) != (1, 1):
            raise UserError(
                f"{policy} is for a fleet, and a Pilot steers one vehicle after one target."
                " Export it with env.agents=1 env.targets=1."
            )
        self._onboard = Onboard(self._settings, np.zeros(1, int))
        self._here = np.ones(1, np.bool_)
        self._inputs = {
            given.name: np.zeros((1, *given.shape[1:]), np.float32)
            for given in self._network.get_inputs()
        }
        if self._inputs["observation"].size != observation.size(self._settings):
            raise UserError(f"{policy} expects another version's observation.")
        self.reset()
        self.step(0, (0, 0), 0, 0, None)  # compile now, so that no real step is late
        self.reset()

    def reset(self) -> None:
        """Forget the target and the past, as for a new mission."""
        self._time: float | None = None
        self._onboard.estimator.random[:] = 0
        for array in self._inputs.values():
            array[:] = 0

    def step(
        self,
        time: float,
        position: tuple[float, float],
        heading: float,
        depth: float,
        slant_range: float | None = None,
    ) -> Command:
        """Take in one fix. A range that is None, NaN or negative means that none arrived."""
        x, y = position
        self._check(time=time, x=x, y=y, heading=heading, depth=depth)
        arrived = slant_range is not None and 0 <= slant_range < math.inf
        onboard, vehicle = self._onboard, self._onboard.vehicles[0, 0]
        vehicle["x"], vehicle["y"] = x, y
        onboard.pings[0, 0, 0] = x, y, depth, slant_range if arrived else math.nan, 0.0, 0
        point(vehicle, float(heading))
        if self._time is None:
            onboard.restart(self._here)
        else:
            onboard.update(self._here, float(time - self._time))
        self._time = time

        onboard.observe(self._here, self._inputs["observation"])
        action, *memory = self._network.run(None, self._inputs)
        if memory:
            self._inputs["memory"] = memory[0]
        rudder = action.item()
        course = float(heading + self._settings.max_turn * rudder) % math.tau
        if not onboard.estimates["fixed"].item():
            return Command(rudder, course, None, None)
        estimates = onboard.estimates
        return Command(rudder, course, points(estimates)[0, 0], covariances(estimates)[0, 0])

    def _check(self, **values: float) -> None:
        """Refuse a bad fix before it can touch the estimate."""
        for name, value in values.items():
            if value is None or not math.isfinite(value):
                raise UserError(f"{name} should be a finite number, not {value}.")
        if values["depth"] < 0:
            raise UserError(f"depth counts downwards, so it cannot be {values['depth']}.")
        if self._time is not None and values["time"] <= self._time:
            raise UserError(f"time should rise, but {values['time']} follows {self._time}.")
