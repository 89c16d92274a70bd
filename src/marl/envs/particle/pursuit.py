"""What the worlds of predators and prey share."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from marl.core.plane import points
from marl.core.random import normal
from marl.core.spaces import Array
from marl.envs.particle import scripted
from marl.envs.particle.bodies import Agents, Body, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.senses import see, see_offsets, see_velocities
from marl.envs.particle.settings import PursuitSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

PREDATOR = Agents("adversary", radius=0.075, solid=True, accel=3.0, max_speed=1.0, colour="#d95b5b")
PREY = Agents("agent", radius=0.05, solid=True, accel=4.0, max_speed=1.3, colour="#3fae5a")
OBSTACLE = Landmarks(radius=0.2, solid=True, spawn=0.9)


class Pursuit(ParticleWorld):
    """The last group is the prey, and all before it are predators. `score` counts the catches."""

    def __init__(
        self,
        settings: PursuitSettings,
        worlds: int,
        agents: Sequence[Agents],
        landmarks: Sequence[Landmarks] = (),
        metrics: Sequence[str] = (),
    ) -> None:
        self.predators = sum(kind.count for kind in agents[:-1])
        self.runner_variance = settings.runner_variance
        super().__init__(settings, worlds, agents, landmarks, ["collisions", "caught", *metrics])

    @cached_property
    def pack(self) -> Array:
        return self.agents[:, : self.predators]

    @cached_property
    def prey(self) -> Array:
        return self.agents[:, self.predators :]

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.prey, self.observations)

    def _script_rusher(self, group: str) -> Intent | None:
        if self.rows[group].start >= self.predators:
            return None
        at = points(self.agents)
        return Intent(scripted.rusher(at[:, self.rows[group]], at[:, self.predators :]))

    def _script_runner(self, group: str) -> Intent | None:
        if self.rows[group].start < self.predators:
            return None
        at = points(self.agents)
        prey, pack = at[:, self.predators :], at[:, : self.predators]
        return Intent(flee(prey, pack, self.runner_variance, self.generators))


def flee(prey: Array, pack: Array, variance: float, generators: Array) -> Array:
    """The runner's push from positions, with noise of this variance on each axis."""
    push = scripted.runner(prey, pack)
    if variance:
        jitter(push, math.sqrt(variance), generators)
    return push


@kernel
def observe(agents: Array, landmarks: Array, prey: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see_offsets(me, row, landmarks[world])
            see_offsets(me, row, agents[world])
            see_velocities(me, row, prey[world])


@kernel
def edge_penalty(me: Body) -> float:
    """What keeps prey from running away for ever."""
    penalty = 0.0
    for out in (abs(me.x), abs(me.y)):
        penalty += 10 * max(out - 0.9, 0.0) if out < 1 else min(math.exp(2 * out - 2), 10.0)
    return penalty


@kernel
def jitter(push: Array, deviation: float, generators: Array) -> None:
    for world, agent, axis in np.ndindex(push.shape):
        push[world, agent, axis] += deviation * normal(generators, world)
