"""Sawhney's tag: distance is rewarded too, and the episode ends when anyone leaves the arena."""

from dataclasses import replace

from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.controls import MOVES
from marl.envs.particle.pursuit import PREDATOR, PREY, Pursuit, edge_penalty
from marl.envs.particle.senses import nearest, touches
from marl.envs.particle.settings import TagGuidedSettings
from marl.envs.particle.sized import kernel


class TagGuided(Pursuit):
    # It was built on OpenAI's original engine, where these two differ from mpe2.
    lagged = False
    moves = -MOVES

    def __init__(self, settings: TagGuidedSettings, worlds: int, purpose: Purpose) -> None:
        usual = 500.0 if settings.predators == settings.prey == 1 else 100.0
        self.catch_reward = usual if settings.catch_reward is None else settings.catch_reward
        self.exit_penalty = settings.exit_penalty if purpose == "train" else 0.0
        agents = [
            replace(PREDATOR, name="predator", count=settings.predators, action_range=(-0.8, 0.8)),
            replace(PREY, name="prey", count=settings.prey, action_range=(-1.0, 1.0)),
        ]
        super().__init__(settings, worlds, agents, metrics=["left_arena"])

    def score(self) -> None:
        score(self.agents, self.predators, self.catch_reward, self.exit_penalty, self.measures)
        self.ended[:] = self.metrics["left_arena"]


@kernel
def score(
    agents: Array, predators: int, catch_reward: float, exit_penalty: float, measures: Array
) -> None:
    for world in range(len(agents)):
        pack, prey = agents[world, :predators], agents[world, predators:]
        gaps, catches, left = 0.0, 0, False
        for me in pack:
            gaps += nearest(me, prey)
            catches += touches(me, prey)
        for me in pack:
            me.reward = catch_reward * catches - 0.1 * gaps
        for me in prey:
            me.reward = -catch_reward * touches(me, pack) - edge_penalty(me)
            for predator in pack:
                me.reward += 0.1 * distance(me, predator)
        for me in agents[world]:
            if max(abs(me.x), abs(me.y)) > 1:
                me.reward, left = me.reward - exit_penalty, True
        measures[world].collisions += catches
        measures[world].caught = measures[world].collisions > 0
        measures[world].left_arena = left
