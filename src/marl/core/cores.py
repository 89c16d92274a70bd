"""How much of the machine this process may use, which in a container or a job is not all of it."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
NEARLY = 0.3  # a core is free if other processes use less of it than this


def usable_cores() -> int:
    """The cores that `taskset` or a scheduler left to it, within any CPU quota, rounded up."""
    return math.ceil(min(len(_allowed()), *map(_quota, control_groups("cpu")), math.inf))


class FreeCores:
    """The usable cores that other processes leave alone: those idle, and this process's own."""

    def __init__(self) -> None:
        import psutil  # late, as the Pilot's light install has none

        self.cpu_times = psutil.cpu_times
        self.allowed = _allowed()
        # A thread that waits for work would slow another on the same physical core.
        self.physical = psutil.cpu_count(logical=False) or len(self.allowed)
        self.quotas = {x: _quota(x) for x in control_groups("cpu") if _quota(x) < math.inf}
        self.since, self.spare = self._read()

    def count(self) -> int:
        """On average since the last count. It is at least 1."""
        since, spare = self.since, self.spare
        self.since, self.spare = self._read()
        free = min(now - then for now, then in zip(self.spare, spare, strict=True))
        return max(min(int(free / (self.since - since) + NEARLY), self.physical), 1)

    def _read(self) -> tuple[float, list[float]]:
        """The time, and a running count of the seconds left to this process under each limit."""
        now, own, idle = time.monotonic(), time.process_time(), 0.0
        with suppress(OSError):  # a sandbox may hide it
            times = enumerate(self.cpu_times(percpu=True))
            idle = sum(x.idle for core, x in times if core in self.allowed)
        unused = [quota * now - _used(group) for group, quota in self.quotas.items()]
        return now, [own + x for x in (idle, *unused)]


def _allowed() -> set[int]:
    has_affinity = hasattr(os, "sched_getaffinity")
    return os.sched_getaffinity(0) if has_affinity else set(range(os.cpu_count() or 1))


def control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's Linux cgroups, v1 or v2, and of their parents.

    A limit in any of them holds. Some may not exist: a container sees its own group as the root.
    """
    with suppress(OSError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root, group = CGROUPS / (controllers and controller), Path(name.lstrip("/"))
                yield from (root / path for path in (group, *group.parents))


def _quota(group: Path) -> float:
    """In cores. With no quota, v2 says `max` and v1 says -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((group / x).read_text() for x in names).split())
            return quota / period if quota > 0 else math.inf
    return math.inf


def _used(group: Path) -> float:
    """The CPU seconds of all its processes. If that is not told, this process's own."""
    with suppress(OSError, ValueError):
        words = (group / "cpu.stat").read_text().split()
        return int(words[words.index("usage_usec") + 1]) / 1e6
    with suppress(OSError, ValueError):
        return int((group / "cpuacct.usage").read_text()) / 1e9
    return time.process_time()
