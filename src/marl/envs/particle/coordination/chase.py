"""Two predators trap a faster, scripted prey against the walls."""

from dataclasses import replace

import numpy as np

from marl.core.plane import points
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle import scripted
from marl.envs.particle.bodies import Landmarks, velocities
from marl.envs.particle.controls import Intent
from marl.envs.particle.coordination.arena import AGENT, DENSE_COST, LEAST_GAP, Arena, glide
from marl.envs.particle.physics import collide, repel
from marl.envs.particle.pursuit import flee
from marl.envs.particle.senses import see, see_offsets, see_velocities
from marl.envs.particle.settings import ChaseSettings
from marl.envs.particle.sized import kernel

PREDATORS = replace(AGENT, name="predator", count=2, solid=True, spawn=0.8, colour="#d95b5b")
PREY = Landmarks(radius=0.04, solid=True, colour="#3fae5a")  # part of the task, so not an agent
PREY_FORCE = PREY_SPEED = 1.5
START_GAP = 0.135
REWARD = 10.0
# Of the five vectors that a predator observes, in order. They came from a cross-entropy search.
TRAP_WEIGHTS = np.array([-16.7, -0.3, -2.3, 25.8, 15.9])


class Chase(Arena):
    settings: ChaseSettings

    def __init__(self, settings: ChaseSettings, worlds: int, purpose: Purpose) -> None:
        self.settings = settings
        super().__init__(settings, worlds, [PREDATORS], [PREY], ["collisions"])
        self.landmarks["max_speed"] = PREY_SPEED

    def place(self, which: Array) -> None:
        while which.any():
            super().place(which)
            which = which & (self.gaps().min(1) < START_GAP)

    def move(self) -> None:
        prey, pack = points(self.landmarks), points(self.agents)
        push = flee(prey, pack, self.settings.prey_variance, self.generators)
        self.landmarks["fx"], self.landmarks["fy"] = PREY_FORCE * np.moveaxis(push, -1, 0)
        move(self.agents, self.landmarks)

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        gaps = self.gaps()
        touching = gaps < PREDATORS.radius + PREY.radius
        own = REWARD * touching - DENSE_COST * self.settings.use_dense_rewards * gaps
        self.agents["reward"] = (
            own if self.settings.individual_reward else own.sum(1, keepdims=True)
        )
        self.metrics["collisions"] += touching.sum(1)

    def _script_rusher(self, group: str) -> Intent:
        return Intent(scripted.rusher(points(self.agents), points(self.landmarks)))

    def _script_trap(self, group: str) -> Intent:
        own, prey = points(self.agents), points(self.landmarks)
        motion, flight = velocities(self.agents), velocities(self.landmarks)
        seen = motion, own, own[:, ::-1] - own, prey - own, flight
        push = sum(weight * x for weight, x in zip(TRAP_WEIGHTS, seen, strict=True))
        return Intent(np.asarray(push))


@kernel
def move(predators: Array, prey: Array) -> None:
    collide(predators, prey, LEAST_GAP)
    for world in range(len(prey)):
        for predator in predators[world]:
            repel(prey[world, 0], predator, LEAST_GAP, False)
            glide(predator, 1.0)
        glide(prey[world, 0], 1.0)


@kernel
def observe(predators: Array, prey: Array, observations: Array) -> None:
    for world in range(len(predators)):
        for me in predators[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see_offsets(me, row, predators[world])
            see_offsets(me, row, prey[world])
            see_velocities(me, row, prey[world])
