"""What the off-policy actor-critic algorithms have in common, for one group of agents."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from marl.algorithms.algorithm import Algorithm
from marl.algorithms.settings import AlgorithmSettings, OffPolicySettings
from marl.core.batch import Moment, Transitions
from marl.networks.heads import Choice
from marl.networks.optimizer import Adam, flatten_parameters

N = TypeVar("N", bound=nn.Module)
# The critics' values of a joint action of the group. Gradients reach every agent's part of it.
Score: TypeAlias = Callable[[Tensor], Tensor]


class OffPolicyAlgorithm(Algorithm, ABC):
    """A subclass says how to explore, how to value the next step, and what the actor minimises."""

    Settings: ClassVar[type[AlgorithmSettings]] = OffPolicySettings
    settings: OffPolicySettings

    def build(self, worlds: int, device: torch.device) -> None:
        self._targets: list[tuple[Tensor, Tensor]] = []
        self.target_critic = self.make_target(self.critic, self.critic_optimizer)

    def choose(self, moment: Moment) -> Choice:
        """The current policy's action, for the actor loss."""
        return self.policy.head.sample(self.policy.output(moment), moment.valid_actions)

    @abstractmethod
    def choose_next(self, moment: Moment) -> Choice:
        """The action that targets assume at the next step."""

    def next_value(self, values: Tensor, choice: Choice) -> Tensor:
        """The worth of the next step, from the target critics' values of `choose_next`."""
        return values.amin(0)

    @abstractmethod
    def actor_loss(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        """The loss of each [agent, row], from the critics' values of `choose`."""

    @torch.no_grad()
    def target(self, batch: Transitions, choice: Choice, context: Sequence[Tensor]) -> Tensor:
        values = self.target_critic(
            self.target_critic.features(batch.next), choice.action, *context
        )
        return torch.addcmul(batch.reward, batch.discount, self.next_value(values, choice))

    def update_critic(self, values: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        target = target.expand_as(values)
        if (huber := self.settings.huber) is None:
            losses = functional.mse_loss(values, target, reduction="none")
        else:
            losses = functional.huber_loss(values, target, reduction="none", delta=huber)
        return self.minimize(losses, weight, {self.critic_optimizer: 1})

    def update_actor(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        losses = self.actor_loss(values, choice, batch)
        return self.minimize(losses, batch.weight, {self.actor_optimizer: 1})

    def regularize(self, batch: Transitions, score: Score) -> dict[str, Tensor]:
        """Take any further steps that follow an actor update, and return their losses by name."""
        return {}

    def make_target(self, network: N, optimizer: Adam) -> N:
        """A copy that follows the network by `tau` at each actor update."""
        target = copy.deepcopy(network).requires_grad_(False)
        self._targets.append((flatten_parameters(target), optimizer.flat))
        return target

    def move_targets(self, share: float) -> None:
        for target, learned in self._targets:
            target.lerp_(learned, share)
