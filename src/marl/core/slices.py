"""Arrays that are moved a slice at a time, as the host may have no room for a whole copy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from marl.core.spaces import Array

SLICE_BYTES = 1 << 24


@dataclass(frozen=True)
class DistantArray:
    """It lies in a file or on a GPU. A slice of its rows comes as an ordinary array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fetch: Callable[[int, int], Array]  # from a start and a stop

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        return self.fetch(*rows.indices(len(self))[:2])


def row_slices(rows: int, row_bytes: int) -> Iterator[slice]:
    stride = max(1, SLICE_BYTES // max(1, row_bytes))
    return (slice(start, min(start + stride, rows)) for start in range(0, rows, stride))


def bytes_of(array: Array | DistantArray) -> Iterator[memoryview]:
    """Its values in C order, in pieces."""
    rows = array.reshape(1) if isinstance(array, np.ndarray) and not array.shape else array
    for part in row_slices(len(rows), array.dtype.itemsize * math.prod(array.shape[1:])):
        yield np.ascontiguousarray(rows[part]).reshape(-1).view(np.uint8).data
