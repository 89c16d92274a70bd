"""What a particle world is made of: kinds of body, and the record that holds each one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from marl.core.spaces import Array

BODY = np.dtype(
    [
        ("x", np.float64),
        ("y", np.float64),
        ("vx", np.float64),
        ("vy", np.float64),
        ("fx", np.float64),  # the force of this step
        ("fy", np.float64),
        ("reward", np.float64),
        ("radius", np.float64),
        ("max_speed", np.float64),
        ("spawn", np.float64),
        ("index", np.int32),  # agents come first, then landmarks
        ("goals", np.int32),
        ("goal", np.int32),
        ("seen", np.int32),  # how many numbers its observation has so far
        ("solid", np.int32),
        ("moves", np.int32),
    ]
)
Body: TypeAlias = Any  # one BODY record, whose fields a kernel reads as attributes


@dataclass(frozen=True)
class Landmarks:
    """Like discs that stay where they are put."""

    count: int = 1
    radius: float = 0.05
    solid: bool = False  # solid bodies push each other apart
    spawn: float = 1.0  # an episode starts within this of the centre, on each axis
    colour: str = "#555555"


@dataclass(frozen=True)
class Agents:
    """A group, whose agents are called `name_0`, `name_1` and so on."""

    name: str
    count: int = 1
    radius: float = 0.05
    solid: bool = False
    spawn: float = 1.0
    colour: str = "#5b7fd9"
    moves: bool = True
    accel: float = 5.0  # the force of a push of 1
    max_speed: float = math.inf
    symbols: int = 0  # how many it can say
    goals: int = 0  # each episode draws its `goal` from this many landmarks
    action_range: tuple[float, float] = (0.0, 1.0)


def build(kinds: Sequence[Agents | Landmarks], worlds: int, first_index: int) -> Array:
    """BODY records [world, body], holding what the kinds say of them."""
    each = [kind for kind in kinds for _ in range(kind.count)]
    bodies = np.zeros((worlds, len(each)), BODY)
    bodies["index"] = first_index + np.arange(len(each))
    for field in ("radius", "solid", "spawn", "moves", "max_speed", "goals"):
        bodies[field] = [getattr(kind, field, 0) for kind in each]
    return bodies
