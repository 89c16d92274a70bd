"""QMIX (Rashid et al., 2018): the team's value rises with each agent's, in a way that is learned.

team's value  |w₂(s)| · elu(|W₁(s)| q + b₁(s)) + b₂(s),  for the agents' values q and the state s

No weight is negative, so the agents' own best actions are together the team's best.
"""

from torch import Tensor, nn
from torch.nn import functional

from marl.algorithms.value_based.algorithm import ValueBasedAlgorithm
from marl.algorithms.value_based.settings import QmixSettings
from marl.networks.layers import Linear
from marl.networks.perceptron import Perceptron


class MonotonicMixer(nn.Module):
    def __init__(self, agents: int, state_size: int, size: int, hypernetwork_size: int) -> None:
        super().__init__()
        self.first_weights = _hypernetwork(state_size, hypernetwork_size, agents * size)
        self.first_bias = Linear(1, state_size, size)
        self.second_weights = _hypernetwork(state_size, hypernetwork_size, size)
        self.second_bias = _hypernetwork(state_size, size, 1)

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        state = state[None]  # the layers are stacks of one
        first = self.first_weights(state)[0].abs().unflatten(1, (len(values), -1))
        hidden = functional.elu((first * values.T[..., None]).sum(1) + self.first_bias(state)[0])
        second = self.second_weights(state)[0].abs()
        team: Tensor = (second * hidden).sum(1) + self.second_bias(state)[0, :, 0]
        return team


class Qmix(ValueBasedAlgorithm):
    Settings = QmixSettings
    settings: QmixSettings
    replayed = True

    def make_mixer(self, agents: int, state_size: int) -> nn.Module:
        settings = self.settings
        return MonotonicMixer(agents, state_size, settings.mixer_size, settings.hypernetwork_size)


def _hypernetwork(inputs: int, width: int, outputs: int) -> nn.Module:
    """Unlike `mlp`, it does not start near zero, where no gradient would reach the agents."""
    return Perceptron(Linear(1, inputs, width), nn.ReLU(), Linear(1, width, outputs))
