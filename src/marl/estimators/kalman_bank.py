"""A weighted bank of extended Kalman filters, each one a hypothesis about the target.

The first range spreads them round its ring. As ranges rule bearings out, the filters set free
are used again: to split a filter too wide for the ring's curve, and to suppose that the target
turned, or changed speed, at one particular moment.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import (
    at_least,
    at_most,
    bits,
    column,
    columns,
    copy_column,
    decay,
    largest,
    lowest_bit,
    pack,
    prefetch,
    sqrt,
    tables,
    total,
    where,
)
from marl.core.plane import planar_range
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.estimator import OUTLIER_SPAN, Estimator
from marl.estimators.kalman import (
    CURVATURE,
    LANES,
    ROWS,
    SCALE,
    SIZE,
    VX,
    VY,
    WEIGHT,
    X,
    Y,
    begin,
    correct,
    cov,
    expect,
    predict,
    split,
    turn,
)
from marl.estimators.settings import FilterSettings

MOST_MISSES = 3  # start again after this many ranges in a row that no filter explains
DEAD = 1e-6  # a filter lighter than this explains nothing
ARC_SHARE = 0.35  # a new filter's deviation, as a share of the arc between two of them
NEGLIGIBLE = 0.01  # a filter gives way to the split of one whose weight dwarfs it by this much
TURNS = 4  # how many angles of turn are tried at each step
TURN_SLIP = 0.15  # a turn changes the speed too, by this share of `speed_change`
SPLIT_SHIFT = 0.85  # how far each half moves, in deviations

# The bank is a table (see `lanes`). So is `shared`, whose rows serve every bank in turn: `link`'s
# come first, and then UNUSED, which is infinite in the columns that only fill the last pack.
UNUSED = SIZE
# One pack holds a copy of a filter for each manoeuvre: the turns, and then a change of speed. After
# a filter's rows it has each manoeuvre's constants.
COS, SIN, TURN_DOUBT, SPEED_VARIANCE = range(ROWS, ROWS + 4)


class KalmanBank(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        self.banks = tables((worlds, targets), ROWS, settings.filters, float)
        self.misses = np.zeros((worlds, targets), int)
        self._shared = tables((), UNUSED + 1, settings.filters, float)
        self._shared[-1, UNUSED, (settings.filters - 1) % LANES + 1 :] = np.inf
        self._manoeuvres = manoeuvres(settings)

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        memory = self.banks, self.misses, self.estimates, self._shared, self._manoeuvres
        update(which, self.assumptions, float(seconds), pings, *memory)

    def state(self) -> dict[str, Array]:
        return super().state() | {"banks": self.banks, "misses": self.misses}


def manoeuvres(settings: FilterSettings) -> Array:
    table, fan = tables((), SPEED_VARIANCE + 1, TURNS + 1, float), 2 * settings.turn_angle / TURNS
    angles = np.zeros(LANES)
    angles[:TURNS] = (np.arange(TURNS) + 0.5) * fan - settings.turn_angle
    table[0, COS], table[0, SIN] = np.cos(angles), np.sin(angles)
    table[0, TURN_DOUBT, :TURNS] = ARC_SHARE * fan
    table[0, SPEED_VARIANCE, :TURNS] = (TURN_SLIP * settings.speed_change) ** 2
    table[0, SPEED_VARIANCE, TURNS] = settings.speed_change**2
    return table


@kernel
def update(
    which: Array,
    assumptions: Array,
    seconds: float,
    pings: Array,
    banks: Array,
    misses: Array,
    estimates: Array,
    shared: Array,
    copies: Array,
) -> None:
    assumed = assumptions[0]
    worlds, targets, vehicles = pings.shape
    chance = (1 - math.exp(-assumed.turn_rate * seconds)) / (TURNS + 1)  # of each manoeuvre
    for world in range(worlds):
        for target in range(targets if which[world] else 0):
            bank, estimate = banks[world, target], estimates[world, target]
            if estimate.fixed:
                refine(bank, shared, assumed)
                suppose_manoeuvres(bank, shared, copies, chance)
                upcoming = banks[min(world + 1, worlds - 1), target]
                for at in range(len(bank)):
                    predict(pack(bank, at), seconds, assumed.velocity_noise**2 * seconds)
                    for row in range(ROWS):  # or waiting for memory takes half of the time
                        prefetch(pack(upcoming, at), row)
            for vehicle in range(vehicles):
                ping = pings[world, target, vehicle]
                if math.isnan(ping.slant):
                    continue
                if estimate.fixed:
                    explained = weigh(bank, shared, assumed, ping)
                    misses[world, target] = 0 if explained else misses[world, target] + 1
                if not estimate.fixed or misses[world, target] >= MOST_MISSES:
                    spread_on_ring(bank, assumed, ping)
                    weigh(bank, shared, assumed, ping)
                    estimate.fixed, estimate.ranges, misses[world, target] = True, 0, 0
                estimate.ranges += 1
            if estimate.fixed:
                summarise(bank, estimate)


@kernel
def spread_on_ring(bank: Array, assumed: Record, ping: Record) -> None:
    """Give each filter an arc of the ring. Weighing the range then sets the arc's thickness."""
    radius, count = planar_range(ping.slant, ping.depth), assumed.filters
    # A range near the depth says little about the radius.
    slant_error = assumed.range_noise + assumed.scale_error * ping.slant
    thickness = math.sqrt(radius**2 + 2 * ping.slant * slant_error) - radius
    spread = max(ARC_SHARE * math.tau * radius / count, 3 * thickness)
    for index in range(columns(bank)):
        one, bearing = column(bank, index), math.tau * index / count
        one[X] = ping.x + radius * math.cos(bearing)
        one[Y] = ping.y + radius * math.sin(bearing)
        one[VX], one[VY], one[SCALE] = 0.0, 0.0, 1.0
        one[WEIGHT] = (index < count) / count
        begin(one, spread, assumed.speed, assumed.scale_error)


