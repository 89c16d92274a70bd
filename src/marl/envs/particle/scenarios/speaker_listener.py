"""A speaker that cannot move names a landmark to a listener that cannot speak."""

import numpy as np

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import follow, pairs, say
from marl.envs.particle.senses import see, see_offsets
from marl.envs.particle.settings import REACHED_WITHIN, SpeakerListenerSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

SPEAKER, LISTENER = range(2)
COLOURS = ((0.65, 0.15, 0.15), (0.15, 0.65, 0.15), (0.15, 0.15, 0.65))


class SpeakerListener(ParticleWorld):
    def __init__(self, settings: SpeakerListenerSettings, worlds: int, purpose: Purpose) -> None:
        agents = [
            Agents("speaker", radius=0.075, moves=False, symbols=3, colour="#999999"),
            Agents("listener", radius=0.075, goals=3),
        ]
        landmarks = [Landmarks(radius=0.04, colour=name) for name in ("firebrick", "green", "navy")]
        super().__init__(settings, worlds, agents, landmarks, ["distance", "arrived"])

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.said, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.measures)

    def _script_heuristic(self, group: str) -> Intent:
        seen = self.views[group].observation
        if group == "speaker":
            return say(np.eye(3)[seen.argmax(-1)])
        return Intent(follow(pairs(seen[..., 2:8]), seen[..., 8:], seen[..., :2]))


@kernel
def observe(agents: Array, landmarks: Array, said: Array, observations: Array) -> None:
    for world in range(len(agents)):
        speaker, listener = agents[world, SPEAKER], agents[world, LISTENER]
        see(speaker, observations[world, SPEAKER], COLOURS[listener.goal])
        row = observations[world, LISTENER]
        see(listener, row, (listener.vx, listener.vy))
        see_offsets(listener, row, landmarks[world])
        see(listener, row, said[world, SPEAKER])


@kernel
def score(agents: Array, landmarks: Array, measures: Array) -> None:
    for world in range(len(agents)):
        speaker, listener = agents[world, SPEAKER], agents[world, LISTENER]
        gap = distance(listener, landmarks[world, listener.goal])
        speaker.reward = listener.reward = -(gap**2)
        measures[world].distance, measures[world].arrived = gap, gap < REACHED_WITHIN
