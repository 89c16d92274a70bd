"""What the off-policy actor-critic algorithms have in common, for one group of agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from marl.algorithms.algorithm import ActorCritic
from marl.algorithms.off_policy.settings import CommonOffPolicySettings, OffPolicySettings
from marl.algorithms.off_policy.wander import Wander
from marl.algorithms.settings import AlgorithmSettings
from marl.core.batch import Moment, Transitions
from marl.networks.heads import Choice

# The critics' values of a joint action of the group. Gradients reach every agent's part of it.
Score: TypeAlias = Callable[[Tensor], Tensor]
Losses: TypeAlias = dict[str, Tensor]  # by the name under which each is logged


def blend(values: Tensor, pessimism: float) -> Tensor:
    """Twin critics' values, from their mean at 0 to the lesser at 1."""
    return values.mean(0).lerp(values.amin(0), pessimism) if pessimism else values.mean(0)


class OffPolicyAlgorithm(ActorCritic, ABC):
    """A subclass says how to explore, how to value the next step, and what the actor minimises."""

    Settings: ClassVar[type[AlgorithmSettings]] = OffPolicySettings
    settings: CommonOffPolicySettings
    published_delay: ClassVar[int] = 1  # critic updates for each actor update

    def build(self, worlds: int, device: torch.device) -> None:
        super().build(worlds, device)
        self.target_critic = self.make_target(self.critic, *self.critic_optimizers)
        settings, shape = self.settings, (self.group.size, worlds, self.group.action_size)
        self.wander = Wander(settings.wander, settings.wander_steps, shape).to(device)

    def explore(self, output: Tensor, valid: Tensor, step: int) -> Tensor:
        action = super().explore(output, valid, step)
        if not self.settings.wander:
            return action
        moved = action + self.wander.draw()
        return self.policy.head.best(moved, valid) if self.group.one_hot else moved.clamp(-1, 1)

    def follow_schedules(self, step: int) -> None:
        if self.settings.wander:
            self.wander.move_to(step)

    def choose(self, moment: Moment) -> Choice:
        """The current policy's action, for the actor loss."""
        return self.policy.head.sample(self.policy.output(moment), moment.valid_actions)

    @abstractmethod
    def choose_next(self, moment: Moment) -> Choice:
        """The action that targets assume at the next step."""

    def next_value(self, values: Tensor, choice: Choice) -> Tensor:
        """The worth of the next step, from the target critics' values of `choose_next`."""
        return values.amin(0)

    def critic_loss(self, values: Tensor, target: Tensor) -> Tensor:
        """The loss of each [twin, agent, row]. The target is reward + discount × `next_value`."""
        if (huber := self.settings.huber) is None:
            return (values - target).square()
        return functional.huber_loss(values, target.expand_as(values), "none", huber)

    @abstractmethod
    def actor_loss(self, values: Tensor, choice: Choice, batch: Transitions) -> Tensor:
        """The loss of each [agent, row], from the critics' values of `choose`."""

    def after_actor_step(self, choice: Choice, batch: Transitions, score: Score) -> Losses:
        """Take any further steps that follow an actor update, and return their losses by name."""
        return {}
