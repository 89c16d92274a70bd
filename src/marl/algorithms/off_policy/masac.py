"""MASAC: soft actor-critic (Haarnoja et al., 2018) with central twin critics.

critic       (Qₖ(o, a) − y)²,  where y = r + γ (B Q'(o', a') − α log π(a'|o')) and a' ~ π
actor        α log π(a|o) − B Q(o, a) + a small penalty on the Gaussian's mean,  where a ~ π
temperature  log α × (−log π(a|o) − the target entropy)

B blends the twins' mean with the lesser, which is the paper's choice.
"""

import math
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from marl.algorithms.off_policy.algorithm import Losses, OffPolicyAlgorithm, Score, blend
from marl.algorithms.off_policy.settings import MasacSettings
from marl.algorithms.settings import AlgorithmSettings
from marl.core.batch import Moment, Transitions
from marl.core.errors import UserError
from marl.networks.architecture import Architecture
from marl.networks.heads import Choice, FactoredHead
from marl.networks.optimizer import Adam

SQUASHED_ENTROPY = 0.68  # the most that the tanh of a Gaussian can have
DISCRETE_ENTROPY = 0.25  # the default target, as a share of the most


class Masac(OffPolicyAlgorithm):
    Settings: ClassVar[type[AlgorithmSettings]] = MasacSettings
    settings: MasacSettings
    replayed = True
    twins = 2

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        settings, group = self.settings, self.group
        self._check_target_entropy()
        first = torch.full((group.size, 1), math.log(settings.temperature), device=device)
        self.log_temperature = nn.ParameterList([first])
        self.temperature_optimizer = Adam(self.log_temperature, settings.actor_lr)

    def architecture(self) -> Architecture:
        return replace(super().architecture(), stochastic=True)

    @property
    def temperature(self) -> Tensor:
        """[agent, 1]."""
        return torch.exp(self.log_temperature[0].detach())

    def choose_next(self, moment: Moment) -> Choice:
        return self.choose(moment)

    def next_value(self, values: Tensor, choice: Choice) -> Tensor:
        assert choice.log_probability is not None
        return blend(values, self.settings.pessimism) - self.temperature * choice.log_probability

    def actor_loss(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        assert choice.log_probability is not None
        loss = self.temperature * choice.log_probability - blend(values, self.settings.pessimism)
        if self.group.one_hot or not self.settings.action_penalty:
            return loss
        mean = choice.output.mT[:, : self.group.action_size]
        return loss + self.settings.action_penalty * mean.square().mean(1)

    def temperature_loss(self, choice: Choice, batch: Transitions) -> Tensor:
        assert choice.log_probability is not None
        surplus = -choice.log_probability.detach() - self.target_entropy(batch.now)
        losses: Tensor = self.log_temperature[0] * surplus
        return losses

    def after_actor_step(self, choice: Choice, batch: Transitions, score: Score) -> Losses:
        if self.settings.learn_temperature:
            losses = self.temperature_loss(choice, batch)
            self.minimize(losses, batch.weight, {self.temperature_optimizer: 1})
        return {}

    def target_entropy(self, moment: Moment) -> Tensor | float:
        target = self.settings.target_entropy
        if not self.group.one_hot:
            return -self.group.action_size if target is None else target
        most = self._most_entropy(moment.valid_actions)
        if target is None:
            return most * DISCRETE_ENTROPY
        # A mask can leave less than the target.
        return (0.9 * most).clamp(max=target) if isinstance(most, Tensor) else target

    def _check_target_entropy(self) -> None:
        """The temperature would grow without end, and the policy stay random."""
        most = float(self._most_entropy(torch.empty(0)))
        if (target := self.settings.target_entropy) is not None and target >= most:
            raise UserError(
                f"algorithm.target_entropy: {target:g} is out of reach. For the actions of"
                f" {', '.join(self.group.agents)}, it must be below {most:.3g}."
            )

    def _most_entropy(self, valid: Tensor) -> Tensor | float:
        if isinstance(head := self.policy.head, FactoredHead):
            return head.most_entropy(valid)
        if valid.shape[-1]:
            return valid.sum(-1).clamp(min=1).log()
        size = self.group.action_size
        return math.log(size) if self.group.discrete else SQUASHED_ENTROPY * size

    def statistics(self, step: int) -> dict[str, float]:
        return {"temperature": self.temperature.mean().item()}
