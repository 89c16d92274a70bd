"""Dense layers in sequence."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call

from marl.compiler.launch import use_kernels
from marl.networks.architecture import Architecture
from marl.networks.dense import ELU, NO_ACTIVATION, RELU, TANH, Activation, Stage, run_stages
from marl.networks.layers import LayerNorm, Linear

ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh, "elu": nn.ELU}


class Perceptron(nn.Sequential):
    """Any modules. The kernels take each run of stacked layers and activations at once."""

    def forward(self, *parts: Tensor, frozen: bool = False) -> Tensor:
        """The input is `parts` side by side, each [..., size] and broadcast to the first.

        `frozen` leaves the parameters out of the graph.
        """
        layers = list(self)
        fusing = not any(map(_has_hooks, layers))  # a hook runs only if its layer is called
        while layers:
            stages = _take_stages(layers) if fusing and use_kernels(parts[0]) else []
            if stages:
                parts = (run_stages(stages, parts, frozen),)
                continue
            layer, leading = layers.pop(0), parts[0].shape[:-1]
            x = torch.cat([x.expand(*leading, -1) for x in parts], -1) if parts[1:] else parts[0]
            held = {name: x.detach() for name, x in layer.named_parameters()} if frozen else {}
            parts = (functional_call(layer, held, x) if held else layer(x),)
        return parts[0]


def _take_stages(layers: list[nn.Module]) -> list[Stage]:
    """Remove the layers at the front that the kernels can run."""
    stages = []
    while layers and type(linear := layers[0]) is Linear:
        del layers[0]
        norm: tuple[Tensor, ...] = ()
        if layers and type(layer := layers[0]) is LayerNorm:
            norm = layer.weight, layer.bias
            del layers[0]
        if activation := _as_activation(layers[0]) if layers else None:
            del layers[0]
        stages.append(Stage(linear.weight, linear.bias, activation or NO_ACTIVATION, norm))
    return stages


def _has_hooks(layer: nn.Module) -> bool:
    forward = layer._forward_pre_hooks or layer._forward_hooks
    return bool(forward or layer._backward_pre_hooks or layer._backward_hooks)


def _as_activation(module: nn.Module) -> Activation | None:
    if type(module) is nn.ELU and module.alpha == 1:
        return ELU
    return {nn.ReLU: RELU, nn.Tanh: TANH}.get(type(module))


def hidden_layers(members: int, sizes: Sequence[int], architecture: Architecture) -> Perceptron:
    """From `sizes[0]` inputs: each is linear, then LayerNorm if asked, then the activation."""
    layers = Perceptron()
    for inputs, outputs in pairwise(sizes):
        layers.append(Linear(members, inputs, outputs))
        if architecture.layer_norm:
            layers.append(LayerNorm(members, outputs))
        layers.append(ACTIVATIONS[architecture.activation]())
    return layers


def mlp(members: int, sizes: Sequence[int], architecture: Architecture) -> Perceptron:
    """Hidden layers, then a linear output that starts near zero."""
    output = Linear(members, sizes[-2], sizes[-1], gain=0.1)
    return Perceptron(*hidden_layers(members, sizes[:-1], architecture), output)
