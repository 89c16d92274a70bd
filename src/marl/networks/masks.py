"""CoachReg's policy masks, which make one actor into several sub-policies."""

import torch
from torch import Tensor, nn

from marl.networks.architecture import Architecture
from marl.networks.heads import GumbelHead
from marl.networks.layers import Linear
from marl.networks.perceptron import mlp


class MaskedLinear(nn.Module):
    """A first layer of which mask m keeps only the units whose index is m, modulo their number."""

    def __init__(self, linear: nn.Module, masks: int) -> None:
        super().__init__()
        assert isinstance(linear, Linear)
        members, inputs, units = linear.weight.shape
        self.linear = linear
        self.logits = Linear(members, inputs, masks)
        self.unit_masks = nn.Buffer(torch.arange(units) % masks, persistent=False)

    def forward(self, features: Tensor, mask: Tensor | None = None) -> Tensor:
        """Unless it is given a one-hot mask, it chooses: by sampling while it trains."""
        if mask is None:
            mask = choose_mask(self.logits(features), sample=self.training)
        units: Tensor = self.linear(features)
        return units * mask.index_select(-1, self.unit_masks)


class Coach(nn.Module):
    """From every agent's observation, [agent, row, size], to logits for all, [1, row, mask]."""

    def __init__(self, joint_size: int, architecture: Architecture) -> None:
        super().__init__()
        sizes = [joint_size, *architecture.hidden, architecture.masks]
        self.layers = mlp(1, sizes, architecture)

    def forward(self, observation: Tensor) -> Tensor:
        logits: Tensor = self.layers(observation.transpose(0, 1).flatten(1)[None])
        return logits


def choose_mask(logits: Tensor, sample: bool) -> Tensor:
    head, all_valid = GumbelHead(), logits[..., :0]
    return head.sample(logits, all_valid).action if sample else head.best(logits, all_valid)
