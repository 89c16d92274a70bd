"""Stacked layers: many independent networks, run as one batched matrix product.

Every parameter is [member, ...]. An input's first dimension is a multiple of the number of
members, so one member (shared parameters) serves any number of agents.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from marl.compiler.launch import use_kernels
from marl.networks.dense import Stage, affine, run_stages, standardized


class Linear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * max(inputs, 1) ** -0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor, learns_bias: bool = True) -> Tensor:
        bias = self.bias if learns_bias else self.bias.detach()
        if use_kernels(x):
            return run_stages([Stage(self.weight, bias)], [x])
        return affine(x, self.weight, bias)


class LayerNorm(nn.Module):
    def __init__(self, members: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, 1, size))
        self.bias = nn.Parameter(torch.zeros(members, 1, size))

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda and len(self.weight) == 1:  # torch's own takes one gain for all rows
            return functional.layer_norm(x, x.shape[-1:], self.weight.view(-1), self.bias.view(-1))
        weight, bias = (self._per_member(own, x.shape) for own in (self.weight, self.bias))
        normalized = functional.layer_norm(x, x.shape[-1:]) if x.is_cuda else standardized(x)
        return normalized * weight + bias

    @staticmethod
    def _per_member(parameter: Tensor, shape: Sequence[int]) -> Tensor:
        """Shaped to broadcast over an input, whose first two dimensions may hold the members."""
        members, _, size = parameter.shape
        if members > shape[0]:
            return parameter.view(shape[0], -1, *[1] * (len(shape) - 3), size)
        if 1 < members < shape[0]:
            parameter = parameter.expand(-1, shape[0] // members, -1)
        return parameter.reshape(-1, *[1] * (len(shape) - 2), size)


def side_by_side(parts: Sequence[Tensor]) -> Tensor:
    """`torch.cat` along the last dimension, which keeps rows last in memory for the kernels."""
    return torch.cat([part.movedim(-1, 1) for part in parts], 1).movedim(1, -1)
