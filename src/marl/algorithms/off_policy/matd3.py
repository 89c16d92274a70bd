"""MATD3 (Ackermann et al., 2019): MADDPG with twin critics, smoothed targets and a slower actor.

critic  (Qₖ(o, a) − y)²,  where y = r + γ B Q'(o', μ'(o') + clipped noise)
actor   MADDPG's loss on Q₁, or with `cloning`: that / mean |Q₁| + cloning × (μ(o) − a)²

B blends the twins' mean with the lesser, which is the paper's choice.
The optional cloning term is that of TD3+BC (Fujimoto and Gu, 2021).
"""

from torch import Tensor

from marl.algorithms.off_policy.algorithm import blend
from marl.algorithms.off_policy.maddpg import Maddpg
from marl.algorithms.off_policy.settings import Matd3Settings
from marl.core.batch import Moment, Transitions
from marl.networks.heads import Choice, noise_like

CLIP = 0.5  # of the noise on target actions, as in TD3


class Matd3(Maddpg):
    Settings = Matd3Settings
    settings: Matd3Settings
    replayed = True
    twins = 2
    published_delay = 2

    def choose_next(self, moment: Moment) -> Choice:
        choice = super().choose_next(moment)
        if self.group.one_hot:
            return choice
        noise = (self.settings.target_noise * noise_like(choice.action)).clamp(-CLIP, CLIP)
        return choice._replace(action=(choice.action + noise).clamp(-1, 1))

    def next_value(self, values: Tensor, choice: Choice) -> Tensor:
        return blend(values, self.settings.pessimism)

    def actor_loss(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        loss = super().actor_loss(values, choice, batch)
        if not self.settings.cloning:
            return loss
        typical_value = values[0].detach().abs().mean(-1, keepdim=True).clamp(min=1e-6)
        distance = (choice.action - batch.action).square().mean(-1)
        return loss / typical_value + self.settings.cloning * distance
