"""A weighted bank of extended Kalman filters, each one a hypothesis about the target.

The first range spreads them round its ring. As ranges rule bearings out, the filters set free
are used again: to split a filter too wide for the ring's curve, and to suppose that the target
turned, or changed speed, at one particular moment.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import planar_range
from marl.core.records import Record, fields
from marl.core.spaces import Array
from marl.navigation.estimators.estimator import OUTLIER_SPAN, Estimator
from marl.navigation.estimators.kalman import (
    FILTER,
    SCALE,
    VX,
    VY,
    X,
    Y,
    begin,
    correct,
    expect,
    predict,
    split,
    turn,
)
from marl.navigation.settings import FilterSettings

MOST_MISSES = 3  # start again after this many ranges in a row that no filter explains
DEAD = 1e-6  # a filter lighter than this explains nothing
ARC_SHARE = 0.35  # a new filter's deviation, as a share of the arc between two of them
NEGLIGIBLE = 0.01  # a filter gives way to the split of one whose weight dwarfs it by this much
TURNS = 4  # how many angles of turn are tried at each step
TURN_SLIP = 0.15  # a turn changes the speed too, by this share of `speed_change`
SPLIT_SHIFT = 0.85  # how far each half moves, in deviations


class KalmanBank(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        self.banks = np.zeros((worlds, targets, settings.filters), FILTER)
        self.misses = np.zeros((worlds, targets), int)

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        update(which, self.assumptions, seconds, pings, self.banks, self.misses, self.estimates)

    def state(self) -> dict[str, Array]:
        return super().state() | fields(banks=self.banks) | {"misses": self.misses}


@kernel
def update(
    which: Array,
    assumptions: Array,
    seconds: float,
    pings: Array,
    banks: Array,
    misses: Array,
    estimates: Array,
) -> None:
    assumed = assumptions[0]
    worlds, targets, vehicles = pings.shape
    for world in range(worlds):
        for target in range(targets if which[world] else 0):
            bank, estimate = banks[world, target], estimates[world, target]
            if estimate.fixed:
                refine(bank, assumed)
                suppose_manoeuvres(bank, assumed, seconds)
                for kalman in bank:
                    predict(kalman, seconds, assumed.velocity_noise**2 * seconds)
            for vehicle in range(vehicles):
                ping = pings[world, target, vehicle]
                if math.isnan(ping.slant):
                    continue
                if estimate.fixed:
                    explained = weigh(bank, assumed, ping)
                    misses[world, target] = 0 if explained else misses[world, target] + 1
                if not estimate.fixed or misses[world, target] >= MOST_MISSES:
                    spread_on_ring(bank, assumed, ping)
                    estimate.fixed, estimate.ranges, misses[world, target] = True, 0, 0
                estimate.ranges += 1
            if estimate.fixed:
                summarise(bank, estimate)


@kernel
def spread_on_ring(bank: Array, assumed: Record, ping: Record) -> None:
    """Give each filter an arc of the ring, and let the range itself set the arc's thickness."""
    radius = planar_range(ping.slant, ping.depth)
    # A range near the depth says little about the radius.
    slant_error = assumed.range_noise + assumed.scale_error * ping.slant
    thickness = math.sqrt(radius**2 + 2 * ping.slant * slant_error) - radius
    spread = max(ARC_SHARE * math.tau * radius / len(bank), 3 * thickness)
    for index in range(len(bank)):
        kalman, bearing = bank[index], math.tau * index / len(bank)
        mean = kalman.mean
        mean[X] = ping.x + radius * math.cos(bearing)
        mean[Y] = ping.y + radius * math.sin(bearing)
        mean[VX], mean[VY], mean[SCALE] = 0.0, 0.0, 1.0
        kalman.weight = 1 / len(bank)
        begin(kalman, spread, assumed.speed, assumed.scale_error)
    weigh(bank, assumed, ping)


@kernel
def refine(bank: Array, assumed: Record) -> None:
    """Split the likeliest filters for which curvature outweighs the noise, while there is room."""
    for _ in range(len(bank)):
        wide, spare = heaviest(bank, assumed.range_noise**2), lightest(bank)
        if wide < 0 or bank[spare].weight >= NEGLIGIBLE * bank[wide].weight:
            return
        bank[spare] = bank[wide]
        split(bank[wide], bank[spare], SPLIT_SHIFT)


@kernel
def suppose_manoeuvres(bank: Array, assumed: Record, seconds: float) -> None:
    """Copy the likeliest filter into each manoeuvre, over filters that are less likely still."""
    best = heaviest(bank, 0.0)
    chance = (1 - math.exp(-assumed.turn_rate * seconds)) / (TURNS + 1)
    fan = 2 * assumed.turn_angle / TURNS
    for manoeuvre in range(TURNS + 1):
        spare = lightest(bank)
        if bank[spare].weight >= chance or spare == best:
            return
        bank[spare] = bank[best]
        kalman, change = bank[spare], assumed.speed_change
        if manoeuvre < TURNS:
            turn(kalman, (manoeuvre + 0.5) * fan - assumed.turn_angle, ARC_SHARE * fan)
            change *= TURN_SLIP
        kalman.cov[VX, VX] += change**2
        kalman.cov[VY, VY] += change**2
        kalman.weight = chance


@kernel
def heaviest(bank: Array, curvature: float) -> int:
    """The likeliest filter of those with at least that curvature, or −1."""
    found, weight = -1, 0.0
    for index in range(len(bank)):
        if bank[index].curvature >= curvature and bank[index].weight > weight:
            found, weight = index, bank[index].weight
    return found


@kernel
def lightest(bank: Array) -> int:
    found = 0
    for index in range(len(bank)):
        if bank[index].weight < bank[found].weight:
            found = index
    return found


@kernel
def weigh(bank: Array, assumed: Record, ping: Record) -> bool:
    """Weigh each filter by a range, correct those that explain it, and say whether any did."""
    as_outlier = assumed.outlier_rate / OUTLIER_SPAN
    total, explained = 0.0, False
    for kalman in bank:
        slant, variance = expect(kalman, ping)
        variance += kalman.curvature + assumed.range_noise**2
        innovation = ping.slant - slant
        density = math.exp(-0.5 * innovation**2 / variance) / math.sqrt(math.tau * variance)
        as_genuine = (1 - assumed.outlier_rate) * density
        if as_genuine > as_outlier:
            correct(kalman, innovation, variance)
            explained |= kalman.weight > DEAD
        kalman.weight *= as_genuine + as_outlier
        total += kalman.weight
    for kalman in bank:
        kalman.weight /= total
    return explained


@kernel
def summarise(bank: Array, estimate: Record) -> None:
    """The mean and covariance of the whole mixture."""
    total = x = y = vx = vy = 0.0
    for kalman in bank:
        mean, weight = kalman.mean, kalman.weight
        x, y = x + weight * mean[X], y + weight * mean[Y]
        vx, vy = vx + weight * mean[VX], vy + weight * mean[VY]
        total += weight
    estimate.x, estimate.y, estimate.vx, estimate.vy = x / total, y / total, vx / total, vy / total

    estimate.var_x = estimate.var_y = estimate.cov_xy = 0.0
    for kalman in bank:
        cov, weight = kalman.cov, kalman.weight / total
        x, y = kalman.mean[X] - estimate.x, kalman.mean[Y] - estimate.y
        estimate.var_x += weight * (cov[X, X] + x * x)
        estimate.var_y += weight * (cov[Y, Y] + y * y)
        estimate.cov_xy += weight * (cov[X, Y] + x * y)
