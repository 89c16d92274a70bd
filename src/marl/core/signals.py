"""Stopping on request: at the next safe point or, if that is slow to come, wherever it may."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

GRACE_SECONDS = 0.5  # for the work to reach a safe point by itself
ECHO_SECONDS = 0.2  # a launcher may pass on the Ctrl-C that the terminal has already delivered
STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Abandoned(BaseException):
    """Raised in work that a signal gives up on. No `except Exception` in users' code catches it."""


@dataclass
class _Request(threading.local):
    """Only the main thread takes signals, so in any other this stays empty."""

    signals: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    interruptible_since: float = math.inf


_request = _Request()
ever_noted: set[int] = set()  # in this process, for other threads to see


@contextmanager
def caught_signals() -> Iterator[list[int]]:
    """Note the signals that ask for a stop. A second Ctrl-C raises KeyboardInterrupt at once."""
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return
    over = threading.Event()
    reminder = threading.Thread(target=_remind, args=(caught, over), daemon=True)
    numbers = [getattr(signal, name) for name in STOPPING if hasattr(signal, name)]
    # Under `nohup`, a dropped terminal is to change nothing.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    _request.signals, _request.times = caught, []
    usual = {number: signal.signal(number, _note) for number in numbers}
    reminder.start()
    try:
        yield caught
    finally:
        over.set()
        reminder.join()
        for number, handler in usual.items():
            signal.signal(number, handler or signal.SIG_DFL)
        _request.signals, _request.times = [], []


def check_signals() -> None:
    """Raise Abandoned if a stop is overdue. Long work calls it wherever it could go on from."""
    if _request.times and time.monotonic() - _request.times[0] >= GRACE_SECONDS:
        raise Abandoned


class interruptible:  # noqa: N801
    """Work that is abandoned if it outlasts the grace, even in a sleep or an endless loop."""

    def __enter__(self) -> None:
        _request.interruptible_since = time.monotonic()

    def __exit__(self, *_: object) -> None:
        _request.interruptible_since = math.inf


def _note(number: int, _frame: object) -> None:
    now, signals, times = time.monotonic(), _request.signals, _request.times
    if number not in signals:
        times.append(now)  # first, as another signal's handler may run between the two
        signals.append(number)
        ever_noted.add(number)
    elif number == signal.SIGINT and now - times[signals.index(number)] > ECHO_SECONDS:
        raise KeyboardInterrupt
    if now - max(times[0], _request.interruptible_since) >= GRACE_SECONDS:
        _request.interruptible_since = math.inf  # so that cleaning up is not cut short in its turn
        raise Abandoned


def _remind(caught: list[int], over: threading.Event) -> None:
    """Once a stop has been asked for, keep waking the main thread with a signal."""
    while not over.wait(GRACE_SECONDS / 2):
        if caught and hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        elif caught:  # Windows
            signal.raise_signal(signal.SIGTERM)
