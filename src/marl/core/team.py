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
ARGUMENT_BYTES = 2048
MOST_UNASKED = 8  # a kernel is seldom large enough for more threads
LOOK_EVERY = 0.2  # seconds. The system counts idle time in hundredths.
DENORMAL = 5e-324
ALONE = 0, 1


class Team:
    """Between bursts of work its helpers sleep."""

    def __init__(self, threads: int) -> None:
        self.asked, self.flushes = threads, _flushes()
        self.most = MOST_UNASKED if threads == AUTO else threads
        if self.most > 1:
            compiles = os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"
            self.most = min(self.most, usable_cores()) if compiles else 1
        self.free = FreeCores() if threads == AUTO and self.most > 1 else None
        self.memory = ctypes.create_string_buffer(ARGUMENT_BYTES + SLOT_BYTES * (self.most + 1))
        self.address = ctypes.addressof(self.memory) + ARGUMENT_BYTES
        self.address += -self.address % SLOT_BYTES
        self.size = ctypes.c_int64.from_address(self.address)  # 0 once it is dismissed
        self.size.value = 1 if self.free else self.most
        self.wanted: list[threading.Event] = []  # for each helper

    @property
    def fixed_size(self) -> int:
        """For work whose bits depend on the number of threads: one, unless more were asked for."""
        return 1 if self.free else self.most

    def count(self) -> int:
        if self.free and time.monotonic() - self.free.since > LOOK_EVERY:
            self.size.value = min(self.free.count(), self.most)
        return self.size.value

    def board(self) -> tuple[int, int]:
        """The address of the board and the number of threads, which are woken for work."""
        if (size := self.count()) == 1 or _flushes() != self.flushes:
            return ALONE
        while len(self.wanted) < size - 1:
            self._hire()
        for wanted in self.wanted[: size - 1]:
            if not wanted.is_set():
                wanted.set()
        return self.address, size

    def dismiss(self) -> None:
        self.size.value = 0
        for wanted in self.wanted:
            wanted.set()

    def _hire(self) -> None:
        from marl.core.sharing import serve  # late, as Numba is slow to start

        def help_out(helper: int, wanted: threading.Event) -> None:
            if _flushes() != self.flushes:  # as on Windows, where a thread does not inherit it
                sys.modules["torch"].set_flush_denormal(self.flushes)
            while self.size.value and wanted.wait():
                serve(self.address, helper)
                wanted.clear()

        serve(self.address, self.most)  # which only compiles it
        self.wanted.append(wanted := threading.Event())
        threading.Thread(target=help_out, args=(len(self.wanted), wanted), daemon=True).start()


@contextmanager
def team(threads: int) -> Iterator[None]:
    """Within this, this thread's work is shared among so many, or with AUTO the free cores."""
    usual = current.team
    if usual.asked == threads:  # as for an evaluation in training
        yield
        return
    current.team = own = Team(threads)
    try:
        yield
    finally:
        current.team = usual
        own.dismiss()


def _flushes() -> bool:
    """Whether this thread takes denormal numbers for 0. Helpers must agree, or the bits differ."""
    return DENORMAL * 2 == 0


class _Current(threading.local):
    def __init__(self) -> None:
        self.team = Team(1)


current = _Current()
