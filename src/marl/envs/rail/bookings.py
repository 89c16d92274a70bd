"""Where trains have said that they will be, step by step, and whether a way would meet them.

A way is an array of pose numbers, `4 × cell + heading`. Its first entry is where the train is now,
or OFF_MAP, and each later one is a step on. A table of bookings counts trains, [step, pose].
"""

import numpy as np

from marl.core.kernel import kernel
from marl.core.spaces import Array

OFF_MAP = -1
NEVER = 10_000  # steps


@kernel
def book(table: Array, way: Array, wait: int, trains: int) -> None:
    """Add trains that stand for `wait` steps and then run the way. −1 takes one out again."""
    for step in range(1, min(wait + len(way), len(table))):
        pose = way[max(step - wait, 0)]
        if pose != OFF_MAP:
            table[step, pose] += trains


@kernel
def meeting(table: Array, way: Array, wait: int) -> int:
    """The first step at which such a train would share a cell or swap places, or NEVER.

    It errs towards caution in one case. A train that enters the map in the cell just left, facing
    the other way, is booked like one that has swapped places.
    """
    for step in range(1, min(wait + len(way), len(table))):
        before, pose = way[max(step - wait - 1, 0)], way[max(step - wait, 0)]
        if pose == OFF_MAP:
            continue
        cell = pose - pose % 4
        for heading in range(4):
            if table[step, cell + heading]:
                return step
        moved = before != OFF_MAP and before != pose
        if moved and table[step, before - before % 4 + (pose + 2) % 4]:
            return step
    return NEVER


@kernel
def least_wait(table: Array, way: Array, least: int, most: int) -> int:
    """The shortest wait, between two limits, after which the way is clear; or NEVER."""
    for wait in range(least, most + 1):
        if meeting(table, way, wait) == NEVER:
            return wait
    return NEVER


@kernel
def crowding(load: Array, way: Array) -> tuple[float, float]:
    """The mean of a load, [pose], along a way: in its own direction, and against it."""
    along = against = 0.0
    for step in range(1, len(way)):
        before, pose = way[step - 1], way[step]
        along += load[pose]
        if before != OFF_MAP:
            against += load[before - before % 4 + (pose + 2) % 4]
    return along / (len(way) - 1), against / (len(way) - 1)


def load_of(ways: list[Array], poses: int) -> Array:
    """How many of the ways use each pose, at whatever time."""
    return np.bincount(np.concatenate([np.zeros(0, int), *(x[1:] for x in ways)]), minlength=poses)
