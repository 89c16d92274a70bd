"""A list of launches as one call into compiled code, on one thread or on several.

The caller offers each helper thread its share of a launch, does its own, and then takes back any
share that has not been begun. So a helper that has lost its core to another process holds it up
only if that happens in the middle of a share.
"""

import ctypes
import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from llvmlite import ir

from marl.core.device import kernel_threads
from marl.networks.kernels.compiler import compiled
from marl.networks.kernels.language import (
    Pointer,
    Value,
    Variable,
    constant,
    emit,
    loop,
    repeat,
    when,
    where,
)
from marl.networks.kernels.launch import KERNEL, Plan

# A launch is four words: its kernel, its arguments, its pieces, and whether they are shared out.
LAUNCH = 4
# The board has a slot for each thread, a cache line from the next: a state, and the launch offered.
SLOT = 16
IDLE, OFFERED, TAKEN = range(3)
PATIENCE = 5_000_000  # looks at its slot, a few milliseconds, before a helper goes to sleep


class Program:
    def __init__(self, launches: Sequence[tuple[Plan, bytes]]) -> None:
        self.arguments = [np.frombuffer(words, np.int64) for _, words in launches]
        table = [0, len(launches)]  # the first word is the board's address
        for (plan, _), words in zip(launches, self.arguments, strict=True):
            table += [plan.address, words.ctypes.data, plan.pieces, plan.shared]
        self.table = (ctypes.c_int64 * len(table))(*table)
        self.shared = any(plan.shared for plan, _ in launches)
        self.run = KERNEL(compiled(_run))

    def __call__(self) -> None:
        if self.shared and (threads := kernel_threads()) > 1:
            team = _team(threading.get_ident(), threads)
            self.table[0] = team.wake()
            self.run(self.table, 0, threads)
        else:
            self.run(self.table, 0, 1)


class _Team:
    """Helper threads. Between bursts of work they sleep."""

    def __init__(self, threads: int) -> None:
        self.board = (ctypes.c_int64 * (SLOT * threads))()
        self.help = KERNEL(compiled(_help))
        self.wanted = [threading.Event() for _ in range(1, threads)]
        for index, wanted in enumerate(self.wanted, 1):
            threading.Thread(target=self._serve, args=(index, wanted), daemon=True).start()

    def wake(self) -> int:
        for wanted in self.wanted:
            if not wanted.is_set():
                wanted.set()
        return ctypes.addressof(self.board)

    def _serve(self, index: int, wanted: threading.Event) -> None:
        torch.set_flush_denormal(True)  # as the training thread does, or the bits would differ
        while wanted.wait():
            self.help(self.board, index, len(self.wanted) + 1)
            wanted.clear()


@cache
def _team(caller: int, threads: int) -> _Team:
    return _Team(threads)


def _run(table: Pointer, _: Value, threads: Value) -> None:
    board = Pointer.at(table[0], torch.int64)
    for index in loop(0, table[1]):
        launch = table + (2 + LAUNCH * index)
        shares = where(launch[3].ne(0), threads, 1)
        for helper in loop(1, shares):
            (board + (SLOT * helper + 1)).store(launch.address())
            _publish(board + SLOT * helper, OFFERED)
        _do_share(launch, constant(0), shares)
        for helper in loop(1, shares):
            with when(_claim(board + SLOT * helper, IDLE)):
                _do_share(launch, helper, shares)
        for helper in loop(1, shares):
            with repeat() as go_on_if:
                go_on_if(_state(board + SLOT * helper).ne(IDLE))


def _help(board: Pointer, helper: Value, threads: Value) -> None:
    slot, waited = board + SLOT * helper, Variable(constant(0))
    with repeat() as go_on_if:
        go_on_if(waited.get() < PATIENCE)
        waited.set(waited.get() + 1)
        with when(_state(slot).eq(OFFERED)), when(_claim(slot, TAKEN)):
            _do_share(Pointer.at(slot[1], torch.int64), helper, threads)
            _publish(slot, IDLE)
            waited.set(constant(0))


def _do_share(launch: Pointer, share: Value, shares: Value) -> None:
    kernel = emit().inttoptr(launch[0].code, emit().function.ftype.as_pointer())
    start, stop = (launch[2] * edge // shares for edge in (share, share + 1))
    emit().call(kernel, [Pointer.at(launch[1], torch.int64).code, start.code, stop.code])


def _state(slot: Pointer) -> Value:
    return Value(emit().load_atomic(slot.typed(), "acquire", 8))


def _publish(slot: Pointer, state: int) -> None:
    emit().store_atomic(constant(state).code, slot.typed(), "release", 8)


def _claim(slot: Pointer, state: int) -> Value:
    """Change an offered slot's state, and tell whether this thread was the one to do it."""
    states = (ir.Constant(ir.IntType(64), x) for x in (OFFERED, state))
    return Value(
        emit().extract_value(emit().cmpxchg(slot.typed(), *states, "acq_rel", "acquire"), 1)
    )
