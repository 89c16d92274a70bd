"""Whether a target dives, which each hypothesis supposes for itself.

A level target's depth only drifts. A diver's changes at a speed that wanders, and now and then
reverses. The row DIVE holds the square of a usual vertical speed, which tells the two apart.
"""

import math

from marl.core.kernel import kernel
from marl.core.lanes import Filters, Lanes, at_least, at_most, where
from marl.core.records import Record
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.hypothesis import CLIMB, DEPTH, DIVE, cov

SHALLOW = 20.0  # a shallower target's squared depth changes as fast as at this depth
MOST_DRIFT = 0.05  # m/s
SLOWEST, FASTEST = 0.07, 0.65  # m/s: the first guesses at a diver's speed, which it learns on from
SPEED_DOUBT, REVERSAL_DOUBT = 0.4, 0.15  # as shares of that speed
UNNOTICED_SECONDS = 200.0  # a dive may have begun this long before a hypothesis supposes it

# For a level target and for a diver: the rate of vertical events each second, their share of new
# hypotheses, and the grace of those.
RATES, SHARES, GRACES = (3e-5, 1.4e-3), (0.09, 0.22), (5.0, 2.0)
ENDS = 0.1  # the share of a diver's events in which it levels off
# The same two: the depth's walk, in metres each √s for each m/s of the usual speed; the variance
# that the speed gains each second, as a share of its own; and the share of it that fades.
DEPTH_WALKS, SPEED_WALKS, FADES = (6.0, 2.0), (2 / 1300, 3 / 1300), (1 / 1300, 1e-4)


@kernel
def may_dive(assumed: Record) -> bool:
    return bool(assumed.dive_speed > 0 or (assumed.speed > 0 and assumed.depth_error > 0))


@kernel
def is_told(assumed: Record) -> bool:
    return bool(assumed.dive_speed > MOST_DRIFT)


@kernel
def is_diver(filters: Filters) -> Lanes:
    return filters[DIVE] > 1.01 * MOST_DRIFT**2


@kernel
def by_kind(filters: Filters, values: tuple[float, float]) -> Lanes:
    return where(is_diver(filters), values[1], values[0])


@kernel
def set_drift(one: Filters, speed: float, depth: float) -> None:
    one[DIVE] = speed**2
    h.make_certain(one, CLIMB, 0.0)
    one[cov(CLIMB, CLIMB)] = (2 * max(depth, SHALLOW) * speed) ** 2


@kernel
def set_dive(one: Filters, lot: float, depth: float, assumed: Record) -> None:
    """Begin to sink or to rise, at `dive_speed` or else at a guess."""
    guess = SLOWEST * (FASTEST / SLOWEST) ** abs(2 * lot - 1)
    speed = max(assumed.dive_speed, SLOWEST) if is_told(assumed) else guess
    set_drift(one, SPEED_DOUBT * speed, depth)
    one[DIVE], one[CLIMB] = speed**2, math.copysign(2 * depth * speed, lot - 0.5)


@kernel
def change(one: Filters, lot: float, track: Record, assumed: Record, seconds: float) -> None:
    """A vertical event: a level target begins to dive, and a diver reverses or levels off."""
    depth, before = math.sqrt(h.squared_depth(one, track)), 1.0 * one[CLIMB]
    if not is_diver(one):
        set_dive(one, lot, depth, assumed)
        unnoticed = UNNOTICED_SECONDS * h.draw(track) * math.sqrt(one[DIVE])
        trade_depth(one, track, math.sqrt(h.variance_of_square(depth, unnoticed)))
        return
    if lot < ENDS and not is_told(assumed):
        set_drift(one, 0.0, depth)
    else:
        speed = min(max(abs(before) / (2 * max(depth, SHALLOW)), SLOWEST), 3 * FASTEST)
        one[DIVE] = (one[DIVE] + speed**2) / 2
        h.multiply(one, CLIMB, -1.0)
        one[cov(CLIMB, CLIMB)] += (REVERSAL_DOUBT * before) ** 2
    one[cov(DEPTH, DEPTH)] += ((one[CLIMB] - before) * seconds) ** 2 / 12  # when in the step


@kernel
def trade_depth(one: Filters, track: Record, doubt: float) -> None:
    """Doubt the squared depth, as a filter must that has been taking a dive for a move sideways.

    The target is as much nearer as it is deeper. A doubt that changed the range would let a dive
    explain away a run of echoes.
    """
    x, y = one[h.X] + track.x - track.from_x, one[h.Y] + track.y - track.from_y
    square = x * x + y * y + SHALLOW**2
    doubt = min(doubt, square / 2)
    parts, shifts = (h.X, h.Y, DEPTH), (-doubt * x / (2 * square), -doubt * y / (2 * square), doubt)
    for first in range(3):
        for second in range(first + 1):
            one[cov(parts[first], parts[second])] += shifts[first] * shifts[second]


@kernel
def curve(filters: Filters, track: Record, seconds: float) -> None:
    """At a steady speed, the depth's square follows a parabola. Call it after the straight step."""
    squared = at_least(h.squared_depth(filters, track), SHALLOW**2)
    change = at_most(at_least(seconds * filters[CLIMB] / squared, -0.7), 0.7)
    gain = where(is_diver(filters), change * filters[CLIMB] / 2, 0.0)
    filters[DEPTH] += seconds * gain / 2
    filters[CLIMB] += gain
