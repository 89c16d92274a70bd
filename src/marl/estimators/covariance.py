"""The arithmetic of Kalman filters whose state begins with a position and a velocity.

A function takes a table of filters, a pack or a single one (see `lanes`). A filter's rows hold its
mean, and then its covariance's lower triangle. `parts` lists the rows of the mean. It is a tuple so
that its length is known as the loops are compiled.
"""

from typing import TypeAlias

from marl.core.kernel import kernel
from marl.core.lanes import Filters, Lanes, pack, total, where
from marl.core.records import Record
from marl.core.spaces import Array

Parts: TypeAlias = tuple[int, ...]
X, Y, VX, VY = range(4)


@kernel
def entry(parts: Parts, first: int, second: int) -> int:
    """The row that holds the covariance of two parts of the mean."""
    high, low = max(first, second), min(first, second)
    return len(parts) + (high * (high + 1) >> 1) + low


@kernel
def run_on(parts: Parts, filters: Filters, position: int, velocity: int, seconds: float) -> None:
    variance, mixed = entry(parts, position, position), entry(parts, position, velocity)
    filters[position] += seconds * filters[velocity]
    # The variance takes the old covariance with the velocity here, and the new one below.
    filters[variance] += seconds * filters[mixed]
    for part in range(len(parts)):
        if part != position:
            filters[entry(parts, position, part)] += seconds * filters[entry(parts, velocity, part)]
    filters[variance] += seconds * filters[mixed]


@kernel
def rotate_velocity(parts: Parts, filters: Filters, cos: Lanes, sin: Lanes) -> None:
    vx, vy = filters[VX], filters[VY]
    filters[VX], filters[VY] = cos * vx - sin * vy, sin * vx + cos * vy
    for part in range(len(parts)):
        if part != VX and part != VY:
            first, second = entry(parts, VX, part), entry(parts, VY, part)
            x, y = filters[first], filters[second]
            filters[first], filters[second] = cos * x - sin * y, sin * x + cos * y
    var_x, mixed, var_y = entry(parts, VX, VX), entry(parts, VX, VY), entry(parts, VY, VY)
    xx, xy, yy = filters[var_x], filters[mixed], filters[var_y]
    filters[var_x] = cos * cos * xx - 2 * cos * sin * xy + sin * sin * yy
    filters[var_y] = sin * sin * xx + 2 * cos * sin * xy + cos * cos * yy
    filters[mixed] = cos * sin * (xx - yy) + (cos * cos - sin * sin) * xy


@kernel
def doubt_velocity(parts: Parts, filters: Filters, across: Lanes, along: Lanes) -> None:
    """Add variances to the course, in rad², and to the speed, as a share of it squared."""
    vx, vy = filters[VX], filters[VY]
    filters[entry(parts, VX, VX)] += across * vy * vy + along * vx * vx
    filters[entry(parts, VY, VY)] += across * vx * vx + along * vy * vy
    filters[entry(parts, VX, VY)] += (along - across) * vx * vy


@kernel
def variance_along(parts: Parts, filters: Filters, x: Lanes, y: Lanes) -> Lanes:
    """Of the position, in a direction."""
    var_x, var_y = filters[entry(parts, X, X)], filters[entry(parts, Y, Y)]
    return var_x * x * x + 2 * filters[entry(parts, X, Y)] * x * y + var_y * y * y


@kernel
def curvature(parts: Parts, filters: Filters, x: Lanes, y: Lanes, inverse: Lanes) -> Lanes:
    """The variance that a ring adds by bending away from its tangent, across the filter's width.

    `inverse` is 1 / the range, and (x, y) the line of sight multiplied by that.
    """
    width = filters[entry(parts, X, X)] + filters[entry(parts, Y, Y)]
    bend = (width - variance_along(parts, filters, x, y)) * inverse
    return 0.5 * bend * bend


@kernel
def correct(parts: Parts, filters: Filters, link: Filters, miss: Lanes, precision: Lanes) -> None:
    """Take in a range, given its covariance with the mean, its miss and 1 / the miss's variance."""
    for part in range(len(parts)):
        gain = link[part] * precision
        filters[part] += gain * miss
        for other in range(part + 1):
            filters[entry(parts, part, other)] -= gain * link[other]


@kernel
def separate(
    parts: Parts, one: Filters, twin: Filters, link: Filters, x: float, y: float, stride: float
) -> None:
    """Move two copies of a filter apart, so that together they keep its mean and covariance.

    Each moves by `stride` times its covariance with the position along (x, y).
    """
    for part in range(len(parts)):
        link[part] = stride * (one[entry(parts, part, X)] * x + one[entry(parts, part, Y)] * y)
    for part in range(len(parts)):
        one[part] += link[part]
        twin[part] -= link[part]
        for other in range(part + 1):
            row = entry(parts, part, other)
            one[row] = twin[row] = one[row] - link[part] * link[other]


@kernel
def weighted(weight: Lanes, values: Lanes) -> Lanes:
    """A free column counts for nothing, even if it holds NaN."""
    return where(weight > 0, weight * values, 0.0)


@kernel
def row_sum(table: Array, row: int) -> float:
    sums = pack(table, 0)[row]
    for at in range(1, len(table)):
        sums += pack(table, at)[row]
    return total(sums)


@kernel
def normalise(table: Array, weights: int) -> None:
    factor = 1 / row_sum(table, weights)
    for at in range(len(table)):
        pack(table, at)[weights] *= factor


@kernel
def collapse(parts: Parts, table: Array, weights: int, whole: float, estimate: Record) -> None:
    """Write a mixture's mean and its position's covariance. The row `weights` sums to `whole`."""
    x = y = vx = vy = var_x = var_y = cov_xy = weighted(pack(table, 0)[weights], 0.0)
    for at in range(len(table)):
        filters = pack(table, at)
        weight = filters[weights]
        x, y = x + weighted(weight, filters[X]), y + weighted(weight, filters[Y])
        vx, vy = vx + weighted(weight, filters[VX]), vy + weighted(weight, filters[VY])
    estimate.x, estimate.y = total(x) / whole, total(y) / whole
    estimate.vx, estimate.vy = total(vx) / whole, total(vy) / whole
    for at in range(len(table)):
        filters = pack(table, at)
        weight, x, y = filters[weights], filters[X] - estimate.x, filters[Y] - estimate.y
        var_x += weighted(weight, filters[entry(parts, X, X)] + x * x)
        var_y += weighted(weight, filters[entry(parts, Y, Y)] + y * y)
        cov_xy += weighted(weight, filters[entry(parts, X, Y)] + x * y)
    estimate.var_x, estimate.var_y = total(var_x) / whole, total(var_y) / whole
    estimate.cov_xy = total(cov_xy) / whole
