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
from marl.envs.particle.senses import see, see_offsets, see_velocities, touches
from marl.envs.particle.settings import PursuitSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

PREDATOR = Agents("adversary", radius=0.075, solid=True, accel=3.0, max_speed=1.0, colour="#d95b5b")
PREY = Agents("agent", radius=0.05, solid=True, accel=4.0, max_speed=1.3, colour="#3fae5a")
OBSTACLE = Landmarks(radius=0.2, solid=True, spawn=0.9)


class Pursuit(ParticleWorld):
    """The last group is the prey, and all before it are predators."""

    def __init__(
        self,
        settings: PursuitSettings,
        worlds: int,
        agents: Sequence[Agents],
        landmarks: Sequence[Landmarks] = (),
        metrics: Sequence[str] = (),
    ) -> None:
        self.predators = sum(kind.count for kind in agents[:-1])
        self.runner_deviation = math.sqrt(settings.runner_variance)
        # Touching pairs of a predator and a prey at this step.
        self.catches: Array = np.zeros(worlds, np.int64)
        super().__init__(settings, worlds, agents, landmarks, ["collisions", "caught", *metrics])

    @cached_property
    def sides(self) -> tuple[Array, Array]:
        """The predators and the prey, each [world, agent]."""
        return self.agents[:, : self.predators], self.agents[:, self.predators :]

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.sides[1], self.observations)

    def score(self) -> None:
        collisions, caught = self.metrics["collisions"], self.metrics["caught"]
        count_catches(*self.sides, self.catches, collisions, caught)

    def scripted_actions(self, policy: str, group: str) -> Array:
        rows, at = self.rows[group], points(self.agents)
        is_prey = rows.start >= self.predators
        if policy == "rusher" and not is_prey:
            push = scripted.rusher(at[:, rows], at[:, self.predators :])
        elif policy == "runner" and is_prey:
            push = scripted.runner(at[:, rows], at[:, : self.predators])
            if self.runner_deviation:
                jitter(push, self.runner_deviation, self.generators)
        else:
            return super().scripted_actions(policy, group)
        return self.controls[group].write(push)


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
def count_catches(
    pack: Array, prey: Array, catches: Array, collisions: Array, caught: Array
) -> None:
    for world in range(len(pack)):
        count = 0
        for me in prey[world]:
            count += touches(me, pack[world])
        catches[world] = count
        tally(world, count, collisions, caught)


@kernel
def tally(world: int, catches: int, collisions: Array, caught: Array) -> None:
    collisions[world] += catches
    caught[world] = collisions[world] > 0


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
