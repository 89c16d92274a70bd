"""Dense layers as one node of the autograd graph, with a backward pass written by hand.

It works in place, and finds no gradient for an input or a weight that needs none. A critic that
scores an actor's action so pays for a few columns of its first layer instead of all of them.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from marl.networks.architecture import Architecture
from marl.networks.layers import ACTIVATIONS, Layer, Linear, dense, product


class Perceptron(nn.Sequential):
    """Stacked layers and activations, of which the first is linear."""

    def forward(self, *parts: Tensor, frozen: bool = False) -> Tensor:
        """The input is `parts` side by side, each [..., size] and broadcast to the first.

        `frozen` leaves the parameters out of the graph.
        """
        layers = list(self)
        for layer in layers:
            known = type(layer) in ACTIVATIONS.values() and getattr(layer, "alpha", 1) == 1
            if not (known or isinstance(layer, Layer)):
                raise TypeError(f"A Perceptron cannot run {layer}. Use torch.nn.Sequential.")
        if not torch.is_grad_enabled():
            return _trace(layers, parts)[0]
        learning = () if frozen else (layer for layer in layers if isinstance(layer, Layer))
        parameters = [tensor for layer in learning for tensor in (layer.weight, layer.bias)]
        output: Tensor = _Backpropagation.apply(layers, len(parts), *parts, *parameters)  # type: ignore[no-untyped-call]
        return output


def mlp(members: int, sizes: Sequence[int], architecture: Architecture) -> Perceptron:
    """Hidden layers, then a linear output that starts near zero."""
    output = Linear(members, sizes[-2], sizes[-1], gain=0.1)
    return Perceptron(*dense(members, sizes[:-1], architecture), output)


def _joined(parts: Sequence[Tensor], members: int) -> Tensor:
    """[member, row, size]. It is stored size before row, so that each part is copied in blocks."""
    leading = parts[0].shape[:-1]
    if len(parts) == 1:
        return parts[0].reshape(members, -1, parts[0].shape[-1])
    axis = next(axis for axis in range(len(leading)) if math.prod(leading[:axis]) == members)
    x = torch.cat([part.expand(*leading, -1).movedim(-1, axis) for part in parts], axis)
    return x.view(members, x.shape[axis], -1).mT


def _trace(layers: Sequence[Any], parts: Sequence[Tensor]) -> tuple[Tensor, list[Any]]:
    """The output, and what each layer keeps for the way back."""
    x, trail = _joined(parts, layers[0].weight.shape[0]), []
    for layer in layers:
        x, kept = layer.trace(x) if isinstance(layer, Layer) else (layer(x),) * 2
        trail.append(kept)
    return x.reshape(*parts[0].shape[:-1], x.shape[-1]), trail


def _through_activation(activation: nn.Module, output: Tensor, gradient: Tensor) -> Tensor:
    if isinstance(activation, nn.ReLU):
        return torch.ops.aten.threshold_backward.default(gradient, output, 0)  # type: ignore[no-any-return]
    slope = 1 - output.square() if isinstance(activation, nn.Tanh) else (output + 1).clamp(max=1)
    return gradient * slope


class _Backpropagation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layers: Sequence[Any], count: int, *tensors: Tensor) -> Tensor:
        parts = tensors[:count]
        output, ctx.trail = _trace(layers, parts)
        ctx.layers, ctx.learning = layers, len(tensors) > count
        ctx.leading, ctx.sizes = output.shape[:-1], [part.shape[-1] for part in parts]
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        first = ctx.layers[0]
        gradient = gradient.reshape(first.weight.shape[0], -1, gradient.shape[-1])
        of_parameters: list[Tensor] = []
        for layer, kept in zip(reversed(ctx.layers), reversed(ctx.trail), strict=True):
            if not isinstance(layer, Layer):
                gradient = _through_activation(layer, kept, gradient)
                continue
            if ctx.learning:
                of_parameters[:0] = layer.gradients(kept, gradient)
            if layer is not first:
                gradient = layer.pull_back(kept, gradient)
        wanted = ctx.needs_input_grad[2 : 2 + len(ctx.sizes)]
        of_parts = [  # autograd sums each over the dimensions along which its part was broadcast
            product(gradient, rows.mT).reshape(*ctx.leading, -1) if wants else None
            for rows, wants in zip(first.weight.split_with_sizes(ctx.sizes, 1), wanted, strict=True)
        ]
        return None, None, *of_parts, *of_parameters
