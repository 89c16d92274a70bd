import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from marl.algorithms.runner import plain
from marl.core import sharing
from marl.core.device import CPU, seeded_torch
from marl.core.sharing import shared
from marl.core.team import current, team

load = sharing._load


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr("marl.core.team.usable_cores", lambda: 8)


@shared
def add_rows(index, rows, factor, sums):
    sums[index] += factor * rows[index].sum()


@shared
def halve_together(index, numbers, begun):
    """Of two pieces, each waits a while for the other to begin."""
    begun[index] = 1
    for _ in range(10**8):
        if load(np.int64(begun.ctypes.data) + 8 * (1 - index)):
            numbers[index] /= 2
            return


def halved_on_two_threads(number):
    for _ in range(1000):  # a helper may be asleep, or have no core
        halve_together(2, numbers := np.full(2, number), np.zeros(2, np.int64))
        if np.float64(number).view(np.int64) not in numbers.view(np.int64):
            return numbers
    raise AssertionError("No helper took its share.")


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 3, 101])
def test_each_piece_is_done_once(threads, count):
    rows, sums = np.arange(count * 8.0).reshape(count, 8)[:, ::2], np.zeros(count)
    with team(threads):
        for _ in range(20):
            add_rows(count, rows, 0.5, sums)
    np.testing.assert_equal(sums, 10 * rows.sum(1))


def test_a_helper_works_beside_the_caller_and_treats_denormal_numbers_alike():
    with team(2):
        outside = halved_on_two_threads(1e-310)
    with seeded_torch(0, 2, CPU):
        in_a_run = halved_on_two_threads(1e-310)
    assert outside.tolist() == [1e-310 / 2] * 2
    assert in_a_run.tolist() == [0, 0]


def test_helpers_end_with_their_team():
    before = set(threading.enumerate())
    with team(3):
        current.team.board()
        with team(3):
            current.team.board()
        helpers = set(threading.enumerate()) - before
    for helper in helpers:
        helper.join(60)
    assert [helper.is_alive() for helper in helpers] == [False, False]


def test_auto_follows_the_free_cores_but_plain_torch_gets_one(monkeypatch):
    counts = iter([3, 1, 50])
    free = SimpleNamespace(since=-np.inf, count=lambda: next(counts))
    monkeypatch.setattr("marl.core.team.FreeCores", lambda: free)
    with seeded_torch(0, "auto", CPU):
        assert [current.team.board()[1] for _ in range(3)] == [3, 1, 8]
        assert plain(torch.get_num_threads)() == 1
    with seeded_torch(0, 2, CPU):
        assert plain(torch.get_num_threads)() == 2
