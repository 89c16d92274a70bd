"""Stacked layers and their optimiser against torch's own, one member at a time."""

import pytest
import torch
from torch import nn

from marl.networks.architecture import Architecture
from marl.networks.optimizer import Adam, descend
from marl.networks.perceptron import mlp
from marl.networks.recurrent import Recurrence

pytestmark = pytest.mark.usefixtures("either_path")


def separate_network(stack, member):
    network = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.ReLU(), nn.Linear(8, 2))
    with torch.no_grad():
        for own, stacked in zip(network.parameters(), stack.parameters(), strict=True):
            own.copy_(stacked[member].T.reshape(own.shape))
    return network


def test_a_stack_trains_like_separate_networks_with_their_own_adam_and_clipping():
    stack = mlp(3, [4, 8, 2], Architecture((), layer_norm=True))
    networks = [separate_network(stack, member) for member in range(3)]
    optimizers = [torch.optim.Adam(n.parameters(), 0.01, weight_decay=0.1) for n in networks]
    adam = Adam(stack, 0.01, weight_decay=0.1, clip=0.5)
    sizes = torch.tensor([0.01, 1.0, 100.0]).view(3, 1, 1)  # only some members get clipped
    for _ in range(10):
        x, y = torch.randn(3, 16, 4), sizes * torch.randn(3, 16, 2)
        descend((stack(x) - y).square().mean(), {adam: 3})
        for member, (network, optimizer) in enumerate(zip(networks, optimizers, strict=True)):
            optimizer.zero_grad()
            (network(x[member]) - y[member]).square().mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
    expected = torch.stack([network(x[member]) for member, network in enumerate(networks)])
    torch.testing.assert_close(stack(x), expected)


def test_one_shared_member_serves_every_agent():
    stack, x = mlp(1, [4, 8, 2], Architecture((), layer_norm=True)), torch.randn(3, 5, 4)
    torch.testing.assert_close(stack(x), separate_network(stack, 0)(x))


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_a_gradient_through_time_can_itself_be_differentiated(cell):
    stack = Recurrence(2, cell, inputs=3, size=5, layers=2)
    x, state = torch.randn(2, 6, 4, 3), torch.randn(2, 4, stack.state_size)

    def penalty(x):
        x = x.detach().requires_grad_()
        outputs, final = stack(x, state)
        (slope,) = torch.autograd.grad(outputs.sum() + final.sum(), x, create_graph=True)
        return x, slope.square().sum()

    direction, (seen, value) = torch.randn_like(x), penalty(x)
    given = (torch.autograd.grad(value, seen)[0] * direction).sum()
    difference = penalty(x + 0.01 * direction)[1] - penalty(x - 0.01 * direction)[1]
    assert given.item() == pytest.approx(difference.item() / 0.02, rel=0.01)


@pytest.mark.parametrize(("cell", "kind"), [("lstm", nn.LSTM), ("gru", nn.GRU)])
def test_recurrence_equals_torchs_cells(cell, kind):
    stack = Recurrence(2, cell, inputs=3, size=5, layers=2)
    x, state = torch.randn(2, 4, 6, 3), torch.randn(2, 4, stack.state_size)
    outputs, final = stack(x.transpose(1, 2), state)
    outputs = outputs.transpose(1, 2)

    def unpack(state):  # to [hidden or cell, layer, sequence, size]
        return state.view(4, 2, -1, 5).permute(2, 1, 0, 3).contiguous()

    for member in range(2):
        peer = kind(3, 5, num_layers=2, batch_first=True)
        weights = {}
        for layer in range(2):
            for side, linears in (("ih", stack.from_input), ("hh", stack.from_hidden)):
                weights[f"weight_{side}_l{layer}"] = linears[layer].weight[member].T
                weights[f"bias_{side}_l{layer}"] = linears[layer].bias[member, 0]
        peer.load_state_dict(weights)
        start = unpack(state[member])
        expected, end = peer(x[member], tuple(start) if cell == "lstm" else start[0])
        torch.testing.assert_close(outputs[member], expected)
        torch.testing.assert_close(
            unpack(final[member]), torch.stack(end) if cell == "lstm" else end[None]
        )


@pytest.mark.parametrize("cell", ["lstm", "gru"])
@pytest.mark.parametrize("members", [2, 6])  # with 21 rows for each, and with 7
@pytest.mark.parametrize("size", [5, 18])
def test_recurrence_has_the_gradients_that_autograd_finds_in_float64(cell, members, size):
    stack = Recurrence(members, cell, inputs=3, size=size, layers=2)
    given = torch.randn(6, 4, 7, 3), torch.randn(6, 7, stack.state_size)

    def gradients(dtype):
        inputs = [x.to(dtype).requires_grad_() for x in given]
        loss = sum(x.sin().sum() for x in stack.to(dtype)(*inputs))
        return [x.float() for x in torch.autograd.grad(loss, [*inputs, *stack.parameters()])]

    torch.testing.assert_close(
        gradients(torch.float32), gradients(torch.float64), atol=1e-4, rtol=1e-5
    )
