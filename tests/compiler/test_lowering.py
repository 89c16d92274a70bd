"""Each operation that a tape hands to the kernels, and its gradient, against torch's own."""

import math

import pytest
import torch
from torch.nn import functional

from marl.compiler.program import Program
from marl.compiler.tape import Tape

ROWS = torch.tensor([[2, 0, -1], [1, 1, 4]])
WORK = {
    "arithmetic": lambda x, y: (x + y) * x - 2 * y / (1 + x * x) + (3 - x).abs().neg().detach(),
    "roots": lambda x, y: (x * x + 1).sqrt() + (y**2 + 1).rsqrt() + (x**2 + 2).reciprocal(),
    "mixing": lambda x, y: torch.addcmul(x, x, y, value=0.5).lerp(y, 0.7) + x.lerp(y, 0.02),
    "limits": lambda x, y: x.clamp(-0.5, 1) + y.clamp(min=0.1) + x.maximum(y) + y.relu(),
    "choices": lambda x, y: torch.where((x > 0) & ~(y >= x), x, y).masked_fill(x < -1, 7),
    "curves": lambda x, y: x.tanh() + y.sigmoid() + functional.softplus(9 * x, 2) + y.exp(),
    "logs": lambda x, y: (x * x + 0.1).log() + (y.tanh() / 2).atanh() + 0.9 ** x.detach(),
    "huber": lambda x, y: functional.huber_loss(x, y.expand_as(x).detach(), reduction="none") + y,
    "sums": lambda x, y: x.sum((0, 2))[:, None] + x.mean(1, True) + x.sum() / 99 + y.mean(),
    "extremes": lambda x, y: x.amin(0) + (x * y).amax(-1, True) + x.argmax(1, True),
    "counts": lambda x, y: x * (x > 0).sum(1, True) + y * (x > -1).all(0) + (5 * x).long() % 3,
    "softmax": lambda x, y: x.softmax(1) + (x * y).log_softmax(-1),
    "joining": lambda x, y: (
        torch.cat([x[0], y.expand(5, -1), torch.stack([x[1, 1], y])]) + x[1, 2:3]
    ),
    "precision": lambda x, y: ((x.double() + 1e9) - 1e9).float() * y + torch.arange(len(y)),
    "indexing": lambda x, y: (
        (x.detach()[:, ROWS].sum((1, 2)) + x.detach().index_select(1, ROWS[1]).sum(1) + y)
        + x.detach().gather(1, (x > 0).long()).sum(1)
        + x[:, 0]
    ),
}


@pytest.mark.parametrize("name", WORK)
@pytest.mark.parametrize(("size", "transposed"), [(37, False), (6, True)])
def test_results_and_gradients_are_torchs_and_need_no_call_to_it(name, size, transposed):
    def work(x, y):
        inputs = x.detach().requires_grad_(), y.detach().requires_grad_()
        result = WORK[name](*inputs)
        return result.detach(), *torch.autograd.grad(result.tanh().sum(), inputs)

    torch.manual_seed(0)
    tape = Tape(work)
    for _ in range(3):
        x = torch.randn(size, 5, 2).permute(2, 1, 0) if transposed else torch.randn(2, 5, size)
        y = torch.randn(size)
        torch.testing.assert_close(tape(x, y), work(x, y), atol=2e-5, rtol=2e-5)
    (recording,) = tape.recordings.values()
    assert [type(step) for step in recording.steps] == [Program]


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "tanh", "sigmoid", "relu"])
def test_functions_are_accurate_over_the_whole_range_and_keep_nan(name):
    sizes = torch.logspace(-30, 1.9, 4000)
    edge = torch.linspace(87, 90, 300)  # exp overflows at 88.72
    x = torch.cat(
        [sizes, -sizes, edge, torch.tensor([0, math.nan, -1e30, 1e30, math.inf, -math.inf])]
    )
    function = getattr(torch, name)
    expected = function(x.double()).float()
    torch.testing.assert_close(Tape(function)(x), expected, rtol=5e-7, atol=1e-37, equal_nan=True)
