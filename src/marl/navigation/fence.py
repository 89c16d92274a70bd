"""Keeping a vehicle inside a polygon, whatever its policy wants.

A rudder is allowed if an escape is left after it: a hard turn, a straight run, and then a loop
that could be sailed for ever, all clear of the fence. The vehicle's speed, its rate of turn and the
current are learned as it goes, since a vehicle may turn less than it is told to.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from marl.core.errors import UserError
from marl.core.kernel import kernel
from marl.core.spaces import Array

MOST_CORNERS = 1000
RUDDERS = np.linspace(-1, 1, 9)  # tried, nearest first, when the policy's own is not allowed
MARGIN = 20.0  # metres kept clear, besides most of a step's length
DOUBT = 0.2  # the margin grows by this share of an escape's first step,
FADING = 0.9  # and at each later one by this share of its last growth
MOST_CIRCLE_STEPS = 48  # a slower turn is planned in longer steps
TURNS = 8  # how many lengths of hard turn are tried, each way
RUNS = (0.0, 1.0, 2.5)  # the straight runs that are tried, in radii of turn


class Fence:
    """A polygon, or several rings: a place is inside if an odd number of them hold it."""

    def __init__(self, edges: Array) -> None:
        self.edges = edges  # [edge, (start, end)]. Places are complex numbers.

    @classmethod
    def from_corners(cls, polygon: Sequence[Any]) -> "Fence":
        try:
            rings = polygon if np.ndim(polygon[0]) == 2 else [polygon]
            corners = [np.array(ring, float) @ np.array([1, 1j]) for ring in rings]
        except (ValueError, TypeError, LookupError) as error:
            raise UserError("fence: should be a list of (x, y) corners.") from error
        if not all(ring.ndim == 1 and np.isfinite(ring).all() for ring in corners):
            raise UserError("fence: should be a list of (x, y) corners, all finite.")
        if sum(map(len, corners)) > MOST_CORNERS:
            raise UserError(f"fence: can have at most {MOST_CORNERS:,} corners. Simplify it.")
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

    def steer(
        self, place: complex, heading: float, rudder: float, handling: "Handling", seconds: float
    ) -> float:
        """The allowed rudder nearest to the one that is wanted, for a step of this long."""
        way, current = (seconds * velocity for velocity in handling.velocities())
        if not contains(self.edges, place):
            inward = nearest(self.edges, place) - place
            turn = cmath.phase(inward / (way * cmath.exp(1j * heading)))
            return min(max(turn / handling.max_turn, -1.0), 1.0)
        rudders = np.r_[rudder, RUDDERS[np.argsort(abs(RUDDERS - rudder), kind="stable")]]
        way *= cmath.exp(1j * heading)
        return choose(self.edges, place, way, current, handling.turn(), rudders)


class Handling:
    """How a vehicle answers its helm, fitted by least squares to its recent steps."""

    MEMORY = 0.995  # what each step leaves of the earlier ones
    FIRST_SHARE = 0.6  # of the turn asked for, what is taken to happen until some have been seen
    CAUTION = 0.9  # the share of its turn that an escape counts on

    def __init__(self, speed: float, max_turn: float) -> None:
        self.speed, self.max_turn = speed, max_turn
        # The velocity is `way` × the unit heading + `current`. These are its normal equations.
        self.products, self.moments = np.zeros((2, 2), complex), np.zeros(2, complex)
        self.turns = np.zeros(2)  # sums of asked × asked, and of asked × turned

    def learn(self, velocity: complex, heading: float, asked: float, turned: float) -> None:
        """Take in a step: its mean velocity, the heading at its end, and the turn in radians."""
        if abs(velocity) > 4 * self.speed:  # a leap of the position, not a motion
            return
        terms = np.array([cmath.exp(1j * heading), 1])
        self.products[:] = self.MEMORY * self.products + np.outer(terms.conj(), terms)
        self.moments[:] = self.MEMORY * self.moments + terms.conj() * velocity
        self.turns[:] = self.MEMORY * self.turns + (asked * asked, asked * turned)

    def velocities(self) -> tuple[complex, complex]:
        """Through the water, on a heading of zero; and the current."""
        prior = np.array([0.5, 0.2])  # as if this many steps had shown the nominal values
        matrix, vector = self.products + np.diag(prior), self.moments + prior * (self.speed, 0)
        way, current = np.linalg.solve(matrix, vector)
        return complex(way), complex(current)

    def turn(self) -> float:
        """The turn in a step at full rudder that can be counted on."""
        prior = self.max_turn**2
        share = (self.turns[1] + self.FIRST_SHARE * prior) / (self.turns[0] + prior)
        return self.CAUTION * self.max_turn * min(max(float(share), 0.2), 1.0)

    def state(self) -> dict[str, Array]:
        return {
            "handling.products": self.products,
            "handling.moments": self.moments,
            "handling.turns": self.turns,
        }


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
            # If none is clear, only one that begins at once will do: it could be put off for ever.
            begun = rudder == (0 if run > 0 and share == 0 else side)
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