@kernel
def refine(bank: Array, shared: Array, assumed: Record) -> None:
    """Split the likeliest filters for which curvature outweighs the noise, while there is room."""
    for _ in range(assumed.filters):
        wide = heaviest(bank, assumed.range_noise**2)
        if wide < 0:
            return
        spare = lightest(bank, shared)
        if column(bank, spare)[WEIGHT] >= NEGLIGIBLE * column(bank, wide)[WEIGHT]:
            return
        copy_column(bank, wide, spare)
        split(column(bank, wide), column(bank, spare), column(shared, 0), SPLIT_SHIFT)


@kernel
def suppose_manoeuvres(bank: Array, shared: Array, copies: Array, chance: float) -> None:
    """Copy the likeliest filter into each manoeuvre, over filters that are less likely still."""
    best, moved = max(heaviest(bank, 0.0), 0), pack(copies, 0)
    for row in range(ROWS):
        moved[row] = column(bank, best)[row]
    turn(moved, moved[COS], moved[SIN], moved[TURN_DOUBT])
    moved[cov(VX, VX)] += moved[SPEED_VARIANCE]
    moved[cov(VY, VY)] += moved[SPEED_VARIANCE]
    moved[WEIGHT] = chance
    for manoeuvre in range(TURNS + 1):
        spare = lightest(bank, shared)
        if column(bank, spare)[WEIGHT] >= chance or spare == best:
            return
        for row in range(ROWS):
            column(bank, spare)[row] = column(copies, manoeuvre)[row]


@kernel
def heaviest(bank: Array, curvature: float) -> int:
    """The first of the likeliest filters with at least that curvature, or −1."""
    most = pack(bank, 0)[WEIGHT] * 0.0
    for at in range(len(bank)):
        filters = pack(bank, at)
        most = at_least(where(filters[CURVATURE] >= curvature, filters[WEIGHT], 0.0), most)
    weight, found = largest(most), -1
    for at in range(len(bank) - 1 if weight > 0 else -1, -1, -1):
        filters = pack(bank, at)
        lanes = bits((filters[CURVATURE] >= curvature) & (filters[WEIGHT] == weight))
        found = at * LANES + lowest_bit(lanes) if lanes else found
    return found


@kernel
def lightest(bank: Array, shared: Array) -> int:
    """The first of the least likely filters."""
    least = pack(bank, 0)[WEIGHT] + pack(shared, 0)[UNUSED]
    for at in range(1, len(bank)):
        least = at_most(pack(bank, at)[WEIGHT] + pack(shared, at)[UNUSED], least)
    weight, found = -largest(-least), 0
    for at in range(len(bank) - 1, -1, -1):
        lanes = bits(pack(bank, at)[WEIGHT] == weight)
        found = at * LANES + lowest_bit(lanes) if lanes else found
    return found


@kernel
def weigh(bank: Array, shared: Array, assumed: Record, ping: Record) -> bool:
    """Weigh each filter by a range, correct those that explain it, and say whether any did."""
    as_outlier = assumed.outlier_rate / OUTLIER_SPAN
    peak = (1 - assumed.outlier_rate) / math.sqrt(math.tau)
    weights, explained = pack(bank, 0)[WEIGHT] * 0.0, 0
    for at in range(len(bank)):
        filters, link = pack(bank, at), pack(shared, at)
        slant, variance = expect(filters, link, ping)
        precision = 1 / (variance + filters[CURVATURE] + assumed.range_noise**2)
        innovation = ping.slant - slant
        as_genuine = peak * sqrt(precision) * decay(0.5 * innovation * innovation * precision)
        genuine = as_genuine > as_outlier
        correct(filters, link, innovation, where(genuine, precision, 0.0))
        explained |= bits(genuine & (filters[WEIGHT] > DEAD))
        filters[WEIGHT] *= as_genuine + as_outlier
        weights += filters[WEIGHT]
    factor = 1 / total(weights)
    for at in range(len(bank)):
        pack(bank, at)[WEIGHT] *= factor
    return explained != 0


@kernel
def summarise(bank: Array, estimate: Record) -> None:
    """The mean and covariance of the whole mixture."""
    weights = x = y = vx = vy = var_x = var_y = cov_xy = pack(bank, 0)[WEIGHT] * 0.0
    for at in range(len(bank)):
        filters = pack(bank, at)
        weight = filters[WEIGHT]
        x, y = x + weight * filters[X], y + weight * filters[Y]
        vx, vy = vx + weight * filters[VX], vy + weight * filters[VY]
        weights += weight
    factor = 1 / total(weights)
    mean_x, mean_y = factor * total(x), factor * total(y)
    for at in range(len(bank)):
        filters = pack(bank, at)
        weight, x, y = filters[WEIGHT], filters[X] - mean_x, filters[Y] - mean_y
        var_x += weight * (filters[cov(X, X)] + x * x)
        var_y += weight * (filters[cov(Y, Y)] + y * y)
        cov_xy += weight * (filters[cov(X, Y)] + x * y)
    estimate.x, estimate.y = mean_x, mean_y
    estimate.vx, estimate.vy = factor * total(vx), factor * total(vy)
    estimate.var_x, estimate.var_y = factor * total(var_x), factor * total(var_y)
    estimate.cov_xy = factor * total(cov_xy)
