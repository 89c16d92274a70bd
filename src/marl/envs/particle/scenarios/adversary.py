"""A team nears its goal without showing an adversary which landmark that is."""

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import assigned, most_wanted, pairs, steer
from marl.envs.particle.senses import nearest, see, see_offsets
from marl.envs.particle.settings import REACHED_WITHIN, AdversarySettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

ROUNDING = 1e-9  # `nearest` and `distance` may differ by that for one landmark


class Adversary(ParticleWorld):
    def __init__(self, settings: AdversarySettings, worlds: int, purpose: Purpose) -> None:
        count = settings.agents
        agents = [
            # Its goal is everyone's, and it alone is not shown it.
            Agents("adversary", radius=0.15, goals=count, colour="#d95b5b"),
            Agents("agent", count, radius=0.15),
        ]
        landmarks = [Landmarks(count, radius=0.08)]
        super().__init__(settings, worlds, agents, landmarks, ["reached", "found", "deceived"])

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.measures)

    def _script_heuristic(self, group: str) -> Intent:
        """The team covers every landmark, and so gives nothing away."""
        count, offsets = self.landmarks.shape[1], pairs(self.views[group].observation)
        if group == "adversary":
            return Intent(steer(most_wanted(offsets[:, :, :count], offsets[:, :, count:])))
        return Intent(steer(assigned(offsets[:, :, 1 : 1 + count])))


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
def score(agents: Array, landmarks: Array, measures: Array) -> None:
    for world in range(len(agents)):
        adversary, team = agents[world, 0], agents[world, 1:]
        goal = landmarks[world, adversary.goal]
        theirs, ours = distance(adversary, goal), nearest(goal, team)
        adversary.reward = -theirs
        for me in team:
            me.reward = theirs - ours
        measures[world].reached = ours < REACHED_WITHIN
        measures[world].found = theirs < REACHED_WITHIN
        measures[world].deceived = nearest(adversary, landmarks[world]) < theirs - ROUNDING
