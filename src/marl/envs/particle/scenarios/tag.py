"""Slow predators chase fast prey round obstacles."""

from dataclasses import replace

from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.pursuit import OBSTACLE, PREDATOR, PREY, Pursuit, edge_penalty
from marl.envs.particle.senses import touches
from marl.envs.particle.settings import TagSettings
from marl.envs.particle.sized import kernel

CATCH_REWARD = 10.0


class Tag(Pursuit):
    def __init__(self, settings: TagSettings, worlds: int, purpose: Purpose) -> None:
        self.terminate_on_success = settings.terminate_on_success
        agents = [replace(PREDATOR, count=settings.predators), replace(PREY, count=settings.prey)]
        super().__init__(settings, worlds, agents, [replace(OBSTACLE, count=settings.obstacles)])

    def score(self) -> None:
        score(self.pack, self.prey, self.terminate_on_success, self.measures, self.ended)


@kernel
def score(pack: Array, prey: Array, may_end: bool, measures: Array, ended: Array) -> None:
    for world in range(len(pack)):
        catches, all_caught = 0, True
        for me in prey[world]:
            bites = touches(me, pack[world])
            me.reward = -CATCH_REWARD * bites - edge_penalty(me)
            catches, all_caught = catches + bites, all_caught & (bites > 0)
        for me in pack[world]:
            me.reward = CATCH_REWARD * catches
        measures[world].collisions += catches
        measures[world].caught = measures[world].collisions > 0
        ended[world] = may_end & all_caught
