"""MADDPG (Lowe et al., 2017): deterministic actors that climb a central critic.

critic  (Q(o, a) − y)²,  where y = r + γ Q'(o', μ'(o')) and ' marks the next step or a target
actor   −Q(o, μ(o)) + action_penalty × (the output before tanh)²
"""

import torch
from torch import Tensor

from marl.algorithms.off_policy.algorithm import OffPolicyAlgorithm
from marl.algorithms.off_policy.noise import Noise
from marl.algorithms.off_policy.settings import MaddpgSettings
from marl.core.batch import Moment, Transitions
from marl.networks.heads import Choice


class Maddpg(OffPolicyAlgorithm):
    Settings = MaddpgSettings
    settings: MaddpgSettings
    replayed = True

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        settings, group = self.settings, self.group
        self.target_policy = self.make_target(self.policy, self.actor_optimizer)
        self.noise = Noise(settings.noise, group.size, worlds, group.action_size).to(device)
        if not group.one_hot:
            self.noise.check_settles()

    def explore(self, output: Tensor, valid: Tensor, step: int) -> Tensor:
        action = super().explore(output, valid, step)
        return action if self.group.one_hot else (action + self.noise.draw()).clamp(-1, 1)

    def follow_schedules(self, step: int) -> None:
        super().follow_schedules(step)
        self.noise.move_to(step)

    def restart(self, done: Tensor) -> None:
        self.noise.restart(done)

    def choose_next(self, moment: Moment) -> Choice:
        output = self.target_policy.output(moment)
        return Choice(self.target_policy.head.best(output, moment.valid_actions), output)

    def actor_loss(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        return self.settings.action_penalty * choice.output.square().mean(-1) - values[0]

    def statistics(self, step: int) -> dict[str, float]:
        return {} if self.group.one_hot else {"noise": self.noise.scale(step)}
