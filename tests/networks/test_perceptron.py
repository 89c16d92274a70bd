"""The kernels' forward and backward passes, against autograd on plain arithmetic in float64."""

from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional

from marl.networks.architecture import Architecture
from marl.networks.layers import LayerNorm, Linear
from marl.networks.perceptron import mlp

TWINS, AGENTS, ROWS = 2, 3, 19


pytestmark = pytest.mark.usefixtures("either_path")


def network(members, sizes, **architecture):
    stack = mlp(members, sizes, Architecture((), **architecture))
    for parameter in stack.parameters():
        parameter.data.normal_(std=0.3)
    return stack


def plainly(stack, *parts):
    leading = parts[0].shape[:-1]
    x = torch.cat([part.expand(*leading, -1) for part in parts], -1).double()
    x = x.reshape(len(stack[0].weight), -1, x.shape[-1])
    for layer in stack:
        if isinstance(layer, Linear):
            x = x @ layer.weight.double() + layer.bias
        elif isinstance(layer, LayerNorm):
            x = functional.layer_norm(x, x.shape[-1:]) * layer.weight + layer.bias
        else:
            x = layer(x)
    return x.reshape(*leading, -1).float()


def assert_as_plainly(stack, *shapes, frozen=False):
    parts = [torch.randn(shape, requires_grad=True) for shape in shapes]
    inputs = parts if frozen else [*parts, *stack.parameters()]
    output, expected = stack(*parts, frozen=frozen), plainly(stack, *parts)
    torch.testing.assert_close(output, expected)
    direction = torch.randn(expected.shape)
    gradients = (torch.autograd.grad(y, inputs, direction) for y in (output, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("members", [TWINS, TWINS * AGENTS], ids=["shared", "unshared"])
@pytest.mark.parametrize("sizes", [[1], [40, 8, 5], [1, 33]], ids=str)
def test_parts_that_are_broadcast_get_autograds_gradients(sizes, members, layer_norm, frozen):
    stack = network(members, [4 + 1 + 35, *sizes], layer_norm=layer_norm)
    assert_as_plainly(stack, (TWINS, AGENTS, ROWS, 4), (AGENTS, ROWS, 1), (ROWS, 35), frozen=frozen)


@pytest.mark.parametrize("members", [1, TWINS, TWINS * AGENTS])
@pytest.mark.parametrize("layer_norm", [False, True])
def test_a_slice_of_the_layers_serves_any_multiple_of_its_members(members, layer_norm):
    stack = network(members, [6, 6, 40, 2], layer_norm=layer_norm)[:-1]
    assert_as_plainly(stack, (TWINS * AGENTS, 4, ROWS, 6))


@pytest.mark.parametrize("activation", ["tanh", "elu"])
def test_each_activation_gets_autograds_gradients(activation):
    stack = network(AGENTS, [6, 40, 9, 2], activation=activation)
    assert type(stack[1]).__name__.lower() == activation
    assert_as_plainly(stack, (AGENTS, ROWS, 6))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("activation", ["relu", "tanh", "elu"])
def test_a_gradient_can_itself_be_differentiated(activation, frozen):
    stack = network(TWINS, [8, 9, 2], activation=activation, layer_norm=True)
    x = torch.randn(AGENTS, ROWS, 4, requires_grad=True)
    inputs = [x] if frozen else [x, *stack.parameters()]

    def penalty_gradients(run):
        output = run(x.tanh().expand(TWINS, -1, -1, -1), x)  # one part comes from the other
        slopes = torch.autograd.grad(output.square().mean(), inputs, create_graph=True)
        return torch.autograd.grad(sum(slope.square().sum() for slope in slopes), inputs)

    expected = penalty_gradients(partial(plainly, stack))
    given = penalty_gradients(partial(stack, frozen=frozen))
    torch.testing.assert_close(given, expected, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize("module", [nn.Tanh(), nn.GELU(), nn.ELU(0.5)], ids=str)
def test_a_module_that_is_swapped_in_is_really_run(module):
    stack = network(1, [6, 8, 2])
    stack[1] = module
    assert_as_plainly(stack, (1, ROWS, 6))


@pytest.mark.parametrize("rows", [1, 4, 8, 16, 33, 64, 100])
@pytest.mark.parametrize("sizes", [[3, 16, 1], [40, 48, 40, 2]])
def test_wide_layers_get_autograds_gradients_on_any_number_of_rows(sizes, rows):
    assert_as_plainly(network(2, sizes, layer_norm=True), (2, rows, sizes[0]))


def test_frozen_parameters_are_outside_the_graph():
    stack, x = network(1, [4, 8, 1], layer_norm=True), torch.randn(1, ROWS, 4, requires_grad=True)
    stack(x, frozen=True).sum().backward()
    assert x.grad.any()
    assert all(parameter.grad is None for parameter in stack.parameters())
