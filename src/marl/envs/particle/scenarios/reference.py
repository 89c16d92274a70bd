"""Two agents each know the colour of the other's goal, and must say it."""

import numpy as np

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import follow, pairs
from marl.envs.particle.senses import see, see_offsets
from marl.envs.particle.settings import REACHED_WITHIN, ReferenceSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

COLOURS = ((0.75, 0.25, 0.25), (0.25, 0.75, 0.25), (0.25, 0.25, 0.75))


class Reference(ParticleWorld):
    def __init__(self, settings: ReferenceSettings, worlds: int, purpose: Purpose) -> None:
        self.local_ratio = settings.local_ratio
        landmarks = [Landmarks(colour=colour) for colour in ("firebrick", "green", "navy")]
        agents = [Agents("agent", 2, symbols=10, goals=3)]
        super().__init__(settings, worlds, agents, landmarks, ["reached"])

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.said, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.local_ratio, self.metrics["reached"])

    def _script_heuristic(self, group: str) -> Intent:
        seen = self.views[group].observation
        push = follow(pairs(seen[..., 2:8]), seen[..., 11:14], seen[..., :2])
        return Intent(push, np.eye(10)[seen[..., 8:11].argmax(-1)])


@kernel
def observe(agents: Array, landmarks: Array, said: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row, partner = observations[world, me.index], agents[world, 1 - me.index]
            see(me, row, (me.vx, me.vy))
            see_offsets(me, row, landmarks[world])
            see(me, row, COLOURS[partner.goal])
            see(me, row, said[world, partner.index])


@kernel
def score(agents: Array, landmarks: Array, local_ratio: float, reached: Array) -> None:
    for world in range(len(agents)):
        reached[world] = 0
        for me in agents[world]:
            partner = agents[world, 1 - me.index]
            guided = distance(partner, landmarks[world, partner.goal])
            both = (guided + distance(me, landmarks[world, me.goal])) / 2
            me.reward = -(1 - local_ratio) * both - local_ratio * guided
            reached[world] += (guided < REACHED_WITHIN) / 2
