"""Underwater tracking behind the environment contract."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.spaces import Box

from marl.core.plane import points
from marl.core.spaces import Array, Entities, Group
from marl.envs.contract import Environment, Purpose
from marl.envs.tracking import privileged, sensors, world
from marl.envs.tracking.bound import Bound, tighten
from marl.envs.tracking.conditions import Conditions
from marl.envs.tracking.scoring import Scorer, scored_estimates
from marl.envs.tracking.settings import TrackingSettings
from marl.envs.tracking.truth import Truth
from marl.estimators.estimator import covariances
from marl.onboard import belief, observation
from marl.onboard.onboard import Onboard
from marl.onboard.scripts import SCRIPTS

if TYPE_CHECKING:
    from marl.envs.tracking.drawing import Chart

GROUP = "vehicles"


def vehicle_group(settings: TrackingSettings) -> Group:
    names = tuple(f"vehicle_{index}" for index in range(settings.agents))
    blocks = (
        Entities("teammates", settings.agents - 1, observation.TEAMMATE),
        Entities("targets", settings.targets - 1, observation.TARGET),
    )
    entities = blocks if settings.observation == "egocentric" else ()
    rudder = Box(-1.0, 1.0, (1,))
    return Group(names, observation.size(settings), rudder, entities, privileged.SIZE)


class Tracking(Environment):
    Settings = TrackingSettings

    def __init__(self, settings: TrackingSettings, worlds: int, purpose: Purpose) -> None:
        super().__init__({GROUP: vehicle_group(settings)}, worlds)
        self.settings = settings
        self.privileged_is_read = False  # until a trainer says otherwise
        self.training, self.drawing = purpose == "train", purpose == "draw"
        self.conditions = Conditions(settings, worlds)
        self.truth = Truth.blank(settings, self.conditions.rules)
        self.minds_per_world = 1 if settings.shared_mind else settings.agents
        self.onboard = onboard = Onboard(settings, np.tile(range(self.minds_per_world), worlds))
        self.minds = onboard.minds
        # Where the sensors write: [world, vehicle] and [world, target, vehicle].
        self.fixes, self.pings = onboard.fixes, onboard.own_pings
        if not settings.shared_mind:
            self.fixes = self._by_world(onboard.fixes)[..., 0]
            self.pings = self._by_world(onboard.own_pings)[..., 0].swapaxes(1, 2)
        self.bound = Bound.blank(settings, worlds)
        self.scorer = Scorer(settings, self.minds, self.bound.variances, self.training)
        self.metrics = self.scorer.metrics
        if self.training:  # where the bound is not worth its time
            del self.metrics["bound_m"]
        self.view = self.views[GROUP]
        self.every_world = np.ones(worlds, np.bool_)
        self.every_mind = self.every_world.repeat(self.minds_per_world)

    def _by_world(self, of_minds: Array) -> Array:
        """A view of an array [mind, ...] as [world, mind, ...]."""
        return of_minds.reshape(self.worlds, self.minds_per_world, *of_minds.shape[1:])

    def seed(self, seeds: Array) -> None:
        self.truth.random[:] = seeds
        self.onboard.estimator.random[:] = ~self.truth.random.repeat(self.minds_per_world)

    def restart(self, which: Array) -> None:
        if not which.any():
            return
        minds = which.repeat(self.minds_per_world)
        self.conditions.draw(which, self.truth.random)
        world.start(self.truth, which)
        sensors.sense(self.truth, which, self.fixes, self.pings)
        belief.forget(self.minds, minds)
        self.onboard.restart(minds)
        self.scorer.restart(which, self.truth.vehicles)
        self._observe(which, minds, first=True)

    def step(self, actions: Mapping[str, Array]) -> None:
        truth, onboard = self.truth, self.onboard
        rudders = np.ascontiguousarray(actions[GROUP])
        self.scorer.charge(rudders, self.minds.risks, self.view.observation)
        if self.settings.observation == "planning":  # so that a Pilot flies what was scored
            taken = onboard.overrule(self.every_mind, rudders.reshape(onboard.fixes.shape))
            rudders = taken.astype(rudders.dtype).reshape(rudders.shape)
        onboard.steer(rudders.reshape(onboard.fixes.shape))
        if onboard.radio:
            sensors.carry_messages(truth, onboard.radio)
        world.move(truth, rudders)
        sensors.sense(truth, self.every_world, self.fixes, self.pings)
        onboard.update(self.every_mind, self.settings.step_seconds)
        self._observe(self.every_world, self.every_mind, first=False)
        self.scorer.score(truth, self.view, self.done)

    def _observe(self, which: Array, minds: Array, first: bool) -> None:
        self.onboard.observe(minds, self.view.observation.reshape(*self.onboard.fixes.shape, -1))
        if self.privileged_is_read:
            privileged.reveal(self.truth, self.minds, which, self.view.privileged)
        if not self.training:
            tighten(self.bound, self.truth, which, self.pings, first)

    def state(self) -> dict[str, Array]:
        true = self.truth.state() | self.conditions.state() | {"bound": self.bound.filters}
        return true | self.onboard.state() | self.scorer.state()

    def scripted_actions(self, policy: str, group: str) -> Array:
        if policy not in SCRIPTS:
            return super().scripted_actions(policy, group)
        rudders = SCRIPTS[policy](self.minds, self.every_mind)
        return rudders.astype(np.float32).reshape(self.worlds, -1, 1)

    def steer(self, group: str, right: int, up: int) -> Array:
        return np.array([-right], np.float32)  # a positive rudder turns to port

    def scene(self) -> dict[str, Array]:
        truth, estimates = self.truth, scored_estimates(self.truth, self.minds)
        scene = {
            "seconds": truth.seas["step"] * self.settings.step_seconds,
            "vehicle_position": points(truth.vehicles),
            "vehicle_heading": truth.vehicles["heading"].copy(),
            "target_position": points(truth.targets),
            "target_depth": truth.targets["depth"].copy(),
            "slant_range": self.pings["slant"].swapaxes(1, 2).copy(),
            "estimate": points(estimates),
            "estimate_covariance": covariances(estimates),
        }
        if self.drawing:  # the first vehicle's. It is too large to record in every evaluation
            first = slice(None, None, self.minds_per_world)
            places, weights = belief.places(self.minds)[first], belief.weights(self.minds)[first]
            scene["belief"] = np.stack([places.real, places.imag, weights], -1)
        if self.onboard.radio:
            own_estimates = self._by_world(self.minds.estimates)
            scene["own_estimate"] = points(own_estimates)  # [world, vehicle, target, 2]
            scene["own_covariance"] = covariances(own_estimates)
            scene["own_target"] = self._by_world(self.minds.assigned)[..., 0].copy()
            scene["message_arrived"] = truth.delivered.copy()  # [world, receiver, sender]
        return scene

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return self._chart.draw(scenes, time)

    @cached_property
    def _chart(self) -> "Chart":
        from marl.envs.tracking.drawing import Chart, FleetChart  # matplotlib is slow to import

        return FleetChart() if self.onboard.radio else Chart()
