"""The race to cover the landmarks in spread, judged alike in every simulator.

A policy's gap is the mean distance from each landmark to its nearest agent as a noiseless
episode ends. The race is won once that is under a fixed share of a random policy's gap.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.timing import Work

SHARE = 1 / 3
EPISODES = 256
CHECK_EVERY = 12_800  # steps


def gap(agents: NDArray[Any], landmarks: NDArray[Any]) -> float:
    """From positions, each [episode, body, 2]."""
    distances = np.linalg.norm(landmarks[:, :, None] - agents[:, None], axis=-1)
    return float(distances.min(-1).mean())


def time_to_cover(train: Work, judge: Callable[[], float], random_gap: float, cap: float) -> float:
    """Seconds spent in `train` until the gap from `judge` is small enough, or else `cap`."""
    spent = 0.0
    while True:
        start = time.perf_counter()
        train()
        spent += time.perf_counter() - start
        if judge() < SHARE * random_gap or spent >= cap:
            return min(spent, cap)
