"""Keeping a vehicle inside a polygon, whatever its policy wants.

A rudder is allowed if an escape is left after it: a hard turn, a straight run, and then a loop
that could be sailed for ever, all clear of the fence. A strong current needs more: room downstream
for all that the vehicle will be set back before it slackens.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from marl.core.errors import UserError
from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.onboard.handling import Handling

MOST_CORNERS = 1000
RUDDERS = np.linspace(-1, 1, 9)  # tried, nearest first, when the policy's own is not allowed
MARGIN = 20.0  # metres kept clear, besides most of a step's length
DOUBT = 0.2  # the margin grows by this share of an escape's first step,
FADING = 0.9  # and at each later one by this share of its last growth
MOST_CIRCLE_STEPS = 48  # a slower turn is planned in longer steps
TURNS = 8  # how many lengths of hard turn are tried, each way
RUNS = (0.0, 1.0, 2.5)  # the straight runs that are tried, in radii of turn
STRONG = 0.8  # in a current of this share of its speed, a loop is no escape
FORESIGHT = np.geomspace(60, 6 * 3600, 20)  # seconds, up to the turn of a tide
# Standard deviations of a vehicle's headway: taken off to steer it, and added before giving it up.
WARY, HOPEFUL = 2.5, 1.5


class Fence:
    """A polygon, or several rings: a place is inside if an odd number of them hold it."""

    def __init__(self, edges: Array) -> None:
        self.edges = edges  # [edge, (start, end)]. Places are complex numbers.

    @classmethod
    def from_corners(cls, polygon: Sequence[Any], most_corners: float = MOST_CORNERS) -> "Fence":
        try:
            rings = polygon if np.ndim(polygon[0]) == 2 else [polygon]
            corners = [np.array(ring, float) @ np.array([1, 1j]) for ring in rings]
        except (ValueError, TypeError, LookupError) as error:
            raise UserError("fence: should be a list of (x, y) corners.") from error
        if not all(ring.ndim == 1 and np.isfinite(ring).all() for ring in corners):
            raise UserError("fence: should be a list of (x, y) corners, all finite.")
        if sum(map(len, corners)) > most_corners:
            raise UserError(f"fence: can have at most {most_corners:,} corners. Simplify it.")
        for ring in corners:
            if len(ring) < 3 or np.linalg.matrix_rank(np.cov(ring.real, ring.imag)) < 2:
                raise UserError("fence: needs three or more corners that are not in line.")
        edges = np.concatenate([np.c_[ring, np.roll(ring, -1)] for ring in corners])
        return cls(edges[edges[:, 0] != edges[:, 1]])

    @property
    def extent(self) -> float:
        return float(max(np.ptp(self.edges.real), np.ptp(self.edges.imag)))

    def contains(self, place: complex) -> bool:
        return contains(self.edges, place)

    def clearances(self, places: Array) -> Array:
        """How far inside the fence some places are. Outside, that is negative."""
        return np.array([depth_inside(self.edges, place)[0] for place in places])

    def steer(
        self, place: complex, heading: float, rudder: float, handling: Handling, seconds: float
    ) -> float:
        """The allowed rudder nearest to the one that is wanted, for a step of this long."""
        way, current = seconds * handling.way * cmath.exp(1j * heading), seconds * handling.current
        if not self.contains(place):
            return rudder_for(depth_inside(self.edges, place)[1], way, handling)
        speed = max(abs(handling.way) - WARY * handling.doubt, 0.0)
        drifted, margin = drifted_from(place, handling), MARGIN + abs(way)
        if inward := retreat(self.edges, drifted, way, speed, handling.turn / seconds, margin):
            rudder = rudder_for(inward, way, handling)
            if abs(current) > STRONG * abs(way):
                return rudder
        rudders = np.r_[rudder, RUDDERS[np.argsort(abs(RUDDERS - rudder), kind="stable")]]
        return choose(self.edges, place, way, current, handling.turn, rudders)

    def can_be_held(
        self, place: complex, heading: float, handling: Handling, seconds: float
    ) -> bool:
        """False if the vehicle is outside, is too close to turn, or is no match for the current."""
        way = handling.way * cmath.exp(1j * heading)
        speed, turn_rate = abs(way) + HOPEFUL * handling.doubt, handling.max_turn / seconds
        too_late = retreat(self.edges, drifted_from(place, handling), way, speed, turn_rate, 0.0)
        return self.contains(place) and abs(handling.current) < speed and not too_late


def drifted_from(place: complex, handling: Handling) -> Array:
    """Where the water here will be at each time of `FORESIGHT`: in a steady current, and a tide."""
    return np.stack([place + handling.current * FORESIGHT, place + handling.drifts(FORESIGHT)], 1)


def rudder_for(direction: complex, way: complex, handling: Handling) -> float:
    return min(max(cmath.phase(direction * way.conjugate()) / handling.max_turn, -1.0), 1.0)


@kernel
def contains(edges: Array, place: complex) -> bool:
    inside = False
    for edge in range(len(edges)):
        start, end = edges[edge, 0] - place, edges[edge, 1] - place
        if (start.imag > 0) != (end.imag > 0):
            inside ^= start.real - start.imag * (end - start).real / (end - start).imag > 0
    return inside


@kernel
def nearest(edges: Array, place: complex) -> complex:
    """The nearest point of the fence."""
    best, least = 0j, math.inf
    for edge in range(len(edges)):
        start, along = edges[edge, 0] - place, edges[edge, 1] - edges[edge, 0]
        share = -(start.real * along.real + start.imag * along.imag)
        share /= along.real * along.real + along.imag * along.imag
        away = start + along * min(max(share, 0.0), 1.0)
        square = away.real**2 + away.imag**2
        if square < least:
            best, least = away, square
    return place + best


@kernel
def depth_inside(edges: Array, place: complex) -> tuple[float, complex]:
    """A place's clearance, which is negative outside, and the direction in which that grows."""
    away, side = place - nearest(edges, place), 1.0 if contains(edges, place) else -1.0
    return side * abs(away), side * away


