"""From observations to features: directly, through a history window, or through a recurrent core.

`forward` serves a batch from replay. `step` serves acting, where an agent's memory is one vector:
what `step` returned, then the action that was taken. Memory is zero when an episode begins.
"""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor, nn

from marl.core.batch import Past
from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.attention import EntityAttention
from marl.networks.layers import side_by_side
from marl.networks.perceptron import hidden_layers
from marl.networks.recurrent import Recurrence

Normalize: TypeAlias = Callable[[Tensor], Tensor]


class AgentId(nn.Module):
    """Appends each agent's one-hot index. The first dimension goes round the agents in order."""

    def __init__(self, agents: int) -> None:
        super().__init__()
        self.ids = nn.Buffer(torch.eye(agents), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        rounds = x.shape[0] // len(self.ids)
        ids = self.ids if rounds == 1 else self.ids.repeat(rounds, 1)
        ids = ids.view(x.shape[0], *[1] * (x.dim() - 2), -1)
        return side_by_side([x, ids.expand(*x.shape[:-1], -1)])


class Encoder(nn.Module):
    """Sees the current observation alone."""

    def __init__(self, members: int, group: Group, architecture: Architecture) -> None:
        super().__init__()
        self.action_size = group.action_size
        self.memory_size = 0
        self.size = group.observation_size
        self.perceive: nn.Module = nn.Identity()
        if architecture.attention:
            self.perceive = EntityAttention(members, group, architecture.attention)
            self.size = self.perceive.size
        if architecture.agent_id:
            self.perceive = nn.Sequential(self.perceive, AgentId(group.size))
            self.size += group.size
        self.passes_through = type(self) is Encoder and isinstance(self.perceive, nn.Identity)

    def forward(self, observation: Tensor, past: Past | None) -> Tensor:
        features: Tensor = self.perceive(observation)
        return features

    def step(
        self, observation: Tensor, memory: Tensor, normalize: Normalize
    ) -> tuple[Tensor, Tensor]:
        return self.perceive(normalize(observation)), memory


class HistoryEncoder(Encoder):
    """A dense layer on the current observation, beside an LSTM run from zero over the window."""

    def __init__(self, members: int, group: Group, architecture: Architecture) -> None:
        super().__init__(members, group, architecture)
        width = architecture.hidden[0]
        self.pair_size = group.observation_size + group.action_size
        self.memory_size = architecture.history * self.pair_size
        self.present = hidden_layers(members, [self.size, width], architecture)
        self.lstm = Recurrence(members, "lstm", self.size + group.action_size, width, layers=1)
        self.size = 2 * width

    def forward(self, observation: Tensor, past: Past | None) -> Tensor:
        assert past is not None
        observations, actions = past.observations.transpose(1, 2), past.actions.transpose(1, 2)
        pairs = side_by_side([self.perceive(observations), actions])
        outputs, _ = self.lstm(pairs, pairs.new_zeros(*observation.shape[:2], self.lstm.state_size))
        return side_by_side([self.present(self.perceive(observation)), outputs[:, -1]])

    def step(
        self, observation: Tensor, memory: Tensor, normalize: Normalize
    ) -> tuple[Tensor, Tensor]:
        pairs = memory.unflatten(-1, (-1, self.pair_size))
        past = Past(normalize(pairs[..., : -self.action_size]), pairs[..., -self.action_size :])
        carried = torch.cat([memory[..., self.pair_size :], observation], -1)
        return self(normalize(observation), past), carried


class RecurrentEncoder(Encoder):
    """A dense layer on the observation and the action before it, then the recurrent core.

    The dense layer's output also skips the core, so memory adds to the present and never blurs it.
    Without that layer, the observation itself does.
    """

    def __init__(self, members: int, group: Group, architecture: Architecture, dense: bool) -> None:
        super().__init__(members, group, architecture)
        assert architecture.core is not None
        sizes = [self.size + group.action_size, *architecture.hidden[:dense]]
        self.present = hidden_layers(members, sizes, architecture)
        self.core = Recurrence(
            members, architecture.core, sizes[-1], architecture.core_size, architecture.core_layers
        )
        self.memory_size = self.core.state_size + group.action_size
        self.size = (sizes[-1] if dense else self.size) + architecture.core_size

    def forward(self, observation: Tensor, past: Past | None) -> Tensor:
        assert past is not None
        assert past.state is not None
        assert past.times is not None
        observations, actions = past.observations.transpose(1, 2), past.actions.transpose(1, 2)
        state, times = past.state, past.times
        if burn_in := past.burn_in:
            with torch.no_grad():
                _, warm = self._unroll(observations[:, :burn_in], actions[:, :burn_in], state)
            later = times[:, :1] > 0  # an episode's first sequence has no burn-in
            state = torch.where(later, warm, state)
            observations, actions = (
                torch.where(later, x[:, burn_in:], x[:, :-burn_in]) for x in (observations, actions)
            )
        parts, _ = self._unroll(observations, actions, state)
        if burn_in is None:  # rows are gathered fastest with their features next to each other
            sequences = torch.arange(len(times), device=times.device)[:, None]
            return torch.cat(parts, -1)[:, times, sequences].flatten(1, 2)
        return side_by_side([x.transpose(1, 2) for x in parts]).flatten(1, 2)

    def step(
        self, observation: Tensor, memory: Tensor, normalize: Normalize
    ) -> tuple[Tensor, Tensor]:
        state, action = memory.split([self.core.state_size, self.action_size], -1)
        features, state = self._unroll(normalize(observation)[:, None], action[:, None], state)
        return side_by_side(features)[:, 0], state

    def _unroll(
        self, observations: Tensor, actions: Tensor, state: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """From [agent, time, sequence, ...]: the two parts of the features, and the last state."""
        present = self.perceive(observations)
        if len(self.present):
            read = present = self.present(present, actions)
        else:
            read = side_by_side([present, actions])
        remembered, state = self.core(read, state)
        return [present, remembered], state


def make_encoder(
    members: int, group: Group, architecture: Architecture, dense: bool = True
) -> Encoder:
    if architecture.core:
        return RecurrentEncoder(members, group, architecture, dense)
    return (HistoryEncoder if architecture.history else Encoder)(members, group, architecture)
