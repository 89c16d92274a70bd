"""One agent goes to one landmark."""

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import steer
from marl.envs.particle.senses import see, see_offsets
from marl.envs.particle.settings import REACHED_WITHIN, SimpleSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld


class Simple(ParticleWorld):
    def __init__(self, settings: SimpleSettings, worlds: int, purpose: Purpose) -> None:
        super().__init__(settings, worlds, [Agents("agent")], [Landmarks()], ["reached"])

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.metrics["reached"])

    def _script_heuristic(self, group: str) -> Intent:
        seen = self.views[group].observation
        return Intent(steer(seen[..., 2:], seen[..., :2]))


@kernel
def observe(agents: Array, landmarks: Array, observations: Array) -> None:
    for world in range(len(agents)):
        me, row = agents[world, 0], observations[world, 0]
        see(me, row, (me.vx, me.vy))
        see_offsets(me, row, landmarks[world])


@kernel
def score(agents: Array, landmarks: Array, reached: Array) -> None:
    for world in range(len(agents)):
        me = agents[world, 0]
        gap = distance(me, landmarks[world, 0])
        me.reward, reached[world] = -(gap**2), gap < REACHED_WITHIN
