"""Two agents on a short spring are each paid only at a landmark of their own."""

from dataclasses import replace

import numpy as np

from marl.core.plane import points
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.coordination.arena import AGENT, DENSE_COST, Tethered
from marl.envs.particle.physics import scatter
from marl.envs.particle.senses import see, see_offsets
from marl.envs.particle.settings import CompromiseSettings
from marl.envs.particle.sized import kernel

RADIUS = 0.1
REWARD = 10.0


class Compromise(Tethered):
    settings: CompromiseSettings
    length, stiffness = 0.3, 10.0

    def __init__(self, settings: CompromiseSettings, worlds: int, purpose: Purpose) -> None:
        self.settings = settings
        self.inside: Array = np.zeros((worlds, 2), np.bool_)  # of its landmark, at the last step
        self.visits: Array = np.zeros((worlds, 2))
        landmarks = [Landmarks(radius=RADIUS, colour=colour) for colour in ("#b5c6f0", "#f5cfa3")]
        agents = [replace(AGENT, count=2)]
        super().__init__(settings, worlds, agents, landmarks, ["reached", "imbalance"])
        self.colours = ["#5b7fd9", "#e8912d"]

    def place(self, which: Array) -> None:
        super().place(which)
        self.inside[which] = self.visits[which] = 0

    def move(self) -> None:
        # Only now, so that a landmark that was reached is observed once more in its old place.
        for index in range(2):
            scatter(self.landmarks[:, index : index + 1], self.generators, self.inside[:, index])
        super().move()

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        gaps = self.gaps()
        self.inside[:] = gaps < RADIUS
        self.visits += self.inside
        cost = DENSE_COST * self.settings.use_dense_rewards
        self.agents["reward"] = REWARD * self.inside - cost * gaps
        self.metrics["reached"][:] = self.visits.sum(1)
        self.metrics["imbalance"][:] = abs(self.visits[:, 0] - self.visits[:, 1])

    def state(self) -> dict[str, Array]:
        return {**super().state(), "inside": self.inside, "visits": self.visits}

    def _script_nearer(self, group: str) -> Intent:
        """Both push the way of the agent that is nearer to its own landmark."""
        offsets = points(self.landmarks) - points(self.agents)
        leader = self.gaps().argmin(1)
        return self.head_for(np.take_along_axis(offsets, leader[:, None, None], 1))


@kernel
def observe(agents: Array, landmarks: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            own, other = landmarks[world, me.index], landmarks[world, 1 - me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see(me, row, (own.x - me.x, own.y - me.y, other.x - me.x, other.y - me.y))
            see_offsets(me, row, agents[world])
