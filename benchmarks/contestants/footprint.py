"""This project's memory. Each resident size comes from a child process of its own."""

import ctypes
import gc
import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from types import FunctionType, ModuleType

import numpy as np
import psutil
import torch

from benchmarks.contestants.ours import train_once, warmed_up
from benchmarks.timing import Trial

TINY = ["env.worlds=10", "replay.capacity=100", "train.warmup=100", "train.steps=100"]


def growth(config: str, overrides: list[str]) -> Trial:
    """Megabytes that a trainer adds to the process by the end of its warm-up."""
    return _forked(_growth, config, overrides)


def peak(config: str, overrides: list[str]) -> Trial:
    """The most megabytes that the process holds during a whole run."""
    return _forked(_peak, config, overrides)


def transition(config: str, overrides: list[str]) -> Trial:
    """Bytes that the learner allocates for each further transition that replay can hold."""

    def allocated(rows: int) -> int:
        keys = [*overrides, *TINY, f"replay.capacity={rows}", "train.warmup=0"]
        return _array_bytes(warmed_up(config, keys).learner)

    return lambda _: (allocated(200_000) - allocated(100_000)) / 100_000


def _forked(measure: Callable[[str, list[str]], float], config: str, overrides: list[str]) -> Trial:
    train_once(config, [*overrides, *TINY])  # so that no child has to load code

    def trial(_: float) -> float:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            return child.submit(measure, config, overrides).result() / 1e6

    return trial


def _growth(config: str, overrides: list[str]) -> float:
    warmed_up(config, [*overrides, *TINY])  # a child maps its libraries' pages in afresh
    before = _resident()
    _alive = warmed_up(config, overrides)
    return _resident() - before


def _resident() -> float:
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # growth could otherwise hide in memory that was freed earlier
    return float(psutil.Process().memory_info().rss)


def _peak(config: str, overrides: list[str]) -> float:
    train_once(config, overrides)
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _array_bytes(root: object) -> int:
    """Of every tensor and array that can be reached from an object, with shared memory once."""
    blocks: dict[int, int] = {}  # by address
    seen, pending = set(), [root]
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        if isinstance(item, torch.Tensor):
            blocks[item.untyped_storage().data_ptr()] = item.untyped_storage().nbytes()
        elif not isinstance(item, np.ndarray):
            pending += gc.get_referents(item)
        elif item.base is None:
            blocks[item.ctypes.data] = item.nbytes
        else:
            pending.append(item.base)
    return sum(blocks.values())
