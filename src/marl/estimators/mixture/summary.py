"""What the rest of the vehicle sees of the mixture."""

import math

from marl.core.kernel import kernel
from marl.core.lanes import (
    Lanes,
    at_least,
    column,
    columns,
    pack,
    sqrt,
    total,
    where,
)
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators import kalman
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.diving import is_diver
from marl.estimators.mixture.hypothesis import VX, VY, X, Y, cov
from marl.estimators.mixture.ranging import CAUTION


@kernel
def weighted(weight: Lanes, values: Lanes) -> Lanes:
    """A free column counts for nothing, even if it holds NaN."""
    return where(weight > 0, weight * values, 0.0)


@kernel
def mean(table: Array, row: int) -> float:
    sums = pack(table, 0)[h.GRACE] * 0.0
    for at in range(len(table)):
        sums += weighted(pack(table, at)[h.WEIGHT], pack(table, at)[row])
    return total(sums)


@kernel
def summarise(table: Array, track: Record, estimate: Record) -> None:
    """The mean and covariance of the whole mixture."""
    mean_x, mean_y = mean(table, X), mean(table, Y)
    estimate.x, estimate.y = track.x + mean_x, track.y + mean_y
    estimate.vx, estimate.vy = mean(table, VX), mean(table, VY)
    estimate.depth = math.sqrt(max(mean(table, h.DEPTH) + track.given**2, 0.0))
    estimate.scale, estimate.offset = 1 + mean(table, h.SCALE), mean(table, h.OFFSET)

    var_x = var_y = cov_xy = var_v = var_depth = noise = divers = pack(table, 0)[h.GRACE] * 0.0
    for at in range(len(table)):
        filters = pack(table, at)
        weight, x, y = filters[h.WEIGHT], filters[X] - mean_x, filters[Y] - mean_y
        var_x += weighted(weight, filters[cov(X, X)] + x * x)
        var_y += weighted(weight, filters[cov(Y, Y)] + y * y)
        cov_xy += weighted(weight, filters[cov(X, Y)] + x * y)
        vx, vy = filters[VX] - estimate.vx, filters[VY] - estimate.vy
        var_v += weighted(weight, filters[cov(VX, VX)] + filters[cov(VY, VY)] + vx * vx + vy * vy)
        squared = h.squared_depth(filters, track)
        deeper = sqrt(squared + sqrt(at_least(filters[cov(h.DEPTH, h.DEPTH)], 0.0)))
        within, between = deeper - sqrt(squared), sqrt(squared) - estimate.depth
        var_depth += weighted(weight, within * within + between * between)
        noise += weighted(weight, sqrt(filters[h.NOISE]))
        divers += where(is_diver(filters), weight, 0.0)
    estimate.var_x, estimate.var_y, estimate.cov_xy = total(var_x), total(var_y), total(cov_xy)
    estimate.var_v, estimate.var_depth = total(var_v) / 2, total(var_depth)
    estimate.noise, estimate.diving = total(noise) / math.sqrt(CAUTION), total(divers)


@kernel
def sample(table: Array, track: Record, bank: Array) -> None:
    """Fill a small bank with hypotheses at even steps through the weight."""
    drawn, owed = 0, 0.5
    for index in range(columns(table)):
        one = column(table, index)
        owed += one[h.WEIGHT] * columns(bank)
        while owed >= 1 and drawn < columns(bank):
            shown = column(bank, drawn)
            for part in range(VY + 1):
                shown[part] = one[part]
                for other in range(part + 1):
                    shown[kalman.cov(part, other)] = one[cov(part, other)]
            shown[X] += track.x
            shown[Y] += track.y
            shown[kalman.WEIGHT] = 1 / columns(bank)
            drawn, owed = drawn + 1, owed - 1


@kernel
def describe_drop(track: Record, speed: float, estimate: Record, bank: Array) -> None:
    """Before any range, the target is where it was dropped, or as far off as it could have gone."""
    estimate.x, estimate.y, estimate.var_v, estimate.scale = track.x, track.y, speed**2, 1.0
    estimate.var_x = estimate.var_y = track.drop_spread**2 + (speed * estimate.silence) ** 2
    shown = column(bank, 0)
    shown[X], shown[Y], shown[kalman.WEIGHT] = track.x, track.y, 1.0
    kalman.begin(shown, math.sqrt(estimate.var_x), speed, 0.0)
