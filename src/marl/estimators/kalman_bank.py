"""A weighted bank of extended Kalman filters, each one a hypothesis about the target.

The first range spreads them round its ring. As ranges rule bearings out, the filters set free
are used again: to split a filter too wide for the ring's curve, and to suppose that the target
turned, or changed speed, at one particular moment.
"""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import (
    Filters,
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
    where,
)
from marl.core.plane import planar_range
from marl.core.records import Record, borrowed
from marl.core.spaces import Array
from marl.estimators import covariance, kalman
from marl.estimators.estimator import OUTLIER_SPAN, Estimator
from marl.estimators.kalman import CURVATURE, LANES, PARTS, ROWS, SCALE, VX, VY, WEIGHT, X, Y, cov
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
UNUSED = len(PARTS)
# One pack holds a copy of a filter for each manoeuvre: the turns, and then a change of speed. After
# a filter's rows it has each manoeuvre's constants.
COS, SIN, TURN_VARIANCE, SPEED_VARIANCE = range(ROWS, ROWS + 4)


class Memory(NamedTuple):
    assumptions: Array
    banks: Array
    misses: Array  # how many ranges in a row no filter has explained
    estimates: Array
    shared: Array
    manoeuvres: Array


class KalmanBank(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        self.banks = tables((worlds, targets), ROWS, settings.filters, float)
        self.memory = Memory(
            assumptions=self.assumptions,
            banks=self.banks,
            misses=np.zeros((worlds, targets), int),
            estimates=self.estimates,
            shared=tables((), UNUSED + 1, settings.filters, float),
            manoeuvres=manoeuvres(settings),
        )
        self.memory.shared[-1, UNUSED, (settings.filters - 1) % LANES + 1 :] = np.inf

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        update(self.memory, which, pings, float(seconds))

    def state(self) -> dict[str, Array]:
        return super().state() | {"banks": self.banks, "misses": self.memory.misses}


def manoeuvres(settings: FilterSettings) -> Array:
    table, fan = tables((), SPEED_VARIANCE + 1, TURNS + 1, float), 2 * settings.turn_angle / TURNS
    angles = np.zeros(LANES)
    angles[:TURNS] = (np.arange(TURNS) + 0.5) * fan - settings.turn_angle
    table[0, COS], table[0, SIN] = np.cos(angles), np.sin(angles)
    table[0, TURN_VARIANCE, :TURNS] = (ARC_SHARE * fan) ** 2
    table[0, SPEED_VARIANCE, :TURNS] = (TURN_SLIP * settings.speed_change) ** 2
    table[0, SPEED_VARIANCE, TURNS] = settings.speed_change**2
    return table


@kernel
def update(memory: Memory, which: Array, pings: Array, seconds: float) -> None:
    memory = borrowed(memory)
    assumed = memory.assumptions[0]
    banks, misses, shared = memory.banks, memory.misses, memory.shared
    worlds, targets, vehicles = pings.shape
    chance = (1 - math.exp(-assumed.turn_rate * seconds)) / (TURNS + 1)  # of each manoeuvre
    for world in range(worlds):
        for target in range(targets if which[world] else 0):
            bank, estimate = banks[world, target], memory.estimates[world, target]
            if estimate.fixed:
                refine(bank, shared, assumed)
                suppose_manoeuvres(bank, shared, memory.manoeuvres, chance)
                upcoming = banks[min(world + 1, worlds - 1), target]
                for at in range(len(bank)):
                    kalman.predict(pack(bank, at), seconds, assumed.velocity_noise**2 * seconds)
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
                covariance.collapse(PARTS, bank, WEIGHT, covariance.row_sum(bank, WEIGHT), estimate)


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
        kalman.begin(one, spread, assumed.speed, assumed.scale_error)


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
        split(column(bank, wide), column(bank, spare), column(shared, 0))


@kernel
def split(one: Filters, twin: Filters, link: Filters) -> None:
    """Part two copies of a filter along the position's longest axis."""
    angle = math.atan2(2 * one[cov(X, Y)], one[cov(X, X)] - one[cov(Y, Y)]) / 2
    x, y = math.cos(angle), math.sin(angle)
    stride = SPLIT_SHIFT / math.sqrt(covariance.variance_along(PARTS, one, x, y))
    covariance.separate(PARTS, one, twin, link, x, y, stride)
    one[WEIGHT] = twin[WEIGHT] = one[WEIGHT] / 2
    one[CURVATURE] = twin[CURVATURE] = one[CURVATURE] * (1 - SPLIT_SHIFT**2) ** 2


@kernel
def suppose_manoeuvres(bank: Array, shared: Array, copies: Array, chance: float) -> None:
    """Copy the likeliest filter into each manoeuvre, over filters that are less likely still."""
    best, moved = max(heaviest(bank, 0.0), 0), pack(copies, 0)
    for row in range(ROWS):
        moved[row] = column(bank, best)[row]
    covariance.rotate_velocity(PARTS, moved, moved[COS], moved[SIN])
    covariance.doubt_velocity(PARTS, moved, moved[TURN_VARIANCE], 0.0)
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
    explained = 0
    for at in range(len(bank)):
        filters, link = pack(bank, at), pack(shared, at)
        slant, variance = kalman.expect(filters, link, ping.x, ping.y, ping.depth)
        precision = 1 / (variance + filters[CURVATURE] + assumed.range_noise**2)
        innovation = ping.slant - slant
        as_genuine = peak * sqrt(precision) * decay(0.5 * innovation * innovation * precision)
        genuine = as_genuine > as_outlier
        covariance.correct(PARTS, filters, link, innovation, where(genuine, precision, 0.0))
        explained |= bits(genuine & (filters[WEIGHT] > DEAD))
        filters[WEIGHT] *= as_genuine + as_outlier
    covariance.normalise(bank, WEIGHT)
    return explained != 0
