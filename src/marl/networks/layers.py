"""Stacked layers: many independent networks, run as one batched matrix product.

Every parameter is [member, ...]. An input's first dimension is a multiple of the number of
members, so one member (shared parameters) serves any number of agents.

Autograd can follow `forward`. Each layer also has its gradients written out for `Perceptron`:
`trace` takes [member, row, size] and keeps what `pull_back` and `gradients` need.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from marl.networks.architecture import Architecture
from marl.networks.stored import Parts, StoredModule

ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh, "elu": nn.ELU}
THIN = 32  # BLAS on a CPU is up to ten times slower on a result with fewer columns than this


def product(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`, in the form that is fastest for the shapes. The result may be transposed."""
    _, inner, columns = right.shape
    if inner == 1:
        return left * right
    if columns >= THIN:
        return torch.bmm(left, right)
    thin = right.mT
    if left.stride(-1) == right.stride(-1) == 1:
        # On Intel's processors, MKL is up to twenty times slower if both factors are transposed.
        thin = thin.clone(memory_format=torch.contiguous_format)
    return torch.bmm(thin, left.mT).mT


class Layer(StoredModule):
    weight: Tensor
    bias: Tensor

    def stored(self) -> Parts:
        return {"weight": self.weight, "bias": self.bias}

    def forward(self, x: Tensor) -> Tensor:
        members = self.weight.shape[0]
        if x.dim() == 3 and x.shape[0] == members:
            return self.trace(x)[0]
        y, _ = self.trace(x.reshape(members, -1, x.shape[-1]))
        return y.reshape(*x.shape[:-1], y.shape[-1])

    def trace(self, x: Tensor) -> tuple[Tensor, Any]:
        raise NotImplementedError

    def pull_back(self, kept: Any, gradient: Tensor) -> Tensor:
        """The input's gradient, from the output's."""
        raise NotImplementedError

    def gradients(self, kept: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """The weight's and the bias's, from the output's."""
        raise NotImplementedError


class Linear(Layer):
    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * max(inputs, 1) ** -0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))

    def trace(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return product(x, self.weight).add_(self.bias), x

    def pull_back(self, kept: Tensor, gradient: Tensor) -> Tensor:
        return product(gradient, self.weight.mT)

    def gradients(self, kept: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return product(kept.mT, gradient), gradient.sum(1, keepdim=True)


class LayerNorm(Layer):
    def __init__(self, members: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, 1, size))
        self.bias = nn.Parameter(torch.zeros(members, 1, size))

    def trace(self, x: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        normal, mean, scale = torch.native_layer_norm(x, x.shape[-1:], None, None, 1e-5)
        return torch.addcmul(self.bias, normal, self.weight), (x, normal, mean, scale)

    def pull_back(self, kept: tuple[Tensor, ...], gradient: Tensor) -> Tensor:
        x, _, mean, scale = kept
        gradients: list[Tensor] = torch.ops.aten.native_layer_norm_backward.default(
            gradient * self.weight, x, x.shape[-1:], mean, scale, None, None, (True, False, False)
        )
        return gradients[0]

    def gradients(self, kept: tuple[Tensor, ...], gradient: Tensor) -> tuple[Tensor, Tensor]:
        return (gradient * kept[1]).sum(1, keepdim=True), gradient.sum(1, keepdim=True)


def dense(members: int, sizes: Sequence[int], architecture: Architecture) -> list[nn.Module]:
    """Hidden layers from `sizes[0]` inputs: linear, LayerNorm if asked, then the activation."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers.append(Linear(members, inputs, outputs))
        if architecture.layer_norm:
            layers.append(LayerNorm(members, outputs))
        layers.append(ACTIVATIONS[architecture.activation]())
    return layers
