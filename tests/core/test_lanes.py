import numba
import numpy as np
import pytest

from marl.core import lanes
from marl.core.lanes import column, pack


def arithmetic(table, listed):
    count, summed = 0, 0.0
    for at in range(len(table)):
        filters = pack(table, at)
        first, second = filters[0], filters[1]
        filters[2] = lanes.where(first > second, -first / second, 2 - lanes.sqrt(first * first))
        filters[2] *= lanes.at_least(first, 0.5) + lanes.at_most(0.25, second)
        count = lanes.enlist(listed, count, (first > 0) & (second <= 0), at * table.shape[2])
        summed += lanes.total(first) + lanes.largest(second)
    lanes.copy_column(table, 1, 17)
    column(table, 18)[2] = 7
    return count, summed


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_packs_compute_what_numpy_does(dtype):
    table, listed = lanes.tables((), 3, 29, dtype), np.zeros(32, int)
    assert table.ctypes.data % 64 == 0
    table[:] = np.random.default_rng(0).normal(size=table.shape)
    first, second = table[:, 0].copy(), table[:, 1].copy()
    count, summed = numba.njit(arithmetic)(table, listed)

    expected = np.where(first > second, -first / second, 2 - np.sqrt(first * first))
    expected = (expected * (np.maximum(first, 0.5) + np.minimum(0.25, second))).ravel()
    expected[17], expected[18] = expected[1], 7
    np.testing.assert_array_equal(table[:, 2].ravel(), expected)
    assert listed[:count].tolist() == np.flatnonzero((first > 0) & (second <= 0)).tolist()
    assert summed == pytest.approx(first.sum() + second.max(axis=1).sum(), rel=1e-5)


def test_decay_is_the_exponential():
    exponents = np.linspace(0, 40, 50)
    np.testing.assert_allclose([lanes.decay(x) for x in exponents], np.exp(-exponents), rtol=1e-11)
    assert 0 < lanes.decay(np.inf) < 1e-100
