"""Products of awkward sizes against torch's, with the tiles of each kind of processor."""

import pytest
import torch

from marl.compiler import product as module
from marl.compiler.compiler import processor
from marl.compiler.product import product, row_products

SIZES = [(1, 1, 1), (5, 7, 3), (13, 1, 17), (64, 69, 100), (3, 0, 20), (2, 33, 8)]


@pytest.fixture(autouse=True, params=[(16, 32), (8, 16), (4, 32)], ids=["avx512", "avx2", "neon"])
def _tiles(request, monkeypatch):
    """LLVM splits a vector that is too wide for this machine, so any machine can run any tile."""
    lanes, registers = request.param
    monkeypatch.setattr(
        module, "processor", lambda: processor()._replace(lanes=lanes, registers=registers)
    )
    torch.manual_seed(0)


def with_bias(x, bias):
    return x + bias


def fenced(*shape):
    """A view, and a check that nothing was written round it."""
    whole = torch.full([size + 2 for size in shape], torch.nan)
    view = whole[(slice(1, -1),) * len(shape)]
    return view, lambda: whole.isnan().sum() == whole.numel() - view.numel()


@pytest.mark.parametrize(("rows", "depth", "columns"), SIZES)
def test_a_product_with_a_bias_and_a_factor_that_twins_share(rows, depth, columns):
    left, right = torch.randn(2, 3, depth, rows).mT, torch.randn(3, depth, columns)
    bias, (out, intact) = torch.randn(2, 3, rows, 1), fenced(2, 3, rows, columns)
    product(out, left, right, with_bias, bias)
    torch.testing.assert_close(out, left @ right + bias, atol=1e-4, rtol=0)
    assert intact()


@pytest.mark.parametrize(("rows", "columns", "depth"), SIZES)
def test_products_of_rows(rows, columns, depth):
    left, right = torch.randn(3, rows, depth), torch.randn(3, columns, depth)
    out, intact = fenced(3, rows, columns)
    row_products(out, left, right)
    torch.testing.assert_close(out, left @ right.mT, atol=1e-4, rtol=0)
    assert intact()


@pytest.mark.parametrize("columns", [1, 3, 4, 8, 15])
@pytest.mark.parametrize("units_together", [False, True])
def test_a_layer_on_too_few_rows_to_fill_a_vector(columns, units_together):
    weight, x, bias = torch.randn(2, 7, 37), torch.randn(2, 7, columns), torch.randn(2, 1, 37)
    out = torch.empty(2, columns, 37).mT if units_together else torch.empty(2, 37, columns)
    assert product(out, weight.mT, x, with_bias, bias.mT) is out
    torch.testing.assert_close(out, weight.mT @ x + bias.mT)


def test_shapes_that_do_not_fit_are_refused_before_any_memory_is_touched():
    with pytest.raises(ValueError, match="make no product"):
        row_products(torch.empty(1, 2, 3), torch.ones(1, 2, 5), torch.ones(1, 3, 6))
