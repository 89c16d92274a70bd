"""MASAC: soft actor-critic (Haarnoja et al., 2018) with central twin critics.

critic       (Qₖ(o, a) − y)²,  where y = r + γ (minₖ Q'ₖ(o', a') − α log π(a'|o')) and a' ~ π
actor        α log π(a|o) − minₖ Qₖ(o, a),  where a ~ π
temperature  log α × (−log π(a|o) − the target entropy)
"""

import math
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from marl.algorithms.off_policy.algorithm import Losses, OffPolicyAlgorithm, Score
from marl.algorithms.settings import AlgorithmSettings, EntropySettings, MasacSettings
from marl.core.batch import Moment, Transitions
from marl.networks.architecture import Architecture
from marl.networks.heads import Choice, FactoredHead
from marl.networks.optimizer import Adam
from marl.networks.stored import Parts


class Masac(OffPolicyAlgorithm):
    Settings: ClassVar[type[AlgorithmSettings]] = MasacSettings
    settings: EntropySettings
    twins = 2

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        settings, group = self.settings, self.group
        first = torch.full((group.size, 1), math.log(settings.temperature), device=device)
        self.log_temperature = nn.ParameterList([first])
        self.temperature_optimizer = Adam(self.log_temperature, settings.actor_lr)

    def stored(self) -> Parts:
        return super().stored() | {
            "log_temperature": self.log_temperature,
            "temperature_optimizer": self.temperature_optimizer,
        }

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
        return values.amin(0) - self.temperature * choice.log_probability

    def actor_loss(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        assert choice.log_probability is not None
        return self.temperature * choice.log_probability - values.amin(0)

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
        if self.settings.target_entropy is not None:
            return self.settings.target_entropy
        if isinstance(head := self.policy.head, FactoredHead):
            return head.most_entropy(moment.valid_actions) / 4
        if self.group.masks_actions:
            return moment.valid_actions.sum(-1).clamp(min=1).log() / 4
        size = self.group.action_size
        return math.log(size) / 4 if self.group.discrete else -size

    def statistics(self, step: int) -> dict[str, float]:
        return {"temperature": self.temperature.mean().item()}
