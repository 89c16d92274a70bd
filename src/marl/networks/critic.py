"""A group's value networks, twins included, as one stack."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from marl.core.batch import Moment, Past
from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.encoders import RecurrentEncoder, make_encoder
from marl.networks.layers import Linear
from marl.networks.own import OwnLayers
from marl.networks.perceptron import Perceptron, hidden_layers, mlp
from marl.networks.pooling import Team, mean_of_teammates

CENTRAL_SHARE = 0.2  # of a mixed critic. The central part can outgrow it, but slowly
CENTRAL_WIDTH = 0.5


class Sight(NamedTuple):
    """How a critic sees the other agents, and the sizes of what it takes beside its features."""

    kind: str = "local"
    action: int = 0  # the agent's own
    state: int = 0  # privileged
    others: int = 0


class Critic(nn.Module):
    """The value of an agent's own features in a context: its action, what others see and do.

    The context joins after the encoder, so one pass over a sequence scores any number of actions.

    A mixed critic's value is qᵢ(oᵢ, aᵢ) + the mean of q̃ⱼ(oⱼ, aⱼ) over the teammates j + a little
    of a central critic. q and q̃ are two outputs of a local network: what its agent does for its own
    return, and for the others'.
    """

    def __init__(self, group: Group, architecture: Architecture, twins: int, sees: Sight) -> None:
        super().__init__()
        self.twins, self.sees = twins, sees
        self.splits = sees.kind == "mixed" and group.size > 1
        members = twins * (1 if architecture.shared else group.size)
        # A mixed critic's parts learn fast by having few inputs, so none are made wider.
        self.encoder = make_encoder(members, group, architecture, dense=sees.kind != "mixed")
        self.adopt_state: nn.Module = nn.Identity()
        if isinstance(self.encoder, RecurrentEncoder):
            # Only actors run while acting, so the critic learns to start from their stored state.
            size = self.encoder.core.state_size
            self.adopt_state = Linear(members, size, size)

        def network(
            inputs: int, hidden: Sequence[int], outputs: int = 1, members: int = members
        ) -> nn.Module:
            sizes, own = [inputs, *hidden, outputs], architecture.network
            return OwnLayers(own, members, sizes) if own else mlp(members, sizes, architecture)

        hidden, local = architecture.hidden, self.encoder.size + sees.action + sees.state
        self.embed = Perceptron()
        self.central: nn.Module | None = None
        if sees.kind == "pooled":  # the first hidden layer serves the teammates' critics too
            self.embed = hidden_layers(members, [local + sees.others, hidden[0]], architecture)
            self.layers = network(2 * hidden[0], hidden[1:] or hidden)
        elif sees.kind == "mixed" and sees.others:
            self.layers = network(local, hidden, 1 + self.splits)
            narrow = [math.ceil(width * CENTRAL_WIDTH) for width in hidden]
            self.central = network(group.size + local + sees.others, narrow, members=twins)
            self.ids = nn.Buffer(torch.eye(group.size)[:, None], persistent=False)
        else:
            self.layers = network(local + sees.others, hidden)

    def stacks(self) -> list[nn.Module]:
        """Its parts, by their number of members: each needs an optimiser of its own."""
        own = nn.ModuleList([self.encoder, self.adopt_state, self.embed, self.layers])
        return [own] if self.central is None else [own, self.central]

    def features(self, moment: Moment) -> Tensor:
        """[twin, agent, row, feature]."""
        if self.encoder.passes_through:
            return moment.observation.expand(self.twins, -1, -1, -1)
        if past := moment.past:
            windows = (self._per_twin(x.transpose(1, 3)).transpose(1, 3) for x in past[:2])
            state = None if past.state is None else self.adopt_state(self._per_twin(past.state))
            past = Past(next(windows), next(windows), state, past.times, past.burn_in)
        # Each reshape is transposed, so that any copy, a gradient's too, keeps rows last in memory.
        features: Tensor = self.encoder(self._per_twin(moment.observation.mT).mT, past)
        return torch.unflatten(features.mT, 0, (self.twins, -1)).mT

    def forward(self, features: Tensor, *context: Any, frozen: bool = False) -> Tensor:
        """Values, [twin, agent, row]. Each part of the context is [agent, row, size].

        The context starts with the agent's action and the true state, where it sees them. A pooled
        or mixed critic's ends with its `Team`. A `frozen` critic passes gradients to its inputs
        alone, and to an agent's action from its own value alone, unless the team acts `jointly`.
        """
        return self._values(features, context, frozen)[0]

    @torch.no_grad()
    def deviations(
        self, features: Tensor, actions: Sequence[Tensor], *context: Any
    ) -> list[Tensor]:
        """The values if each agent alone took each of these. The first are what they all take."""
        values, teammates = self._values(features, (actions[0], *context), True)
        return [
            values,
            *(self._values(features, (x, *context), True, teammates)[0] for x in actions[1:]),
        ]

    def _values(
        self,
        features: Tensor,
        context: Sequence[Any],
        frozen: bool,
        teammates: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """The values, and what the teammates bring to them, unless that is given."""
        if not (context and isinstance(team := context[-1], Team)):
            return self.layers.forward(features, *context, frozen=frozen).squeeze(-1), None
        context = context[:-1]

        def of_teammates(x: Tensor) -> Tensor:
            if teammates is not None:
                return teammates
            return mean_of_teammates(x.detach() if frozen and not team.jointly else x, team.active)

        if self.sees.kind == "pooled":
            own = self.embed.forward(features, *context, frozen=frozen)
            teammates = of_teammates(own)
            return self.layers.forward(own, teammates, frozen=frozen).squeeze(-1), teammates
        values = self.layers.forward(features, *context[: 1 + bool(self.sees.state)], frozen=frozen)
        if self.splits:
            own, for_others = (x.mT for x in values.mT.chunk(2, 2))
            teammates = of_teammates(for_others)
            values = own + teammates
        if self.central is not None:
            central = self.central.forward(features, *context, self.ids, frozen=frozen)
            values = values.add(central, alpha=CENTRAL_SHARE)
        return values.squeeze(-1), teammates

    def _per_twin(self, x: Tensor) -> Tensor:
        return x.expand(self.twins, *x.shape).flatten(0, 1)
