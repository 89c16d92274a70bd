"""The hand-written backward pass, against autograd on the same arithmetic written plainly."""

import pytest
import torch
from torch.nn import functional

from marl.networks.architecture import Architecture
from marl.networks.layers import LayerNorm, Linear
from marl.networks.perceptron import mlp

TWINS, AGENTS, ROWS = 2, 3, 7


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def network(members, sizes, layer_norm, activation="relu"):
    stack = mlp(members, sizes, Architecture((), layer_norm, activation=activation)).double()
    for parameter in stack.parameters():
        parameter.data.normal_()
    return stack


def plainly(stack, *parts):
    leading = parts[0].shape[:-1]
    x = torch.cat([part.expand(*leading, -1) for part in parts], -1)
    x = x.reshape(len(stack[0].weight), -1, x.shape[-1])
    for layer in stack:
        if isinstance(layer, Linear):
            x = x @ layer.weight + layer.bias
        elif isinstance(layer, LayerNorm):
            x = functional.layer_norm(x, x.shape[-1:]) * layer.weight + layer.bias
        else:
            x = layer(x)
    return x.reshape(*leading, -1)


def assert_same_gradients(output, expected, inputs):
    torch.testing.assert_close(output, expected)
    direction = torch.randn(expected.shape, dtype=torch.float64)
    gradients = (torch.autograd.grad(y, inputs, direction) for y in (output, expected))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("members", [TWINS, TWINS * AGENTS], ids=["shared", "unshared"])
@pytest.mark.parametrize("sizes", [[1], [40, 1], [40, 8, 5], [1, 33]], ids=str)
def test_parts_that_are_broadcast_get_autograds_gradients(sizes, members, layer_norm, frozen):
    stack = network(members, [4 + 1 + 35, *sizes], layer_norm)
    shapes = [(TWINS, AGENTS, ROWS, 4), (AGENTS, ROWS, 1), (ROWS, 35)]
    parts = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    inputs = parts if frozen else [*parts, *stack.parameters()]
    assert_same_gradients(stack(*parts, frozen=frozen), plainly(stack, *parts), inputs)


@pytest.mark.parametrize("members", [1, AGENTS])
@pytest.mark.parametrize("layers", [slice(None), slice(None, -1)], ids=str)
def test_a_slice_of_the_layers_gets_autograds_gradients(layers, members):
    stack = network(members, [6, 6, 40, 2], layer_norm=True)[layers]
    x = torch.randn(AGENTS, ROWS, 6, dtype=torch.float64, requires_grad=True)
    assert_same_gradients(stack(x), plainly(stack, x), [x, *stack.parameters()])


def test_frozen_parameters_are_outside_the_graph():
    stack, x = mlp(1, [4, 8, 1], Architecture(())), torch.randn(1, ROWS, 4, requires_grad=True)
    stack(x, frozen=True).sum().backward()
    assert x.grad.any()
    assert all(parameter.grad is None for parameter in stack.parameters())


@pytest.mark.parametrize("activation", ["tanh", "elu"])
def test_each_activation_gets_autograds_gradients(activation):
    stack = network(AGENTS, [6, 40, 9, 2], layer_norm=False, activation=activation)
    assert type(stack[1]).__name__.lower() == activation
    x = torch.randn(AGENTS, ROWS, 6, dtype=torch.float64, requires_grad=True)
    assert_same_gradients(stack(x), plainly(stack, x), [x, *stack.parameters()])


@pytest.mark.parametrize("module", [torch.nn.GELU(), torch.nn.ELU(0.5), torch.nn.Dropout()])
def test_a_module_that_it_cannot_run_is_refused(module):
    stack = network(1, [6, 8, 2], layer_norm=False)
    stack[1] = module
    with pytest.raises(TypeError, match="cannot run"):
        stack(torch.randn(1, ROWS, 6, dtype=torch.float64))
