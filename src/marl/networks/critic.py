"""A group's value networks, twins included, as one stack."""

from typing import Any

import torch
from torch import Tensor, nn

from marl.core.batch import Moment
from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.encoders import RecurrentEncoder, make_encoder
from marl.networks.layers import Linear
from marl.networks.own import OwnLayers
from marl.networks.perceptron import Perceptron, hidden_layers, mlp
from marl.networks.pooling import Team, mean_of_teammates
from marl.networks.stored import Parts, StoredModule


class Critic(StoredModule):
    """The value of an agent's own features in a context: its action, what others see and do.

    The context joins after the encoder, so one pass over a sequence scores any number of actions.
    """

    def __init__(
        self,
        group: Group,
        architecture: Architecture,
        twins: int,
        context_size: int,
        pooled: bool = False,
    ) -> None:
        super().__init__()
        self.twins = twins
        members = twins * (1 if architecture.shared else group.size)
        self.encoder = make_encoder(members, group, architecture)
        self.adopt_state: nn.Module = nn.Identity()
        if isinstance(self.encoder, RecurrentEncoder):
            # Only actors run while acting, so the critic learns to start from their stored state.
            size = self.encoder.core.state_size
            self.adopt_state = Linear(members, size, size)
        sizes = [self.encoder.size + context_size, *architecture.hidden, 1]
        self.embed = Perceptron()
        if pooled:  # the first hidden layer serves the agent's own critic and its teammates'
            self.embed = hidden_layers(members, sizes[:2], architecture)
            sizes = [2 * sizes[1], *(architecture.hidden[1:] or architecture.hidden), 1]
        own = architecture.network
        self.layers = OwnLayers(own, members, sizes) if own else mlp(members, sizes, architecture)

    def stored(self) -> Parts:
        parts: Parts = {"encoder": self.encoder, "adopt_state": self.adopt_state}
        return parts | {"embed": self.embed, "layers": self.layers}

    def features(self, moment: Moment) -> Tensor:
        """[twin, agent, row, feature]."""
        if self.encoder.passes_through:
            return moment.observation.expand(self.twins, -1, -1, -1)
        if past := moment.past:
            past = past._replace(
                observations=self._per_twin(past.observations),
                actions=self._per_twin(past.actions),
                state=None if past.state is None else self.adopt_state(self._per_twin(past.state)),
            )
        # Each reshape is transposed, so that any copy, a gradient's too, keeps rows last in memory.
        features: Tensor = self.encoder(self._per_twin(moment.observation.mT).mT, past)
        return torch.unflatten(features.mT, 0, (self.twins, -1)).mT

    def forward(self, features: Tensor, *context: Any, frozen: bool = False) -> Tensor:
        """Values, [twin, agent, row]. Each part of the context is [agent, row, size].

        A pooled critic's context ends with its `Team`. A `frozen` critic passes gradients to its
        inputs alone.
        """
        if context and isinstance(team := context[-1], Team):
            features = self.embed.forward(features, *context[:-1], frozen=frozen)
            shown = features.detach() if frozen and not team.jointly else features
            context = (mean_of_teammates(shown, team.active),)
        return self.layers.forward(features, *context, frozen=frozen).squeeze(-1)

    def _per_twin(self, x: Tensor) -> Tensor:
        return x.expand(self.twins, *x.shape).flatten(0, 1)
