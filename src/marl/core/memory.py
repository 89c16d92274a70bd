"""Refusing an allocation that cannot fit, before the system starts to swap or kills the run."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from marl.core.cores import control_groups
from marl.core.errors import RunError, UserError


def collect_seldom() -> None:
    """For a process of our own. Loading torch and Numba makes a million objects that never die.

    Python would search them for garbage again and again, and once more as it exits.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def require_memory(needed: int, what: str) -> None:
    """`what` names the setting and its value. Sizes are in bytes."""
    if needed > memory_limit():
        raise UserError(f"{shortfall(needed, what, memory_limit())}.")


def shortfall(needed: int, what: str, available: int) -> str:
    return f"{what} need {needed / 2**30:,.1f} GiB, and there are {available / 2**30:,.1f} GiB"


@cache
def memory_limit() -> int:
    """The least of the machine's memory, a container's or a job's share, and `ulimit`'s."""
    import psutil  # late, as every command imports this module

    limits, process = [psutil.virtual_memory().total, *_cgroup_limits()], psutil.Process()
    if hasattr(process, "rlimit"):  # Linux and FreeBSD
        limits += [process.rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits() -> Iterator[int]:
    for group in control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):  # in v2, and in v1
            with suppress(OSError, ValueError):  # the latter if it says `max`
                yield int((group / name).read_text())


@contextmanager
def explaining_exhaustion() -> Iterator[None]:
    """A failed allocation, in NumPy or in torch on any device, becomes a message."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        phrases = ("can't allocate memory", "not enough memory", "out of memory", "bad_alloc")
        if not isinstance(error, MemoryError) and not any(x in str(error) for x in phrases):
            raise
        advice = "Lower replay.capacity, env.worlds, algorithm.batch_size or algorithm.hidden."
        lines = [f"Out of memory. {advice}", *getattr(error, "__notes__", ())]
        raise RunError("\n".join(lines)) from error
