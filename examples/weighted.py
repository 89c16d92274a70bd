r"""A mixer that weighs the agents by the state.

PYTHONPATH=examples marl train spread env.continuous_actions=false \
    algorithm.name=weighted:Weighted
"""

from torch import nn

import marl


class WeightedSum(nn.Module):
    def __init__(self, agents, state_size, width):
        super().__init__()
        self.weights = nn.Sequential(
            nn.Linear(state_size, width), nn.ReLU(), nn.Linear(width, agents), nn.Softplus()
        )
        self.bias = nn.Linear(state_size, 1)

    def forward(self, values, state):
        return (self.weights(state).T * values).sum(0) + self.bias(state)[:, 0]


class WeightedSettings(marl.ValueBasedSettings):
    width: int = 32


class Weighted(marl.ValueBasedAlgorithm):
    Settings = WeightedSettings

    def make_mixer(self, agents, state_size):
        return WeightedSum(agents, state_size, self.settings.width)
