"""How much of the machine this process may use, which in a container or a job is not all of it."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that `taskset` or a scheduler left to it, within any CPU quota, rounded up."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return math.ceil(min(cores, *map(_quota, control_groups("cpu")), math.inf))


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
