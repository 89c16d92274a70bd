"""What the free columns are used for: halves of filters that are too wide, and sudden events."""

import math

from marl.core.kernel import kernel
from marl.core.lanes import (
    Filters,
    bits,
    column,
    columns,
    copy_column,
    enlist,
    pack,
    total,
    where,
)
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.covariance import separate
from marl.estimators.mixture import diving, events
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.hypothesis import GRACE, WEIGHT, X, Y, cov
from marl.estimators.mixture.selection import lots

SPLIT_SHARE = 0.45  # the most of the free columns that splitting takes
SPLIT_BEND = 2.0  # the squared bend of a ring across a filter, over the noise, that splits it
SPLIT_SHIFT = 0.8  # how far each half moves, in deviations

# A hypothesis expects a kind of manoeuvre at the rate (prior count + its own count) / (prior
# seconds + seconds watched). The kinds are turns, halts and surges.
PRIOR_SECONDS = 1500.0
PRIOR_COUNTS = 0.95, 0.16, 0.04
USUAL_RATE = 1e-4  # the setting `turn_rate` at which that holds
RECONSIDER_RATE = 4e-5  # each second
# How the new hypotheses are shared among those kinds, whatever their rates. The rest reconsider.
SHARES = 0.52, 0.23, 0.09
EVENT_GRACE = 2.0


@kernel
def refine(table: Array, scratch: Array, slots: Array, frees: int, track: Record) -> int:
    """Split the likely filters that are too wide for a ring's curve. Returns the columns left."""
    wide, count = slots[1], 0
    for at in range(len(table)):
        filters = pack(table, at)
        width = filters[cov(X, X)] + filters[cov(Y, Y)]
        bent = width * width > filters[h.NOISE] * (SPLIT_BEND * track.slant**2)
        likely = filters[WEIGHT] * filters[GRACE] > 1 / columns(table)
        count = enlist(wide, count, bent & likely, at * h.LANES)
    for index in wide[: min(count, int(SPLIT_SHARE * frees))]:
        frees -= 1
        split(table, column(scratch, index), index, slots[0, frees])
    return frees


@kernel
def split(table: Array, work: Filters, index: int, slot: int) -> None:
    """Part a filter in two along its position's longest axis, keeping its mean and covariance."""
    one, twin = column(table, index), column(table, slot)
    var_x, var_y, cov_xy = 1.0 * one[cov(X, X)], 1.0 * one[cov(Y, Y)], 1.0 * one[cov(X, Y)]
    longest = (var_x + var_y) / 2 + math.sqrt((var_x - var_y) ** 2 / 4 + cov_xy**2) + 1e-3
    x, y = (longest - var_y, cov_xy) if var_x > var_y else (cov_xy, longest - var_x)
    stride = SPLIT_SHIFT / math.sqrt(longest * (x * x + y * y))
    one[WEIGHT] /= 2
    copy_column(table, index, slot)
    separate(h.PARTS, one, twin, work, x, y, stride)


@kernel
def branch(
    table: Array,
    scratch: Array,
    slots: Array,
    frees: int,
    track: Record,
    assumed: Record,
    seconds: float,
) -> None:
    """Fill the free columns with copies of likely hypotheses, in each of which an event happens."""
    moves, dives = assumed.speed > 0, 1.0 * diving.may_dive(assumed)
    per_count = moves * seconds / (PRIOR_SECONDS + track.watched) * assumed.turn_rate / USUAL_RATE
    claims = pack(table, 0)[GRACE] * 0.0
    for at in range(len(table)):  # leave each hypothesis the chance that nothing happens
        filters = pack(table, at)
        counts = sum(PRIOR_COUNTS) + filters[h.TURNS] + filters[h.HALTS] + filters[h.SURGES]
        rate = RECONSIDER_RATE + dives * diving.by_kind(filters, diving.RATES)
        filters[WEIGHT] /= 1 + rate * seconds + per_count * counts
        claims += filters[WEIGHT] * filters[GRACE]

    stride = total(claims) / frees
    born = min(list_parents(table, scratch, slots[1], track, stride), frees)
    spin = h.draw(track)
    for child in range(born):
        copy_column(table, slots[1, child], slots[0, child])
        one = column(table, slots[0, child])
        spin += h.GOLDEN - (spin + h.GOLDEN >= 1)
        diver = int(diving.is_diver(one))
        vertical, grace = dives * diving.SHARES[diver], EVENT_GRACE
        if spin < vertical:
            diving.change(one, spin / vertical, track, assumed, seconds)
            chance, grace = diving.RATES[diver] * seconds / vertical, diving.GRACES[diver]
        else:
            lot = (spin - vertical) / (1 - vertical)
            chance = other_event(one, lot, track, assumed, per_count, seconds) / (1 - vertical)
        one[WEIGHT], one[GRACE] = chance * stride / one[GRACE], max(one[GRACE], grace)


@kernel
def other_event(
    one: Filters, lot: float, track: Record, assumed: Record, per_count: float, seconds: float
) -> float:
    """Manoeuvre or reconsider. Returns the event's chance, over its share of such events."""
    moves = assumed.speed > 0
    for kind in range(len(SHARES) if moves else 0):
        if lot < SHARES[kind]:
            count = h.TURNS + kind
            manoeuvre(one, count, lot / SHARES[kind], assumed)
            one[count] += 1
            return float(per_count * (PRIOR_COUNTS[kind] + one[count] - 1) / SHARES[kind])
        lot -= SHARES[kind]
    events.reconsider(one, track, assumed)
    return float(RECONSIDER_RATE * seconds / (1 - moves * sum(SHARES)))


@kernel
def list_parents(table: Array, scratch: Array, parents: Array, track: Record, stride: float) -> int:
    """List each hypothesis once for each `stride` of its weight, with grace. Returns how many."""
    count, owed = 0, lots(scratch, track) * stride
    for at in range(len(table)):
        owed += pack(table, at)[WEIGHT] * pack(table, at)[GRACE]
        while bits(owed >= stride) and count < columns(table):
            count = enlist(parents, count, owed >= stride, at * h.LANES)
            owed -= where(owed >= stride, stride, 0.0)
    return count


@kernel
def manoeuvre(one: Filters, kind: int, lot: float, assumed: Record) -> None:
    if kind == h.TURNS:
        events.turn(one, lot, assumed)
    elif kind == h.HALTS:
        events.halt(one, lot, assumed)
    else:
        events.surge(one, lot, assumed)
