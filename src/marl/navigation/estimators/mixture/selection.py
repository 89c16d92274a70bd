"""Which hypotheses go on, when there are more than columns to hold them.

This is Fearnhead and Clifford's resampling. Every candidate above a threshold is kept as it is.
Each one below survives with a chance in proportion to its weight, and is raised to the threshold.
So no weight is biased and no hypothesis is held twice.
"""

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.estimators.lanes import copy_column, pack, packs, total, where
from marl.navigation.estimators.mixture.hypothesis import GRACE, SIZE, WEIGHT, draw

# The rows of a scratch table. The first are the weights of each hypothesis's candidates, one for
# each path that a range may have taken.
DIRECT, BOUNCED, STRAY, PATH, LINK = range(5)
SCRATCH_ROWS = LINK + SIZE
NEGLIGIBLE = 1e-9  # the lowest threshold, as a share of all the weight


@kernel
def threshold(table: Array, scratch: Array, paths: int, room: int) -> float:
    """The lowest weight, with grace, at which no more than `room` candidates survive."""
    limit, floor, kept = 1e30, 0.0, -1.0
    for _ in range(8):
        above = below = 0.0
        for path in range(paths):
            count = rest = pack(table, 0)[GRACE] * 0.0
            for at in packs(table):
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
def select(table: Array, scratch: Array, slots: Array, track: Record, paths: int, room: int) -> int:
    """Give each surviving candidate a column, with its WEIGHT, and its PATH in the scratch table.

    Returns how many columns are left free. They are listed first in `slots[0]`.
    """
    limit = threshold(table, scratch, paths, room)
    free, twins = slots[0], slots[1]
    frees = doubles = 0
    owed = draw(track) * limit
    for index in range(table.shape[1]):
        grace, survivors = table[GRACE, index], 0
        table[WEIGHT, index] = 0.0
        for path in range(paths):
            claim = scratch[path, index] * grace
            if claim < limit:
                owed += claim
                if not owed >= limit:
                    continue
                owed -= limit
                scratch[path, index] = limit / grace
            if survivors:
                twins[doubles] = 4 * index + path
                doubles += 1
            else:
                table[WEIGHT, index], scratch[PATH, index] = scratch[path, index], path
            survivors += 1
        free[frees] = index
        frees += survivors == 0
    for twin in range(min(doubles, frees)):
        frees -= 1
        index, path, slot = twins[twin] >> 2, twins[twin] & 3, free[frees]
        copy_column(table, index, slot)
        table[WEIGHT, slot], scratch[PATH, slot] = scratch[path, index], path
    return frees


@kernel
def make_room(table: Array, scratch: Array, slots: Array, track: Record, wanted: int) -> int:
    """List the free columns in `slots[0]`, dropping hypotheses if there are far too few."""
    frees = 0
    for index in range(table.shape[1]):
        slots[0, frees] = index
        frees += table[WEIGHT, index] == 0
    if 2 * frees >= wanted:
        return frees
    for at in packs(table):
        pack(scratch, at)[DIRECT] = pack(table, at)[WEIGHT]
    return select(table, scratch, slots, track, 1, table.shape[1] - wanted)


@kernel
def normalise(table: Array) -> None:
    weights = pack(table, 0)[GRACE] * 0.0
    for at in packs(table):
        weights += pack(table, at)[WEIGHT]
    factor = 1 / total(weights)
    for at in packs(table):
        pack(table, at)[WEIGHT] *= factor
