"""Drawing a policy's actions at random, as training does, in place of taking the likeliest."""

import numpy as np
import torch

from marl.core.spaces import Array
from marl.deploy.actor import Actor
from marl.envs.contract import Environment
from marl.evaluation.drivers import PolicyDriver


class SamplingDriver(PolicyDriver):
    def __init__(
        self, env: Environment, group: str, actor: Actor, generator: np.random.Generator
    ) -> None:
        super().__init__(env, group, actor)
        self.generator = generator

    @torch.no_grad()
    def act(self) -> Array:
        policy, view = self.actor.policy, self.env.views[self.group]
        observation, valid = (
            torch.from_numpy(x).transpose(0, 1) for x in (view.observation, view.valid_actions)
        )
        output, carried = policy.step(observation, torch.from_numpy(self.actor.memory))
        with torch.random.fork_rng(devices=[]):  # so that a run that is training is not disturbed
            torch.default_generator.manual_seed(int(self.generator.integers(2**63)))
            action = policy.head.draw(output, valid)
        self.actor.memory[:] = policy.remember(carried, action).numpy()
        return np.ascontiguousarray(policy.to_environment(action).transpose(0, 1).numpy())
