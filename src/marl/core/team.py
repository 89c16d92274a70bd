"""The helper threads that the learner's kernels and the worlds share. `sharing` gives them work."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from marl.core.cores import FreeCores, usable_cores
from marl.core.schema import AUTO

SLOT_BYTES = 128  # each thread's part of the board, so that no two share a cache line
MOST_UNASKED = 8  # a kernel is seldom large enough for more threads
LOOK_EVERY = 0.2  # seconds. The system counts idle time in hundredths.
DENORMAL = 5e-324
ALONE = 0, 1


class _Team:
    """Between bursts of work its helpers sleep."""

    def __init__(self, threads: int) -> None:
        self.asked, self.flushes, self.over = threads, _flushes(), False
        self.most = min(MOST_UNASKED if threads == AUTO else threads, usable_cores())
        if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            self.most = 1
        self.free = FreeCores() if threads == AUTO and self.most > 1 else None
        self.memory = ctypes.create_string_buffer(SLOT_BYTES * (self.most + 1))
        self.address = -(-ctypes.addressof(self.memory) // SLOT_BYTES) * SLOT_BYTES
        self.size = 1 if self.free else self.most
        self.wanted: list[threading.Event] = []  # for each helper

    def board(self) -> tuple[int, int]:
        if self.free and time.monotonic() - self.free.since > LOOK_EVERY:
            self.size = min(self.free.count(), self.most)
        if self.size == 1 or _flushes() != self.flushes:
            return ALONE
        while len(self.wanted) < self.size - 1:
            self._hire()
        for wanted in self.wanted[: self.size - 1]:
            if not wanted.is_set():
                wanted.set()
        return self.address, self.size

    def dismiss(self) -> None:
        self.over = True
        for wanted in self.wanted:
            wanted.set()

    def _hire(self) -> None:
        from marl.core.sharing import serve  # late, as Numba is slow to start

        def help_out(wanted: threading.Event, slot: int) -> None:
            if _flushes() != self.flushes:  # as on Windows, where a thread does not inherit it
                sys.modules["torch"].set_flush_denormal(self.flushes)
            while not self.over and wanted.wait():
                serve(slot)
                wanted.clear()

        serve.compile("void(int64)")
        self.wanted.append(wanted := threading.Event())
        slot = self.address + SLOT_BYTES * len(self.wanted)
        threading.Thread(target=help_out, args=(wanted, slot), daemon=True).start()


class _Current(threading.local):
    team: _Team | None = None


_current = _Current()


@contextmanager
def team(threads: int) -> Iterator[None]:
    """Within this, this thread's work is shared among so many, or with AUTO the free cores."""
    usual = _current.team
    if usual and usual.asked == threads:  # as for an evaluation in training
        yield
        return
    _current.team = own = _Team(threads)
    try:
        yield
    finally:
        _current.team = usual
        own.dismiss()


def current_board() -> tuple[int, int]:
    """The address of the board and the number of threads, which are woken for work."""
    return _current.team.board() if _current.team else ALONE


def fixed_threads() -> int:
    """For work whose bits depend on the number of threads: one, unless more were asked for."""
    own = _current.team
    return own.most if own and own.asked != AUTO else 1


def _flushes() -> bool:
    """Whether this thread takes denormal numbers for 0. Helpers must agree, or the bits differ."""
    return DENORMAL * 2 == 0
