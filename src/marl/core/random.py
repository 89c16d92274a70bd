"""Random numbers for kernels: SplitMix64, whose whole state is one uint64 per world.

Each function takes the array of all worlds' states and the world that draws.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.spaces import Array


@kernel
def uniform(states: Array, world: int, low: float, high: float) -> float:
    states[world] += np.uint64(0x9E3779B97F4A7C15)
    bits = states[world]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return low + (high - low) * float(bits >> np.uint64(11)) * 2.0**-53


@kernel
def integer(states: Array, world: int, count: int) -> int:
    """One of 0 to count − 1."""
    return int(uniform(states, world, 0.0, float(count)))


@kernel
def normal(states: Array, world: int) -> float:
    """A standard normal, by Box and Muller's transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(states, world, 0.0, 1.0)))
    return radius * math.cos(uniform(states, world, 0.0, math.tau))
