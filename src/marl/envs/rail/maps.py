"""Which maps there are: the random ones, and the benchmark's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LARGEST_SIDE = 50
# Flatland's seeds fall in separate ranges, so no map serves two purposes.
BENCHMARK_SEEDS = 10_000
TRAINING_SEEDS = 2**32
FRESH_SEEDS = 2**33


class Layout(NamedTuple):
    """All that decides a map's track."""

    side: int
    cities: int
    rail_pairs: int  # in a city
    seed: int


def benchmark_layout(index: int) -> Layout:
    series, size = index // 5, 1 + index % 5
    pairs = 2 if size == 1 else 2 + series % 2
    return Layout(20 + 5 * size, 2 + size // 2 + series % 3, pairs, BENCHMARK_SEEDS + index)


def random_layout(generator: np.random.Generator, tracks: int | None) -> Layout:
    """A new layout, or else one of the first `tracks` that are kept for training."""
    first, count = (TRAINING_SEEDS, tracks) if tracks else (FRESH_SEEDS, 2**62)
    seed = first + int(generator.integers(count))
    own = np.random.default_rng(seed)
    size = int(own.integers(6))
    side = 20 + 5 * size
    cities = 2 + size // 2 + int(own.integers(3))
    rails = 3 + int(own.integers(size + 1))
    # With more pairs, two cities would not fit.
    return Layout(side, cities, min((rails + 1) // 2, (side - 14) // 4), seed)


def nearest_first(distances: Sequence[float]) -> list[int]:
    """Sort up to eight cities' indices, with a bitonic network.

    Flatland leaves ties to `np.argsort`, whose answer depends on the processor. The benchmark's
    checksum is that of NumPy 1.26 with AVX-512, which breaks them as this network does.
    """
    keys = [*distances, *[math.inf] * (8 - len(distances))]
    order = list(range(len(keys)))
    for stride in (1, 3, 1, 7, 2, 1):
        for low in range(len(keys)):
            if low < (high := low ^ stride) and keys[order[low]] > keys[order[high]]:
                order[low], order[high] = order[high], order[low]
    return order[: len(distances)]
