"""What every algorithm has for one group of agents: actors, critics and their optimisers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from marl.algorithms.settings import AlgorithmSettings, BurnInSettings, CoreSettings, WindowSettings
from marl.core.batch import Transitions
from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.critic import Critic
from marl.networks.optimizer import Adam, descend
from marl.networks.policy import Policy
from marl.networks.saving import save_policy
from marl.networks.stored import Parts, StoredModule
from marl.replay.sequences import SequenceShape


class Algorithm(StoredModule):
    """Tensors are [agent, row, ...], and a critic's values are [twin, agent, row]."""

    Settings: ClassVar[type[AlgorithmSettings]] = AlgorithmSettings
    twins: ClassVar[int] = 1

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
        self.group = group
        architecture = self.architecture()
        self.policy = Policy(group, architecture).to(device)
        self.critic = Critic(group, architecture, self.twins, context_size).to(device)
        self.actor_optimizer = self.make_optimizer(self.policy, settings.actor_lr)
        self.critic_optimizer = self.make_optimizer(self.critic, settings.critic_lr)
        self.rate_factor = torch.ones((), device=device)
        self.build(worlds, device)

    def build(self, worlds: int, device: torch.device) -> None:
        """Add the algorithm's own modules. Each is saved, under the name that `stored` gives it."""

    def stored(self) -> Parts:
        return {
            "policy": self.policy,
            "critic": self.critic,
            "actor_optimizer": self.actor_optimizer,
            "critic_optimizer": self.critic_optimizer,
        }

    def architecture(self) -> Architecture:
        settings = self.settings
        architecture = Architecture(
            hidden=settings.hidden,
            activation=settings.activation,
            layer_norm=settings.layer_norm,
            shared=settings.shared,
            normalize=settings.normalize,
            attention=settings.attention,
            history=settings.history if isinstance(settings, WindowSettings) else 0,
        )
        if not isinstance(settings, CoreSettings) or settings.core == "none":
            return architecture
        return replace(
            architecture,
            core=settings.core,
            core_size=settings.core_size,
            core_layers=settings.core_layers,
        )

    def sequence(self) -> SequenceShape | None:
        """The sequences to train on, if the networks are recurrent."""
        settings = self.settings
        if not isinstance(settings, CoreSettings) or settings.core == "none":
            return None
        burn_in = settings.burn_in if isinstance(settings, BurnInSettings) else 0
        return SequenceShape(settings.sequence, burn_in)

    def explore(self, output: Tensor, valid: Tensor, step: int) -> Tensor:
        """The action to take in training, from the policy's output."""
        return self.policy.head.draw(output, valid)

    def restart(self, done: Tensor) -> None:
        """Called with a mask of the worlds whose episode has ended."""

    def statistics(self, step: int) -> dict[str, float]:
        """Figures to log beside the losses."""
        return {}

    def normalized(self, batch: Transitions) -> Transitions:
        if not self.settings.normalize:
            return batch
        now, after = (x.with_observations(self.policy.normalizer) for x in (batch.now, batch.next))
        return batch._replace(now=now, next=after)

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

    def move_targets(self, share: float) -> None:
        """Move any target networks this share of the way to the learned ones."""
