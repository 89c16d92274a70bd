"""What every algorithm has for one group of agents: a policy, a critic and their optimisers."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from marl.algorithms.reward_scale import RewardScale
from marl.algorithms.settings import AlgorithmSettings, Idle
from marl.compiler.tape import map_tensors
from marl.core.batch import Transitions
from marl.core.spaces import Array, Group
from marl.networks.architecture import Architecture
from marl.networks.critic import Critic, Sight
from marl.networks.optimizer import Adam, descend, flatten_parameters
from marl.networks.own import Stack
from marl.networks.policy import Policy
from marl.networks.saving import save_policy

N = TypeVar("N", bound=nn.Module)


class Algorithm(nn.Module):
    """Tensors are [agent, row, ...], and a critic's values are [twin, agent, row]."""

    Settings: ClassVar[type[AlgorithmSettings]] = AlgorithmSettings
    # A promise that an update's Python always does the same, so that it may be recorded. Each class
    # makes it for itself.
    replayed: ClassVar[bool] = False
    twins: ClassVar[int] = 0  # critics for each agent
    critic: nn.Module  # `build` makes it

    def __init__(
        self,
        settings: AlgorithmSettings,
        group: Group,
        context_size: int,  # what the critic sees besides the agent's own observation
        worlds: int,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.built_in = ":" not in settings.name
        self.group = group
        self.context_size = context_size
        self.policy = Policy(group, self.architecture()).to(device)
        self.actor_optimizer = self.make_optimizer(self.policy, settings.actor_lr)
        self._targets: list[tuple[Tensor, Tensor]] = []
        self._target_buffers: list[tuple[Tensor, Tensor]] = []
        self.rate_factor = torch.ones((), device=device)
        self.reward_scale = None
        if settings.reward_scale is None:
            self.reward_scale = RewardScale(settings.gamma, group.size, worlds, device)
        self.build(worlds, device)

    def build(self, worlds: int, device: torch.device) -> None:
        """Add the algorithm's own modules. Each is saved, under the name of its attribute."""

    def architecture(self) -> Architecture:
        return self.settings.network_shape()

    def idle_keys(self) -> Idle:
        return self.settings.idle_keys(self.group)

    def explore(self, output: Tensor, valid: Tensor, step: int) -> Tensor:
        """The action to take in training, from the policy's output."""
        return self.policy.head.draw(output, valid)

    def follow_schedules(self, step: int) -> None:
        """Called before acting. Put what `explore` needs of the step in a tensor, for the tape."""

    def restart(self, done: Tensor) -> None:
        """Called with a mask of the worlds whose episode has ended."""

    def statistics(self, step: int) -> dict[str, float]:
        """Figures to log beside the losses."""
        return {}

    def normalized(self, batch: Transitions) -> Transitions:
        batch = batch._replace(reward=self.scaled(batch.reward))
        if self.settings.normalize:
            moments = batch.now, batch.next
            now, after = (x.with_observations(self.policy.normalizer) for x in moments)
            batch = batch._replace(now=now, next=after)
        # Replay keeps rows last in memory for the kernels, where a user's `view` would fail.
        return batch if self.built_in else map_tensors(Tensor.contiguous, batch)

    def take_rewards(self, rewards: Array, done: Array) -> Array:
        """A step's rewards, [world, agent], as they are kept: after the floor and a fixed scale."""
        if (floor := self.settings.reward_floor) is not None:
            rewards = np.maximum(rewards, floor)
        if (following := self.reward_scale) is not None:
            following.observe(rewards, done)
        return rewards if (scale := self.settings.reward_scale) is None else scale * rewards

    def scaled(self, reward: Tensor) -> Tensor:
        """Rewards that were kept, in the learner's own units."""
        return reward * self.reward_scale.factor if self.reward_scale else reward

    def in_task_units(self, value: Tensor) -> Tensor:
        """A reward or a value, from the learner's own units."""
        scale = self.reward_scale.factor if self.reward_scale else self.settings.reward_scale
        assert scale is not None
        return value / scale

    def decay_rates(self, step: int) -> None:
        if half_life := self.settings.lr_half_life:
            self.rate_factor.fill_(0.5 ** (step / half_life))

    def minimize(self, losses: Tensor, weight: Tensor, scales: Mapping[Adam, float]) -> Tensor:
        """Step each network on its scale times the weighted mean loss of its own rows."""
        loss = (losses * weight).mean()
        # The mean is also over a stack's members, and each should feel its own loss in full.
        scales = {optimizer: scale * len(optimizer.flat) for optimizer, scale in scales.items()}
        descend(loss, scales, self.rate_factor)
        return loss.detach()

    def saved_policy(self) -> dict[str, Any]:
        return save_policy(self.policy)

    def make_optimizer(self, network: nn.Module, rate: float) -> Adam:
        return Adam(network, rate, self.settings.weight_decay, self.settings.gradient_clip)

    def make_target(self, network: N, *optimizers: Adam) -> N:
        """A copy that follows the network, as `move_targets` is called."""
        target = copy.deepcopy(network).requires_grad_(False)
        stacks: list[nn.Module] = target.stacks() if isinstance(target, Critic) else [target]
        for stack, optimizer in zip(stacks, optimizers, strict=True):
            self._targets.append((flatten_parameters(stack), optimizer.flat))
        for copied, own in zip(target.modules(), network.modules(), strict=True):
            if isinstance(own, Stack):  # what a user's network holds and does not learn
                self._target_buffers += zip(copied.buffers(), own.buffers(), strict=True)
        return target

    def move_targets(self, share: float) -> None:
        """Move any target networks this share of the way to the learned ones."""
        for target, learned in self._targets:
            target.lerp_(learned, share)
        for target, held in self._target_buffers:
            target.copy_(held)


class ActorCritic(Algorithm):
    """An algorithm with a critic for each agent, or with several `twins`."""

    twins = 1
    critic: Critic

    def build(self, worlds: int, device: torch.device) -> None:
        architecture = replace(self.policy.architecture, network=self.settings.critic_network)
        settings, group = self.settings, self.group
        sees = Sight(
            settings.critic,
            action=settings.critic_sees_actions * group.action_size,
            state=settings.privileged * group.privileged_size,
            others=self.context_size - settings.privileged * group.privileged_size,
        )
        self.critic = Critic(group, architecture, self.twins, sees).to(device)
        optimizers = [self.make_optimizer(x, settings.critic_lr) for x in self.critic.stacks()]
        self.critic_optimizers = dict.fromkeys(optimizers, 1.0)
        self.critic_optimizer, *central = optimizers
        self.central_optimizer = central[0] if central else None
