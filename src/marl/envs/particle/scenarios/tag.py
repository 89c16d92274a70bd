"""Slow predators chase fast prey round obstacles."""

from dataclasses import replace

from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.pursuit import OBSTACLE, PREDATOR, PREY, Pursuit, edge_penalty
from marl.envs.particle.senses import touches
from marl.envs.particle.settings import TagSettings

CATCH_REWARD = 10.0


class Tag(Pursuit):
    def __init__(self, settings: TagSettings, worlds: int, purpose: Purpose) -> None:
        self.terminate_on_success = settings.terminate_on_success
        agents = [replace(PREDATOR, count=settings.predators), replace(PREY, count=settings.prey)]
        super().__init__(settings, worlds, agents, [replace(OBSTACLE, count=settings.obstacles)])

    def score(self) -> None:
        super().score()
        score(self.agents, self.predators, self.catches, self.terminate_on_success, self.ended)


@kernel
def score(agents: Array, predators: int, catches: Array, may_end: bool, ended: Array) -> None:
    for world in range(len(agents)):
        pack = agents[world, :predators]
        for me in pack:
            me.reward = CATCH_REWARD * catches[world]
        all_caught = True
        for me in agents[world, predators:]:
            bites = touches(me, pack)
            me.reward = -CATCH_REWARD * bites - edge_penalty(me)
            all_caught &= bites > 0
        ended[world] = may_end and all_caught
