"""Small sums on the plane. Angles are counter-clockwise from +x."""

import math

from marl.envs.kernel import kernel
from marl.envs.tracking.records import Record


@kernel
def distance(a: Record, b: Record) -> float:
    return math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2)


@kernel
def planar_range(slant: float, depth: float) -> float:
    """The distance across the surface. Noise can make a slant range shorter than the depth."""
    return math.sqrt(abs(slant**2 - depth**2))
