"""Tag with food, and with forests to hide in, which only the predators' leader sees into."""

from dataclasses import replace
from typing import NamedTuple

from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Body, Landmarks
from marl.envs.particle.pursuit import OBSTACLE, PREDATOR, PREY, Pursuit, edge_penalty
from marl.envs.particle.senses import nearest, see, see_offsets, touches, touching
from marl.envs.particle.settings import WorldCommSettings
from marl.envs.particle.sized import kernel

LEADER = 0
CATCH_REWARD = 5.0


class First(NamedTuple):
    """Where each kind begins. Prey follow the predators, and food and forests the obstacles."""

    prey: int
    food: int
    forest: int


class WorldComm(Pursuit):
    def __init__(self, settings: WorldCommSettings, worlds: int, purpose: Purpose) -> None:
        obstacles = settings.obstacles
        self.first = First(settings.predators, obstacles, obstacles + settings.food)
        agents = [
            replace(PREDATOR, name="leadadversary", symbols=4, colour="#8f2d2d"),
            replace(PREDATOR, count=settings.predators - 1),
            replace(PREY, count=settings.prey, radius=0.045),
        ]
        landmarks = [
            replace(OBSTACLE, count=obstacles),
            Landmarks(settings.food, radius=0.03, spawn=0.9, colour="navy"),
            Landmarks(settings.forests, radius=0.3, spawn=0.9, colour="#cdebc5"),
        ]
        super().__init__(settings, worlds, agents, landmarks)

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.first, self.said, self.observations)

    def score(self) -> None:
        score(self.agents, self.landmarks, self.first, self.measures)


@kernel
def visible(me: Body, other: Body, forests: Array) -> bool:
    """Agents see each other in the open, or inside the same forest."""
    if me.index == LEADER:
        return True
    for forest in forests:
        if touching(me, forest) and touching(other, forest):
            return True
    return touches(me, forests) + touches(other, forests) == 0


@kernel
def see_forests(me: Body, row: Array, forests: Array) -> None:
    for forest in forests:
        see(me, row, (1.0 if touching(me, forest) else -1.0,))


@kernel
def observe(
    agents: Array, landmarks: Array, first: First, said: Array, observations: Array
) -> None:
    hidden = (0.0, 0.0)
    for world in range(len(agents)):
        forests = landmarks[world, first.forest :]
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see_offsets(me, row, landmarks[world])
            for other in agents[world]:
                if other.index != me.index:
                    offset = (other.x - me.x, other.y - me.y)
                    see(me, row, offset if visible(me, other, forests) else hidden)
            if me.index >= first.prey:
                see_forests(me, row, forests)
            for other in agents[world, first.prey :]:
                if other.index != me.index:
                    see(me, row, (other.vx, other.vy) if visible(me, other, forests) else hidden)
            if me.index < first.prey:
                see_forests(me, row, forests)
                see(me, row, said[world, LEADER])


@kernel
def score(agents: Array, landmarks: Array, first: First, measures: Array) -> None:
    for world in range(len(agents)):
        pack, prey = agents[world, : first.prey], agents[world, first.prey :]
        food, catches = landmarks[world, first.food : first.forest], 0
        for me in prey:
            meal = 2 * touches(me, food) - 0.05 * nearest(me, food)
            bites = touches(me, pack)
            me.reward = meal - CATCH_REWARD * bites - 2 * edge_penalty(me)
            catches += bites
        for me in pack:
            me.reward = CATCH_REWARD * catches - 0.1 * nearest(me, prey)
        measures[world].collisions += catches
        measures[world].caught = measures[world].collisions > 0
