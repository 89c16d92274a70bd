"""VDN (Sunehag et al., 2018): the team's value is the sum of its agents' values."""

from torch import Tensor, nn

from marl.algorithms.value_based.algorithm import ValueBasedAlgorithm
from marl.algorithms.value_based.settings import VdnSettings


class Sum(nn.Module):
    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        return values.sum(0)


class Vdn(ValueBasedAlgorithm):
    Settings = VdnSettings
    replayed = True

    def make_mixer(self, agents: int, state_size: int) -> nn.Module:
        return Sum()
