"""Turning a piece of work into a trial."""

import time
from collections.abc import Callable
from typing import TypeAlias

# Takes one turn of about so many seconds, and gives its figure.
Trial: TypeAlias = Callable[[float], float]
Work: TypeAlias = Callable[[], object]


def duration(work: Work, finish: Work = lambda: None, warm: bool = False) -> Trial:
    """Seconds for each call. `finish` waits for whatever the calls have left under way."""
    if not warm:  # the first call compiles and allocates
        work()
        finish()

    def trial(seconds: float) -> float:
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < seconds:
            work()
            calls += 1
        finish()
        return (time.perf_counter() - start) / calls

    return trial


def milliseconds(work: Work, finish: Work = lambda: None) -> Trial:
    timed = duration(work, finish)
    return lambda seconds: 1000 * timed(seconds)


def rate(work: Work, count: float, finish: Work = lambda: None) -> Trial:
    """How many things are done in a second, if each call does `count`."""
    timed = duration(work, finish)
    return lambda seconds: count / timed(seconds)
