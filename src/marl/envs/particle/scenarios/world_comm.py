"""Tag with food, and with forests to hide in, which only the predators' leader sees into."""

from dataclasses import replace

from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Body, Landmarks
from marl.envs.particle.pursuit import OBSTACLE, PREDATOR, PREY, Pursuit, edge_penalty
from marl.envs.particle.senses import nearest, see, see_offsets, touches, touching
from marl.envs.particle.settings import WorldCommSettings
from marl.envs.particle.sized import kernel

LEADER = 0
CATCH_REWARD = 5.0


class WorldComm(Pursuit):
    def __init__(self, settings: WorldCommSettings, worlds: int, purpose: Purpose) -> None:
        # The landmarks are obstacles, then food, then forests.
        self.first_food = settings.obstacles
        self.first_forest = settings.obstacles + settings.food
        agents = [
            replace(PREDATOR, name="leadadversary", symbols=4, colour="#8f2d2d"),
            replace(PREDATOR, count=settings.predators - 1),
            replace(PREY, count=settings.prey, radius=0.045),
        ]
        landmarks = [
            replace(OBSTACLE, count=settings.obstacles),
            Landmarks(settings.food, radius=0.03, spawn=0.9, colour="navy"),
            Landmarks(settings.forests, radius=0.3, spawn=0.9, colour="#cdebc5"),
        ]
        super().__init__(settings, worlds, agents, landmarks)

    def observe(self) -> None:
        agents, landmarks = self.agents, self.landmarks
        observe(agents, landmarks, self.predators, self.first_forest, self.said, self.observations)

    def score(self) -> None:
        super().score()
        food = self.first_food, self.first_forest
        score(self.agents, self.landmarks, self.predators, *food, self.catches)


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
    agents: Array,
    landmarks: Array,
    predators: int,
    first_forest: int,
    said: Array,
    observations: Array,
) -> None:
    hidden = (0.0, 0.0)
    for world in range(len(agents)):
        forests = landmarks[world, first_forest:]
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see_offsets(me, row, landmarks[world])
            for other in agents[world]:
                if other.index != me.index:
                    offset = (other.x - me.x, other.y - me.y)
                    see(me, row, offset if visible(me, other, forests) else hidden)
            if me.index >= predators:
                see_forests(me, row, forests)
            for other in agents[world, predators:]:
                if other.index != me.index:
                    see(me, row, (other.vx, other.vy) if visible(me, other, forests) else hidden)
            if me.index < predators:
                see_forests(me, row, forests)
                see(me, row, said[world, LEADER])


@kernel
def score(
    agents: Array,
    landmarks: Array,
    predators: int,
    first_food: int,
    first_forest: int,
    catches: Array,
) -> None:
    for world in range(len(agents)):
        pack, prey = agents[world, :predators], agents[world, predators:]
        food = landmarks[world, first_food:first_forest]
        for me in pack:
            me.reward = CATCH_REWARD * catches[world] - 0.1 * nearest(me, prey)
        for me in prey:
            meal = 2 * touches(me, food) - 0.05 * nearest(me, food)
            me.reward = meal - CATCH_REWARD * touches(me, pack) - 2 * edge_penalty(me)
