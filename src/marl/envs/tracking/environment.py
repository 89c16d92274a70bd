"""Underwater tracking behind the environment contract."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.spaces import Box

from marl.core.plane import points
from marl.core.records import as_record, fields
from marl.core.spaces import Array, Entities, Group
from marl.envs.contract import Environment, Purpose
from marl.envs.tracking import scripted, world
from marl.envs.tracking.bound import Bound
from marl.envs.tracking.scoring import Scorer, scored_positions
from marl.envs.tracking.settings import TrackingSettings
from marl.navigation import observation
from marl.navigation.estimators.estimator import covariances
from marl.navigation.onboard import Onboard

if TYPE_CHECKING:
    from marl.envs.tracking.drawing import Chart

GROUP = "vehicles"


def vehicle_group(settings: TrackingSettings) -> Group:
    names = tuple(f"vehicle_{index}" for index in range(settings.agents))
    blocks = (
        Entities("teammates", settings.agents - 1, observation.TEAMMATE),
        Entities("targets", settings.targets - 1, observation.TARGET),
    )
    entities = () if settings.observation == "classic" else blocks
    return Group(names, observation.size(settings), Box(-1.0, 1.0, (1,)), entities)


class Tracking(Environment):
    Settings = TrackingSettings

    def __init__(self, settings: TrackingSettings, worlds: int, purpose: Purpose) -> None:
        super().__init__({GROUP: vehicle_group(settings)}, worlds)
        self.settings = settings
        self.training = purpose == "train"
        self.rules = as_record(
            settings,
            motion=world.MOTIONS.index(settings.motion),
            levy_sigma=world.mantegna_sigma(settings.levy_exponent),
        )
        self.random = np.zeros(worlds, np.uint64)
        self.seas = np.zeros(worlds, world.SEA)
        self.targets = np.zeros((worlds, settings.targets), world.TARGET)
        self.onboard = Onboard(settings, worlds)
        self.vehicles = self.onboard.vehicles
        self.scorer = Scorer(settings, worlds, self.training)
        self.bound = Bound(settings, worlds)
        self.metrics = self.scorer.metrics
        if self.training:  # where the bound is not worth its time
            del self.metrics["bound_m"]
        self.view = self.views[GROUP]
        self.everywhere = np.ones(worlds, np.bool_)

    def seed(self, seeds: Array) -> None:
        self.random[:] = seeds
        self.onboard.estimator.random[:] = ~self.random

    def restart(self, which: Array) -> None:
        if not which.any():
            return
        world.start(which, self.rules, self.random, self.seas, self.vehicles, self.targets)
        self._take_ranges(which)
        self.onboard.restart(which)
        self.onboard.observe(which, self.view.observation)
        self.scorer.restart(which, self.vehicles)
        if not self.training:
            self.bound.update(which, self.targets, self.onboard.pings, first=True)

    def step(self, actions: Mapping[str, Array]) -> None:
        rudders = np.ascontiguousarray(actions[GROUP])
        self.scorer.charge(rudders, self.onboard.risks)
        world.move(rudders, self.rules, self.random, self.seas, self.vehicles, self.targets)
        self._take_ranges(self.everywhere)
        self.onboard.update(self.everywhere, self.settings.step_seconds)
        self.onboard.observe(self.everywhere, self.view.observation)
        if not self.training:
            self.bound.update(self.everywhere, self.targets, self.onboard.pings, first=False)
        bounds = self.bound.variances
        self.scorer.score(self.seas, self.targets, self.onboard, bounds, self.view, self.done)

    def _take_ranges(self, which: Array) -> None:
        pings = self.onboard.pings
        world.take_ranges(which, self.rules, self.random, self.vehicles, self.targets, pings)

    def state(self) -> dict[str, Array]:
        truth = fields(seas=self.seas, targets=self.targets)
        return {
            "random": self.random,
            **truth,
            **self.onboard.state(),
            **self.scorer.state(),
            **self.bound.state(),
        }

    def scripted_actions(self, policy: str, group: str) -> Array:
        if policy not in scripted.POLICIES:
            return super().scripted_actions(policy, group)
        rudders = scripted.POLICIES[policy](self.settings, self.seas["step"], self.onboard)
        return rudders.astype(np.float32)[..., None]

    def steer(self, group: str, right: int, up: int) -> Array:
        return np.array([-right], np.float32)  # a positive rudder turns to port

    def scene(self) -> dict[str, Array]:
        estimates = self.onboard.estimates
        return {
            "seconds": self.seas["step"] * self.settings.step_seconds,
            "vehicle_position": points(self.vehicles),
            "vehicle_heading": self.vehicles["heading"].copy(),
            "target_position": points(self.targets),
            "target_depth": self.targets["depth"].copy(),
            "slant_range": self.onboard.pings["slant"].swapaxes(1, 2).copy(),
            "estimate": scored_positions(estimates, self.vehicles),
            "estimate_covariance": covariances(estimates),
        }

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return self._chart.draw(scenes, time)

    @cached_property
    def _chart(self) -> "Chart":
        from marl.envs.tracking.drawing import Chart  # matplotlib is slow to import

        return Chart()
