"""Agents cover every landmark without bumping into each other."""

import numpy as np

from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import assigned, pairs, steer
from marl.envs.particle.senses import nearest, see, see_offsets, touches
from marl.envs.particle.settings import SpreadSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

COVERED_WITHIN = 0.1
LOOK_AHEAD, CLEARANCE, SHYNESS = 0.2, 0.42, 1.0  # of the script


class Spread(ParticleWorld):
    def __init__(self, settings: SpreadSettings, worlds: int, purpose: Purpose) -> None:
        self.settings = settings
        agents = [Agents("agent", settings.agents, radius=0.15, solid=True)]
        landmarks = [Landmarks(settings.agents)]
        super().__init__(settings, worlds, agents, landmarks, ["collisions", "covered"])

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.settings.local_ratio, self.measures)
        if self.settings.terminate_on_success:
            self.ended[:] = self.metrics["covered"] == self.settings.agents

    def _script_heuristic(self, group: str) -> Intent:
        """Each agent takes a landmark, and keeps clear of the others."""
        count, offsets = self.settings.agents, pairs(self.views[group].observation)
        landmarks, others = offsets[:, :, 2 : 2 + count], offsets[:, :, 2 + count : 1 + 2 * count]
        velocity = offsets[:, :, 0]
        ahead = others - LOOK_AHEAD * velocity[:, :, None]
        gaps = np.linalg.norm(ahead, axis=-1, keepdims=True) + 1e-6
        crowding = (ahead / gaps * np.maximum(CLEARANCE - gaps, 0)).sum(2)
        return Intent(steer(assigned(landmarks) - SHYNESS * crowding, velocity))


@kernel
def observe(agents: Array, landmarks: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see_offsets(me, row, landmarks[world])
            see_offsets(me, row, agents[world])
            for _ in range(agents.shape[1] - 1):
                see(me, row, (0.0, 0.0))  # mpe2 keeps room for messages that nobody sends


@kernel
def score(agents: Array, landmarks: Array, local_ratio: float, measures: Array) -> None:
    for world in range(len(agents)):
        gaps = measures[world].covered = 0.0
        for landmark in landmarks[world]:
            gap = nearest(landmark, agents[world])
            gaps += gap
            measures[world].covered += gap < COVERED_WITHIN
        for me in agents[world]:
            bumps = touches(me, agents[world])
            me.reward = -(1 - local_ratio) * gaps - local_ratio * bumps
            measures[world].collisions += bumps / 2  # each pair is met twice
