"""What a particle world is made of: kinds of body and walls, and the records that hold them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from marl.core.errors import UserError
from marl.core.spaces import Array

# Stored runs hold these as raw bytes, so the layout must stay.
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
WALL = np.dtype(
    [
        *((name, np.float64) for name in ("x", "y", "end_x", "end_y", "bounce")),
        ("radius", np.float64),  # half of its width
        ("index", np.int32),  # walls come after the landmarks
        ("solid", np.int32),  # always, and so a lidar can take a wall for a body
    ]
)
Wall: TypeAlias = Any
Point: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Landmarks:
    """Like discs that no policy drives."""

    count: int = 1
    radius: float = 0.05
    solid: bool = False  # solid bodies push each other apart
    spawn: float | Point = 1.0  # an episode starts within this of `centre`, on each axis
    colour: str = "#555555"
    movable: bool = False
    mass: float = 1.0
    max_speed: float = math.inf
    centre: Point = (0.0, 0.0)

    def __post_init__(self) -> None:
        _check_body(self)


@dataclass(frozen=True)
class Agents:
    """A group, whose agents are called `name_0`, `name_1` and so on."""

    name: str
    count: int = 1
    radius: float = 0.05
    solid: bool = False
    spawn: float | Point = 1.0
    colour: str = "#5b7fd9"
    moves: bool = True
    accel: float = 5.0  # the force of a push of 1
    max_speed: float = math.inf
    symbols: int = 0  # how many it can say
    goals: int = 0  # each episode draws its `goal` from this many landmarks
    action_range: tuple[float, float] = (0.0, 1.0)
    mass: float = 1.0
    centre: Point = (0.0, 0.0)
    sight: float | None = None  # how far it sees, where nothing is in the way. None: everything.
    rays: int = 0  # of its lidar

    def __post_init__(self) -> None:
        _check_body(self)
        _require(self.sight is None or self.sight > 0, self, "sight", "above 0")
        _require(isinstance(self.rays, Integral) and self.rays >= 0, self, "rays", "0 or more")
        has_range = self.sight not in (None, math.inf)
        _require(has_range or not self.rays, self, "sight", "finite, as the range of the `rays`")


@dataclass(frozen=True)
class Walls:
    """Straight walls from each corner to the next. They stop every body that moves."""

    corners: Sequence[Point]
    width: float = 0.02
    bounce: float = 0.0  # the share of its speed into the wall with which a body comes back
    colour: str = "#444444"

    def __post_init__(self) -> None:
        are_points = all(_is_point(corner) for corner in self.corners)
        _require(are_points and len(self.corners) > 1, self, "corners", "two or more (x, y)")
        _require(0 < self.width < math.inf, self, "width", "above 0")
        _require(0 <= self.bounce <= 1, self, "bounce", "from 0 to 1")

    @property
    def count(self) -> int:
        return len(self.corners) - 1


class Things(NamedTuple):
    """Records [world, body] of BODY, and [world, wall] of WALL."""

    agents: Array
    landmarks: Array
    walls: Array

    @contextmanager
    def bodies(self) -> Iterator[Array]:
        """All of them, [world, index], in a copy whose changes are written back."""
        parts = self.agents.view(np.uint8), self.landmarks.view(np.uint8)  # far quicker to copy
        whole = np.hstack(parts)
        yield whole.view(BODY)
        parts[0][:], parts[1][:] = np.hsplit(whole, [parts[0].shape[1]])


Kind = TypeVar("Kind", bound=Agents | Landmarks | Walls)


def _check_body(kind: Agents | Landmarks) -> None:
    _require(0 < kind.mass < math.inf, kind, "mass", "above 0 and finite")
    _require(_is_point(kind.centre), kind, "centre", "(x, y)")
    _require(np.ndim(kind.spawn) == 0 or _is_point(kind.spawn), kind, "spawn", "a number or two")


def _is_point(value: Any) -> bool:
    return np.shape(value) == (2,) and bool(np.isfinite(value).all())


def _require(holds: bool, kind: object, field: str, rule: str) -> None:
    if not holds:
        name, value = type(kind).__name__, getattr(kind, field)
        raise UserError(f"{name}: `{field}` should be {rule}, not {value!r}.")


def each(kinds: Sequence[Kind]) -> list[Kind]:
    """The kind of each body, or of each wall."""
    return [kind for kind in kinds for _ in range(kind.count)]


def build(kinds: Sequence[Agents | Landmarks], worlds: int, first_index: int) -> Array:
    """BODY records [world, body], holding what the kinds say of them."""
    kinds = each(kinds)
    bodies = np.zeros((worlds, len(kinds)), BODY)
    bodies["index"] = first_index + np.arange(len(kinds))
    for field in ("radius", "solid", "max_speed", "goals"):
        bodies[field] = [getattr(kind, field, 0) for kind in kinds]
    bodies["spawn"] = [np.max(kind.spawn) for kind in kinds]
    bodies["moves"] = [kind.moves if isinstance(kind, Agents) else kind.movable for kind in kinds]
    return bodies


def build_things(
    agents: Sequence[Agents], landmarks: Sequence[Landmarks], walls: Sequence[Walls], worlds: int
) -> Things:
    first_landmark, first_wall = len(each(agents)), len(each(agents)) + len(each(landmarks))
    sides = [(*a, *b, x.bounce, x.width / 2) for x in walls for a, b in pairwise(x.corners)]
    records = [(*side, index, True) for index, side in enumerate(sides, first_wall)]
    return Things(
        build(agents, worlds, 0),
        build(landmarks, worlds, first_landmark),
        np.tile(np.array(records, WALL), (worlds, 1)),
    )


def velocities(bodies: Array) -> Array:
    """A copy of some bodies' velocities, [..., 2]."""
    return np.stack([bodies["vx"], bodies["vy"]], -1)
