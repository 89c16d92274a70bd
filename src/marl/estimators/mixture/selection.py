"""Which hypotheses go on, when there are more than columns to hold them.

This is Fearnhead and Clifford's resampling. Every candidate above a threshold is kept as it is.
Each one below survives with a chance in proportion to its weight, and is raised to the threshold.
So no weight is biased and no hypothesis is held twice.
"""

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import (
    Lanes,
    column,
    columns,
    copy_column,
    enlist,
    pack,
    scratch_table,
    total,
    where,
)
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.mixture.hypothesis import GRACE, LANES, SIZE, WEIGHT, draw

# The rows of the scratch table. The first SIZE hold the covariance of the mean with a range. Next
# are the weights of a hypothesis's candidates, one for each path that the range may have taken.
# PATH is the one chosen. The first pack's OFFSETS are constants, for `lots`.
DIRECT, BOUNCED, STRAY, PATH, OFFSETS = range(SIZE, SIZE + 5)
PATHS = 3
NEGLIGIBLE = 1e-9  # the lowest threshold, as a share of all the weight


@kernel
def workspace(packs: int) -> tuple[Array, Array]:
    """A scratch table, and two lists of columns."""
    scratch = scratch_table(packs, OFFSETS + 1)
    for lane in range(LANES):
        scratch[0, OFFSETS, lane] = 7 * lane % LANES / LANES
    return scratch, np.empty((2, 2 * packs * LANES), np.int64)


@kernel
def threshold(table: Array, scratch: Array, paths: int, room: int) -> float:
    """The lowest weight, with grace, at which no more than `room` candidates survive."""
    limit, floor, kept = 1e30, 0.0, -1.0
    for _ in range(8):
        above = below = 0.0
        for path in range(DIRECT, DIRECT + paths):
            count = rest = pack(table, 0)[GRACE] * 0.0
            for at in range(len(table)):
                claim = pack(scratch, at)[path] * pack(table, at)[GRACE]
                count += where(claim >= limit, 1.0, 0.0)
                rest += where(claim >= limit, 0.0, claim)
            above, below = above + total(count), below + total(rest)
        if above == kept or above >= room:
            break
        floor = max(floor, NEGLIGIBLE * below)
        limit, kept = max(below / (room - above), floor), above
    return limit


@kernel
def lots(scratch: Array, track: Record) -> Lanes:
    """A number in [0, 1) for each lane: each is uniform, and together they are evenly spread."""
    lot = pack(scratch, 0)[OFFSETS] + draw(track)
    return where(lot >= 1, lot - 1, lot)


@kernel
def select(table: Array, scratch: Array, slots: Array, track: Record, paths: int, room: int) -> int:
    """Give each surviving candidate a column, with its WEIGHT, and its PATH in the scratch table.

    About `room` survive. Returns how many columns are left free, and lists them in `slots[0]`.
    """
    limit, size = threshold(table, scratch, paths, room), columns(table)
    free, twins = slots[0], slots[1]
    frees = doubles = 0
    owed = lots(scratch, track) * limit  # each lane samples systematically, along the packs
    for at in range(len(table)):
        filters, work = pack(table, at), pack(scratch, at)
        grace = filters[GRACE]
        first = first_path = grace * 0.0
        for path in range(DIRECT, DIRECT + paths):
            claim = work[path] * grace
            owed += where(claim < limit, claim, 0.0)
            weight = where(claim >= limit, work[path], where(owed >= limit, limit / grace, 0.0))
            owed -= where(owed >= limit, limit, 0.0)
            listed = (path - DIRECT) * size + at * LANES
            doubles = enlist(twins, doubles, (weight > 0) & (first > 0), listed)
            first_path, first = where(first > 0, first_path, path), where(first > 0, first, weight)
            work[path] = weight
        filters[WEIGHT], work[PATH] = first, first_path
        frees = enlist(free, frees, first == 0, at * LANES)
    for twin in twins[: min(doubles, frees)]:
        frees -= 1
        path = int(twin >= size) + int(twin >= 2 * size)
        index, slot = twin - path * size, free[frees]
        copy_column(table, index, slot)
        column(table, slot)[WEIGHT] = column(scratch, index)[DIRECT + path]
        column(scratch, slot)[PATH] = DIRECT + path
    return frees


@kernel
def make_room(table: Array, scratch: Array, slots: Array, track: Record, wanted: int) -> int:
    """List the free columns in `slots[0]`, dropping hypotheses if there are far too few."""
    frees = 0
    for at in range(len(table)):
        weight = pack(scratch, at)[DIRECT] = pack(table, at)[WEIGHT]
        frees = enlist(slots[0], frees, weight == 0, at * LANES)
    if 2 * frees >= wanted:
        return frees
    return select(table, scratch, slots, track, 1, columns(table) - wanted)