@kernel
def retreat(
    edges: Array, drifted: Array, way: complex, speed: float, turn_rate: float, margin: float
) -> complex:
    """The way inwards at the first time when even turning now leaves under the margin, or 0."""
    for index, time in enumerate(FORESIGHT):
        for place in drifted[index]:
            clearance, inward = depth_inside(edges, place)
            angle = abs(cmath.phase(inward * way.conjugate()))
            turned = min(angle, turn_rate * time)
            turning = (math.sin(angle) - math.sin(angle - turned)) / turn_rate
            clearance += speed * (turning + time - turned / turn_rate)
            if clearance < margin:
                return inward
    return 0j


@kernel
def choose(
    edges: Array, place: complex, way: complex, current: complex, turn: float, rudders: Array
) -> float:
    """The first rudder that leaves a clear escape, or else the one with the least breach.

    `way` and `current` are metres in a step, and `turn` is radians in a step.
    """
    stride = max(1.0, math.tau / turn / MOST_CIRCLE_STEPS)
    circle = math.ceil(math.tau / (turn * stride))
    best, least = rudders[0], 1e300
    for rudder in rudders:
        first = way * cmath.exp(1j * turn * rudder)
        for plan in range(len(RUNS) * TURNS * 2):
            run, share, side = RUNS[plan // (2 * TURNS)], plan // 2 % TURNS, 1 - 2 * (plan % 2)
            if run == 0 and share > 0:
                continue  # with no run, every length of turn is the same circle
            # If none is clear, a turn must begin at once: it could be put off for ever.
            begun = (run > 0 and share == 0) or rudder == side
            legs = share * circle // TURNS, math.ceil(run * circle / math.tau), circle
            breach = fly(edges, place, first, current, side * turn, stride, legs, least * begun)
            if breach == 0:
                return float(rudder)
            if begun and breach < least:
                best, least = rudder, breach
    return float(best)


@kernel
def fly(
    edges: Array,
    place: complex,
    way: complex,
    current: complex,
    turn: float,
    stride: float,
    legs: tuple[int, int, int],
    enough: float,
) -> float:
    """How far an escape breaches the margin, summed over its steps, stopping at `enough`."""
    turning, running, circling = legs
    rotation, length = cmath.exp(1j * turn * stride), abs(way) + abs(current)
    place += way + current
    margin, clearance = MARGIN + 0.6 * length * stride, 0.0
    breach, growth = 0.0, DOUBT * stride * abs(way)
    # The loop runs straight when it heads into the current, for long enough to undo its drift.
    stemming = math.ceil(circling * abs(current) / max(abs(way) - abs(current), abs(way) / 2))
    for step in range(turning + running + circling + stemming + 1):
        if clearance < margin:  # until then, what is left of the last clearance is enough
            inside = clearance > 0 or contains(edges, place)
            clearance = abs(nearest(edges, place) - place) * (1 if inside else -1)
            breach += max(1 - clearance / margin, 0.0) ** 4
            if breach > enough:
                break
        upstream = abs(cmath.phase(-way * current.conjugate())) <= abs(turn) * stride * 0.501
        if step >= turning + running and upstream and stemming > 0:
            stemming -= 1
        elif not turning <= step < turning + running:
            way *= rotation
        place += stride * (way + current)
        clearance -= stride * length
        margin += growth
        growth *= FADING
    return breach
