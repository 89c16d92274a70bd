"""A team nears its goal without showing an adversary which landmark that is."""

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.senses import nearest, see, see_offsets
from marl.envs.particle.settings import AdversarySettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld


class Adversary(ParticleWorld):
    def __init__(self, settings: AdversarySettings, worlds: int, purpose: Purpose) -> None:
        count = settings.agents
        agents = [
            # Its goal is everyone's, and it alone is not shown it.
            Agents("adversary", radius=0.15, goals=count, colour="#d95b5b"),
            Agents("agent", count, radius=0.15),
        ]
        super().__init__(settings, worlds, agents, [Landmarks(count, radius=0.08)])

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks)


@kernel
def observe(agents: Array, landmarks: Array, observations: Array) -> None:
    for world in range(len(agents)):
        goal = landmarks[world, agents[world, 0].goal]
        for me in agents[world]:
            row = observations[world, me.index]
            if me.index > 0:
                see(me, row, (goal.x - me.x, goal.y - me.y))
            see_offsets(me, row, landmarks[world])
            see_offsets(me, row, agents[world])


@kernel
def score(agents: Array, landmarks: Array) -> None:
    for world in range(len(agents)):
        adversary, team = agents[world, 0], agents[world, 1:]
        goal = landmarks[world, adversary.goal]
        adversary.reward = -distance(adversary, goal)
        lead = distance(adversary, goal) - nearest(goal, team)
        for me in team:
            me.reward = lead
