"""What the algorithms that learn from one rollout at a time have in common, for one group.

advantage  Σₖ (γλ)ᵏ δₜ₊ₖ,  where δ = r + γ V(o') − V(o), standardised for each agent
critic     (V(o) − (V_old(o) + the advantage))², in units of the returns' running mean and deviation
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from marl.algorithms.algorithm import ActorCritic
from marl.algorithms.on_policy.settings import OnPolicySettings
from marl.algorithms.settings import AlgorithmSettings
from marl.core.batch import Moment, Transitions
from marl.networks.architecture import Architecture
from marl.networks.heads import TanhHead

RETURN_MEMORY = 0.95  # how much of the returns' running moments is kept after each rollout


class OnPolicyAlgorithm(ActorCritic, ABC):
    """A subclass says what the actor minimises. It may change the advantages and the critic too."""

    Settings: ClassVar[type[AlgorithmSettings]] = OnPolicySettings
    settings: OnPolicySettings

    @abstractmethod
    def actor_loss(self, log_ratio: Tensor, advantage: Tensor, entropy: Tensor) -> Tensor:
        """The loss of each [agent, row]. The ratio is π(a|o) now, over π(a|o) when it acted."""

    def critic_loss(self, values: Tensor, target: Tensor, old_values: Tensor) -> Tensor:
        """The loss of each [agent, row]. All three are in the units of `return_scale`."""
        return (values - target).square()

    def advantages(self, td_error: Tensor, discount: Tensor) -> Tensor:
        """A rollout's advantages, [agent, time, world]. The discount is 0 at any episode's end."""
        decay, advantage = self.settings.gae_lambda * discount, td_error.clone()
        for time in reversed(range(td_error.shape[1] - 1)):
            advantage[:, time] += decay[:, time] * advantage[:, time + 1]
        return advantage

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        prior = torch.tensor([1e-6, 0, 1e-6], dtype=torch.float64, device=device)
        # Decaying sums of 1, the return and its square: [3, agent, 1].
        self.return_moments = nn.Buffer(prior.view(3, 1, 1).repeat(1, self.group.size, 1))
        # The last rollout's mean value, and its mean target: [2, agent, 1].
        self.last_returns = nn.Buffer(torch.zeros(2, self.group.size, 1, device=device))

    def architecture(self) -> Architecture:
        return replace(super().architecture(), stochastic=True)

    def return_scale(self) -> tuple[Tensor, Tensor]:
        """Each agent's mean return and deviation, in which the critic's output is measured."""
        mean, square = self.return_moments[1:] / self.return_moments[0]
        return mean.float(), (square - mean.square()).clamp(min=1e-4).sqrt().float()

    def appraise(
        self, batch: Transitions, context: Sequence[Tensor], next_context: Sequence[Tensor]
    ) -> Tensor:
        """Each step by itself, before any update: the figures that `estimate` takes, stacked."""
        mean, deviation = self.return_scale()
        value = mean + deviation * self._value(batch.now, context)
        next_value = mean + deviation * self._value(batch.next, next_context)
        td_error = batch.reward + batch.discount * next_value - value
        likelihood = self._log_likelihood(self.policy.output(batch.now), batch)
        return torch.stack([likelihood, value, td_error, batch.discount, batch.now.active])

    def estimate(self, figures: Tensor, starts: Tensor) -> Tensor:
        """From a rollout's figures, [figure, agent, time, world], the four that `update` takes.

        `starts`, [time, world], marks the first step of each episode.
        """
        likelihood, value, td_error, discount, active = figures
        goes_on = torch.cat([~starts[1:], torch.zeros_like(starts[:1])])
        advantage = self.advantages(td_error, discount * goes_on)
        returns = value + advantage
        self.return_moments.mul_(RETURN_MEMORY).add_(_moments(returns.double(), active))
        mean, deviation = (x[..., None] for x in self.return_scale())
        count, total, square = _moments(advantage, active)[..., None]
        self.last_returns.copy_((torch.stack([value, returns]) * active).sum((2, 3))[..., None])
        self.last_returns.div_(count[..., 0].clamp(min=1))
        centre = total / count.clamp(min=1)
        spread = (square / count.clamp(min=1) - centre.square()).clamp(min=1e-12).sqrt()
        target, old_values = (returns - mean) / deviation, (value - mean) / deviation
        return torch.stack([likelihood, (advantage - centre) / spread, target, old_values])

    def update(
        self, batch: Transitions, context: Sequence[Tensor], estimates: Tensor
    ) -> dict[str, Tensor]:
        old_likelihood, advantage, target, old_values = estimates
        errors = self.critic_loss(self._value(batch.now, context), target, old_values)
        critic_loss = self.minimize(errors, batch.weight, {self.critic_optimizer: 1})

        output = self.policy.output(batch.now)
        # A row that does not count has no old likelihood, and its ratio could overflow.
        log_ratio = (self._log_likelihood(output, batch) - old_likelihood) * (batch.weight > 0)
        log_probability = self.policy.head.sample(output, batch.now.valid_actions).log_probability
        assert log_probability is not None
        losses = self.actor_loss(log_ratio, advantage, -log_probability)
        actor_loss = self.minimize(losses, batch.weight, {self.actor_optimizer: 1})
        return {"critic": critic_loss, "actor": actor_loss}

    def _log_likelihood(self, output: Tensor, batch: Transitions) -> Tensor:
        assert not isinstance(self.policy.head, TanhHead)
        return self.policy.head.log_likelihood(output, batch.action, batch.now.valid_actions)

    def _value(self, moment: Moment, context: Sequence[Tensor]) -> Tensor:
        values: Tensor = self.critic(self.critic.features(moment), *context)
        return values[0]


def _moments(values: Tensor, active: Tensor) -> Tensor:
    """Each agent's count, sum and sum of squares over its active steps: [3, agent, 1]."""
    return torch.stack([values**power * active for power in range(3)]).sum((2, 3))[..., None]
