"""What the off-policy actor-critic algorithms have in common, for one group of agents."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from marl.algorithms.settings import AlgorithmSettings, WindowSettings
from marl.batch import Moment, Transitions
from marl.networks.architecture import Architecture
from marl.networks.critic import Critic
from marl.networks.heads import Choice
from marl.networks.optimizer import Adam, descend, flatten_parameters
from marl.networks.policy import Policy
from marl.networks.saving import save_policy
from marl.replay.sequences import SequenceShape
from marl.spaces import Group

N = TypeVar("N", bound=nn.Module)
# The critics' values of a joint action of the group. Gradients reach every agent's part of it.
Score: TypeAlias = Callable[[Tensor], Tensor]


class Algorithm(nn.Module, ABC):
    """A subclass says how to explore, how to value the next step, and what the actor minimises.

    Tensors are [agent, row, ...], and a critic's values are [twin, agent, row].
    """

    Settings: ClassVar[type[AlgorithmSettings]] = AlgorithmSettings
    twins: ClassVar[int] = 1

    def __init__(
        self,
        settings: AlgorithmSettings,
        group: Group,
        context_size: int,  # what the critic sees besides the agent's own observation and action
        worlds: int,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.group = group
        architecture = self.architecture()
        self.policy = Policy(group, architecture).to(device)
        self.critic = Critic(group, architecture, self.twins, context_size).to(device)
        self.actor_optimizer = self.make_optimizer(self.policy, settings.actor_lr)
        self.critic_optimizer = self.make_optimizer(self.critic, settings.critic_lr)
        self._targets: list[tuple[Tensor, Tensor]] = []
        self.target_critic = self.make_target(self.critic, self.critic_optimizer)
        self.build(worlds, device)

    def build(self, worlds: int, device: torch.device) -> None:
        """Add the algorithm's own modules. Every attribute that is a module is saved."""

    def architecture(self) -> Architecture:
        settings = self.settings
        return Architecture(
            hidden=settings.hidden,
            layer_norm=settings.layer_norm,
            shared=settings.shared,
            normalize=settings.normalize,
            attention=settings.attention,
            history=settings.history if isinstance(settings, WindowSettings) else 0,
        )

    def sequence(self) -> SequenceShape | None:
        """The sequences to train on, if the networks are recurrent."""
        return None

    def explore(self, output: Tensor, valid: Tensor, step: int) -> Tensor:
        """The action to take in training, from the policy's output."""
        return self.policy.head.sample(output, valid).action

    def restart(self, done: Tensor) -> None:
        """Called with a mask of the worlds whose episode has ended."""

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

    def statistics(self, step: int) -> dict[str, float]:
        """Figures to log beside the losses."""
        return {}

    @torch.no_grad()
    def target(self, batch: Transitions, choice: Choice, context: Sequence[Tensor]) -> Tensor:
        values = self.target_critic(self.target_critic.features(batch.next), choice.action, context)
        return torch.addcmul(batch.reward, batch.discount, self.next_value(values, choice))

    def update_critic(self, values: Tensor, target: Tensor, weight: Tensor, step: int) -> Tensor:
        target = target.expand_as(values)
        if (huber := self.settings.huber) is None:
            losses = functional.mse_loss(values, target, reduction="none")
        else:
            losses = functional.huber_loss(values, target, reduction="none", delta=huber)
        return self.minimize(losses, weight, step, {self.critic_optimizer: 1})

    def update_actor(self, values: Tensor, choice: Choice, batch: Transitions, step: int) -> Tensor:
        losses = self.actor_loss(values, choice, batch)
        return self.minimize(losses, batch.weight, step, {self.actor_optimizer: 1})

    def regularize(self, batch: Transitions, score: Score, step: int) -> dict[str, Tensor]:
        """Take any further steps that follow an actor update, and return their losses by name."""
        return {}

    def minimize(
        self, losses: Tensor, weight: Tensor, step: int, scales: Mapping[Adam, float]
    ) -> Tensor:
        """Step each network on its scale times the weighted mean loss of its own rows."""
        half_life = self.settings.lr_half_life
        loss = (losses * weight).mean()
        # The mean is also over a stack's members, and each should feel its own loss in full.
        scales = {optimizer: scale * len(optimizer.flat) for optimizer, scale in scales.items()}
        descend(loss, scales, 0.5 ** (step / half_life) if half_life else 1.0)
        return loss.detach()

    def saved_policy(self) -> dict[str, Any]:
        return save_policy(self.policy)

    def make_optimizer(self, network: nn.Module, rate: float) -> Adam:
        return Adam(network, rate, self.settings.weight_decay, self.settings.gradient_clip)

    def make_target(self, network: N, optimizer: Adam) -> N:
        """A copy that follows the network by `tau` at each actor update."""
        target = copy.deepcopy(network).requires_grad_(False)
        self._targets.append((flatten_parameters(target), optimizer.flat))
        return target

    def move_targets(self, share: float) -> None:
        for target, learned in self._targets:
            target.lerp_(learned, share)
