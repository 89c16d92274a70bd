"""An adversary shoves an agent away from a goal that only the agent is shown."""

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Agents, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.scripted import most_wanted, pairs, steer
from marl.envs.particle.senses import see, see_offsets, touching
from marl.envs.particle.settings import REACHED_WITHIN, PushSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

# As the agent sees them: the two landmarks' colours, and its own for each goal.
LANDMARK_COLOURS = (0.1, 0.9, 0.1, 0.1, 0.1, 0.9)
OWN_COLOURS = ((0.25, 0.75, 0.25), (0.25, 0.25, 0.75))


class Push(ParticleWorld):
    def __init__(self, settings: PushSettings, worlds: int, purpose: Purpose) -> None:
        agents = [
            Agents("adversary", solid=True, colour="#d95b5b"),
            Agents("agent", solid=True, goals=2),
        ]
        metrics = ["collisions", "reached", "occupied"]
        super().__init__(settings, worlds, agents, [Landmarks(2)], metrics)

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.measures)

    def _script_heuristic(self, group: str) -> Intent:
        seen = self.views[group].observation
        if group == "agent":
            return Intent(steer(seen[..., 2:4], seen[..., :2]))
        wanted = most_wanted(pairs(seen[..., 2:6]), pairs(seen[..., 6:]))
        return Intent(steer(wanted, seen[..., :2]))


@kernel
def observe(agents: Array, landmarks: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy))
            if me.goals:
                goal = landmarks[world, me.goal]
                see(me, row, (goal.x - me.x, goal.y - me.y))
                see(me, row, OWN_COLOURS[me.goal])
            see_offsets(me, row, landmarks[world])
            if me.goals:
                see(me, row, LANDMARK_COLOURS)
            see_offsets(me, row, agents[world])


@kernel
def score(agents: Array, landmarks: Array, measures: Array) -> None:
    for world in range(len(agents)):
        adversary, agent = agents[world, 0], agents[world, 1]
        goal = landmarks[world, agent.goal]
        agent.reward = -distance(agent, goal)
        adversary.reward = distance(agent, goal) - distance(adversary, goal)
        measures[world].collisions += touching(agent, adversary)
        measures[world].reached = distance(agent, goal) < REACHED_WITHIN
        measures[world].occupied += distance(adversary, goal) < REACHED_WITHIN
