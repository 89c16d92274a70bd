"""A list of launches as one call into compiled code, on one thread or on a `team`."""

import ctypes
from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from marl.core.sharing import JOB, WORD, address_of_share
from marl.core.team import ALONE, current_board
from marl.networks.kernels.compiler import compiled
from marl.networks.kernels.language import Pointer, Value, constant, emit, loop, when
from marl.networks.kernels.launch import KERNEL, Plan

# A launch is four words: its kernel, its arguments, its pieces, and whether they are shared out.
LAUNCH = 4
SHARE = ir.FunctionType(ir.VoidType(), [WORD] * 5)


class Program:
    def __init__(self, launches: Sequence[tuple[Plan, bytes]]) -> None:
        self.arguments = [np.frombuffer(words, np.int64) for _, words in launches]
        table = [0, len(launches)]  # the first word is the address of `share`
        for (plan, _), words in zip(launches, self.arguments, strict=True):
            table += [plan.address, words.ctypes.data, plan.pieces, plan.shared]
        self.table = (ctypes.c_int64 * len(table))(*table)
        self.shared = any(plan.shared for plan, _ in launches)
        self.run = KERNEL(compiled(_run))

    def __call__(self) -> None:
        board, threads = current_board() if self.shared else ALONE
        if threads > 1:
            self.table[0] = address_of_share()
        self.run(self.table, board, threads)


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
