"""Stacked layers: many independent networks, run as one batched matrix product.

Every parameter is [member, ...]. An input's first dimension is a multiple of the number of
members, so one member (shared parameters) serves any number of agents.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Linear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * max(inputs, 1) ** -0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        members, inputs, outputs = weight.shape
        if x.dim() == 3 and x.shape[0] == members:
            return torch.baddbmm(self.bias, x, weight)
        y = torch.baddbmm(self.bias, x.reshape(members, -1, inputs), weight)
        return y.view(*x.shape[:-1], outputs)


class LayerNorm(nn.Module):
    def __init__(self, members: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, 1, size))
        self.bias = nn.Parameter(torch.zeros(members, 1, size))

    def forward(self, x: Tensor) -> Tensor:
        members, _, size = self.weight.shape
        normal = functional.layer_norm(x, (size,)).view(members, -1, size)
        return torch.addcmul(self.bias, normal, self.weight).view_as(x)


def dense(members: int, sizes: Sequence[int], layer_norm: bool) -> list[nn.Module]:
    """Hidden layers from `sizes[0]` inputs, each linear, then LayerNorm if asked, then ReLU."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers.append(Linear(members, inputs, outputs))
        if layer_norm:
            layers.append(LayerNorm(members, outputs))
        layers.append(nn.ReLU())
    return layers


def mlp(members: int, sizes: Sequence[int], layer_norm: bool) -> nn.Sequential:
    """Hidden layers, then a linear output that starts near zero."""
    output = Linear(members, sizes[-2], sizes[-1], gain=0.1)
    return nn.Sequential(*dense(members, sizes[:-1], layer_norm), output)
