"""MAPPO (Yu et al., 2022): PPO with a central value function, whose targets are normalised."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from marl.algorithms.algorithm import Algorithm
from marl.algorithms.settings import MappoSettings
from marl.core.batch import Moment, Transitions
from marl.networks.architecture import Architecture
from marl.networks.heads import TanhHead
from marl.networks.stored import Parts

# PPO's clip leaves a bad action's growing ratio unbounded, and one such row can wreck the policy.
RATIO_LIMIT = 3.0
RETURN_MEMORY = 0.95  # how much of the returns' running moments is kept after each rollout


class Mappo(Algorithm):
    Settings = MappoSettings
    settings: MappoSettings
    return_moments: Tensor  # decaying sums of 1, the return and its square: [3, agent, 1]

    def build(self, worlds: int, device: torch.device) -> None:
        prior = torch.tensor([1e-6, 0, 1e-6], dtype=torch.float64, device=device)
        self.register_buffer("return_moments", prior.view(3, 1, 1).repeat(1, self.group.size, 1))

    def stored(self) -> Parts:
        return super().stored() | {"return_moments": self.return_moments}

    def architecture(self) -> Architecture:
        return replace(super().architecture(), stochastic=True)

    def return_scale(self) -> tuple[Tensor, Tensor]:
        """Each agent's mean return and deviation, in which the critic's output is measured."""
        mean, square = self.return_moments[1:] / self.return_moments[0]
        return mean.float(), (square - mean.square()).clamp(min=1e-4).sqrt().float()

    def log_likelihood(self, output: Tensor, batch: Transitions) -> Tensor:
        assert not isinstance(self.policy.head, TanhHead)
        return self.policy.head.log_likelihood(output, batch.action, batch.now.valid_actions)

    def value(self, moment: Moment, context: Sequence[Tensor]) -> Tensor:
        values: Tensor = self.critic(self.critic.features(moment), *context)
        return values[0]

    def appraise(
        self, batch: Transitions, context: Sequence[Tensor], next_context: Sequence[Tensor]
    ) -> Tensor:
        """Each step by itself, before any update: the figures that `estimate` takes, stacked."""
        mean, deviation = self.return_scale()
        value = mean + deviation * self.value(batch.now, context)
        next_value = mean + deviation * self.value(batch.next, next_context)
        td_error = batch.reward + batch.discount * next_value - value
        likelihood = self.log_likelihood(self.policy.output(batch.now), batch)
        return torch.stack([likelihood, value, td_error, batch.discount, batch.now.active])

    def estimate(self, figures: Tensor, starts: Tensor) -> Tensor:
        """From a rollout's figures, [figure, agent, time, world], the three that `update` takes.

        `starts`, [time, world], marks the first step of each episode.
        """
        likelihood, value, td_error, discount, active = figures
        advantage = generalized_advantages(td_error, self.settings.gae_lambda * discount, starts)
        returns = value + advantage
        fresh = _moments(returns.double(), active)
        self.return_moments.mul_(RETURN_MEMORY).add_(fresh)
        mean, deviation = (x[..., None] for x in self.return_scale())
        count, total, square = _moments(advantage, active)[..., None]
        centre = total / count.clamp(min=1)
        spread = (square / count.clamp(min=1) - centre.square()).clamp(min=1e-12).sqrt()
        return torch.stack(
            [likelihood, (advantage - centre) / spread, (returns - mean) / deviation]
        )

    def update(
        self, batch: Transitions, context: Sequence[Tensor], estimates: Tensor
    ) -> dict[str, Tensor]:
        old_likelihood, advantage, target = estimates
        errors = (self.value(batch.now, context) - target).square()
        critic_loss = self.minimize(errors, batch.weight, {self.critic_optimizer: 1})

        output = self.policy.output(batch.now)
        change = self.log_likelihood(output, batch) - old_likelihood
        gain = clipped_objective(
            change.clamp(max=math.log(RATIO_LIMIT)).exp(), advantage, self.settings.clip
        )
        log_probability = self.policy.head.sample(output, batch.now.valid_actions).log_probability
        assert log_probability is not None
        losses = self.settings.entropy_bonus * log_probability - gain
        actor_loss = self.minimize(losses, batch.weight, {self.actor_optimizer: 1})
        return {"critic": critic_loss, "actor": actor_loss}


def generalized_advantages(td_error: Tensor, decay: Tensor, starts: Tensor) -> Tensor:
    """Sums of the TD errors ahead, [agent, time, world], up to the episode's or rollout's end."""
    advantage = td_error.clone()
    for time in reversed(range(len(starts) - 1)):
        advantage[:, time] += decay[:, time] * ~starts[time + 1] * advantage[:, time + 1]
    return advantage


def clipped_objective(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def _moments(values: Tensor, active: Tensor) -> Tensor:
    """Each agent's count, sum and sum of squares over its active steps: [3, agent, 1]."""
    return torch.stack([values**power * active for power in range(3)]).sum((2, 3))[..., None]
