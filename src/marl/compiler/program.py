"""A list of launches as one call into compiled code, on one thread or on a `team`."""

import ctypes
from collections.abc import Sequence
from statistics import median
from time import perf_counter

import numpy as np
from llvmlite import ir

from marl.compiler.compiler import compiled
from marl.compiler.language import Pointer, Value, constant, emit, loop, when
from marl.compiler.launch import KERNEL, Plan
from marl.core.sharing import JOB, WORD, address_of_share
from marl.core.team import current

# A launch is four words: its kernel, its arguments, its pieces, and whether they are shared out.
LAUNCH = 4
SHARE = ir.FunctionType(ir.VoidType(), [WORD] * 5)
# Of each ROUND of calls, the first are a trial: so many on the team, and as many alone.
TRIAL, ROUND = 8, 1024
WORTHWHILE = 0.9  # the team's time over one thread's


class Program:
    """Where cores share no cache, helpers can slow short kernels. So `auto` tries both ways."""

    def __init__(self, launches: Sequence[tuple[Plan, bytes]]) -> None:
        self.arguments = [np.frombuffer(words, np.int64) for _, words in launches]
        table = [0, len(launches)]  # the first word is the address of `share`
        for (plan, _), words in zip(launches, self.arguments, strict=True):
            table += [plan.address, words.ctypes.data, plan.pieces, plan.shared]
        self.table = (ctypes.c_int64 * len(table))(*table)
        self.shared = any(plan.shared for plan, _ in launches)
        self.run = KERNEL(compiled(_run))
        self.calls, self.pays = 0, False
        self.seconds = [0.0] * (2 * TRIAL)

    def __call__(self) -> None:
        team = current.team
        if not self.shared or team.count() == 1:
            self.run(self.table, 0, 1)
            return
        call, self.calls = self.calls, (self.calls + 1) % ROUND
        tried, start = call < 2 * TRIAL, perf_counter()
        if team.fixed_size > 1 or (call < TRIAL if tried else self.pays):
            self.table[0] = address_of_share()
            self.run(self.table, *team.board())
        else:
            self.run(self.table, 0, 1)
        if tried:
            self.seconds[call] = perf_counter() - start
            self.pays = median(self.seconds[:TRIAL]) < WORTHWHILE * median(self.seconds[TRIAL:])


def _run(table: Pointer, board: Value, threads: Value) -> None:
    for index in loop(0, table[1]):
        launch = table + (2 + LAUNCH * index)
        kernel, words, pieces = launch[0], launch[1], launch[2]
        helpers = launch[3] * (threads - 1)
        with when(helpers.eq(0)):
            _call(kernel, JOB, words, constant(0), pieces)
        with when(helpers.ne(0)):
            _call(table[0], SHARE, board, threads, kernel, words, pieces)


def _call(address: Value, kind: ir.FunctionType, *words: Value) -> None:
    emit().call(emit().inttoptr(address.code, kind.as_pointer()), [word.code for word in words])
