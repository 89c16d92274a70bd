"""Places on the plane. A place is any record with the fields `x` and `y`."""

import math
from typing import Any

import numpy as np

from marl.core.kernel import kernel
from marl.core.spaces import Array


@kernel
def distance(a: Any, b: Any) -> float:
    return math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2)


@kernel
def planar_range(slant: float, depth: float) -> float:
    """The distance across the surface. Noise can make a slant range shorter than the depth."""
    return math.sqrt(abs(slant**2 - depth**2))


def points(records: Array) -> Array:
    """A copy of some records' places, [..., 2]."""
    return np.stack([records["x"], records["y"]], axis=-1)
