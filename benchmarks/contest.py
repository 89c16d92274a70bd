"""Taking turns, so that a change in the machine's speed falls on every entry alike."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from benchmarks.peers import python_of
from benchmarks.worker import Worker


@dataclass(frozen=True, eq=False)
class Entry:
    """One figure to measure."""

    label: str
    unit: str
    case: str  # `module.function` in `contestants`
    arguments: dict[str, Any] = field(default_factory=dict)
    peer: str | None = None  # the peer that must be installed for it
    cap: float | None = None  # a trial that gives this much has given up
    checkout: str | None = None  # another version of this project, to run it in
    at_most: float | None = None  # a goal, for a figure that is a ratio itself
    pacer: "Entry | None" = None  # an earlier entry, of whose figure `cap` is a multiple

    def cap_in(self, turns: "Turns", index: int) -> float | None:
        """Its cap in the round of that index."""
        return self.cap * turns[self.pacer][index] if self.cap and self.pacer else self.cap


Turns: TypeAlias = dict[Entry, list[float]]  # each entry's figure in each round


@dataclass(frozen=True)
class Ratio:
    """One entry over another, or over whichever of several has the highest median."""

    label: str
    top: Entry
    bottom: list[Entry]
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True)
class Section:
    title: str
    entries: list[Entry]
    ratios: list[Ratio] = field(default_factory=list)
    rounds: int | None = None  # if the usual number would be wasted on it


def confine() -> int | None:
    """Give every later process one thread and one shared core, which is returned if it is fixed."""
    for library in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ |= {"WANDB_MODE": "disabled", "HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a warm start needs its bytecode
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if not hasattr(os, "sched_setaffinity"):
        return None
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})  # XLA heeds none of the variables above
    return core


class Contest(ExitStack):
    """It starts each worker when it is first needed, and stops them all on exit."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds
        self.workers: dict[tuple[str, str | None], Worker] = {}

    def measure(self, entries: list[Entry], rounds: int) -> Turns:
        """A turn of an entry with a cap may last that long."""
        turns: Turns = {entry: [] for entry in entries}
        for index, entry in product(range(rounds), entries):
            turns[entry].append(self._turn(entry, entry.cap_in(turns, index) or self.seconds))
        for worker in self.workers.values():
            worker.forget()
        return turns

    def _turn(self, entry: Entry, seconds: float) -> float:
        contestant, case = entry.case.split(".")
        if (key := (contestant, entry.checkout)) not in self.workers:
            self.workers[key] = Worker(python_of(contestant), contestant, entry.checkout)
            self.callback(self.workers[key].close)
        return self.workers[key].turn(case, entry.arguments, seconds)
