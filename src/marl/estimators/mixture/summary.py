"""What the rest of the vehicle sees of the mixture."""

import math

from marl.core.kernel import kernel
from marl.core.lanes import (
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
from marl.estimators.covariance import collapse, weighted
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.diving import is_diver
from marl.estimators.mixture.hypothesis import VX, VY, X, Y, cov
from marl.estimators.mixture.ranging import CAUTION


@kernel
def mean(table: Array, row: int) -> float:
    sums = pack(table, 0)[h.GRACE] * 0.0
    for at in range(len(table)):
        sums += weighted(pack(table, at)[h.WEIGHT], pack(table, at)[row])
    return total(sums)


@kernel
def summarise(table: Array, track: Record, estimate: Record) -> None:
    """The mean and covariance of the whole mixture."""
    collapse(h.PARTS, table, h.WEIGHT, 1.0, estimate)
    estimate.x, estimate.y = track.x + estimate.x, track.y + estimate.y
    estimate.depth = math.sqrt(max(mean(table, h.DEPTH) + track.given**2, 0.0))
    estimate.scale, estimate.offset = 1 + mean(table, h.SCALE), mean(table, h.OFFSET)

    var_v = var_depth = noise = divers = pack(table, 0)[h.GRACE] * 0.0
    for at in range(len(table)):
        filters = pack(table, at)
        weight = filters[h.WEIGHT]
        vx, vy = filters[VX] - estimate.vx, filters[VY] - estimate.vy
        var_v += weighted(weight, filters[cov(VX, VX)] + filters[cov(VY, VY)] + vx * vx + vy * vy)
        squared = h.squared_depth(filters, track)
        deeper = sqrt(squared + sqrt(at_least(filters[cov(h.DEPTH, h.DEPTH)], 0.0)))
        within, between = deeper - sqrt(squared), sqrt(squared) - estimate.depth
        var_depth += weighted(weight, within * within + between * between)
        noise += weighted(weight, sqrt(filters[h.NOISE]))
        divers += where(is_diver(filters), weight, 0.0)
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
