"""Extended Kalman filters over a target's position, its velocity and the ranges' scale.

Each function takes a pack of filters or a single one (see `lanes`). Checkpoints store tables of
them whole, so the order of the rows is part of their format.
"""

import math

from marl.core.kernel import kernel
from marl.core.lanes import Filters, Lanes, sqrt
from marl.core.records import Record

X, Y, VX, VY, SCALE = range(5)
SIZE = 5
# The covariance's lower triangle follows the mean. CURVATURE is the variance that the last range's
# ring added by bending across the uncertainty.
WEIGHT, CURVATURE = 20, 21
ROWS = 22
LANES = 8  # filters in a pack


@kernel
def cov(first: int, second: int) -> int:
    """The row that holds the covariance of two parts of the mean."""
    high, low = max(first, second), min(first, second)
    return SIZE + (high * (high + 1) >> 1) + low


@kernel
def begin(filters: Filters, position: float, velocity: float, scale: float) -> None:
    """Set the covariance from three standard deviations, with no correlations."""
    for row in range(SIZE, WEIGHT):
        filters[row] = 0.0
    filters[cov(X, X)] = filters[cov(Y, Y)] = position**2
    filters[cov(VX, VX)] = filters[cov(VY, VY)] = velocity**2
    filters[cov(SCALE, SCALE)] = scale**2


@kernel
def predict(filters: Filters, seconds: float, velocity_variance: float) -> None:
    """Change the velocity by noise of that variance on each axis, then run straight."""
    for position in range(X, Y + 1):
        velocity = position + VX
        filters[position] += seconds * filters[velocity]
        filters[cov(velocity, velocity)] += velocity_variance
        # The variance takes the old covariance with the velocity here, and the new one below.
        filters[cov(position, position)] += seconds * filters[cov(position, velocity)]
        for part in range(SIZE):
            if part != position:
                filters[cov(position, part)] += seconds * filters[cov(velocity, part)]
        filters[cov(position, position)] += seconds * filters[cov(position, velocity)]


@kernel
def turn(filters: Filters, cos: Lanes, sin: Lanes, doubt: Lanes) -> None:
    """Turn the velocity by an angle, which has `doubt` as its standard deviation."""
    vx, vy = cos * filters[VX] - sin * filters[VY], sin * filters[VX] + cos * filters[VY]
    filters[VX], filters[VY] = vx, vy
    for part in range(SIZE):
        if part != VX and part != VY:
            x, y = filters[cov(VX, part)], filters[cov(VY, part)]
            filters[cov(VX, part)], filters[cov(VY, part)] = cos * x - sin * y, sin * x + cos * y
    xx, xy, yy = filters[cov(VX, VX)], filters[cov(VX, VY)], filters[cov(VY, VY)]
    x, y = -doubt * vy, doubt * vx
    filters[cov(VX, VX)] = cos * cos * xx - 2 * cos * sin * xy + sin * sin * yy + x * x
    filters[cov(VY, VY)] = sin * sin * xx + 2 * cos * sin * xy + cos * cos * yy + y * y
    filters[cov(VX, VY)] = cos * sin * (xx - yy) + (cos * cos - sin * sin) * xy + x * y


@kernel
def expect(filters: Filters, link: Filters, ping: Record) -> tuple[Lanes, Lanes]:
    """The slant range expected, and its variance to first order.

    The covariance of the mean with that range is left in `link`.
    """
    x, y = filters[X] - ping.x, filters[Y] - ping.y
    slant = sqrt(x * x + y * y + ping.depth**2) + 1e-9
    inverse = 1 / slant
    x, y = x * inverse, y * inverse
    by_x, by_y = filters[SCALE] * x, filters[SCALE] * y  # the gradient; by the scale it is `slant`
    for part in range(SIZE):
        link[part] = (
            filters[cov(part, SCALE)] * slant
            + filters[cov(part, X)] * by_x
            + filters[cov(part, Y)] * by_y
        )
    variance = link[X] * by_x + link[Y] * by_y + link[SCALE] * slant

    var_x, var_y = filters[cov(X, X)], filters[cov(Y, Y)]
    along_sight = var_x * x * x + 2 * filters[cov(X, Y)] * x * y + var_y * y * y
    bend = (var_x + var_y - along_sight) * inverse
    filters[CURVATURE] = 0.5 * bend * bend
    return filters[SCALE] * slant, variance


@kernel
def correct(filters: Filters, link: Filters, innovation: Lanes, precision: Lanes) -> None:
    """Take in the range that `expect` predicted, given its miss and 1 / that miss's variance."""
    for part in range(SIZE):
        gain = link[part] * precision
        filters[part] += gain * innovation
        for other in range(part + 1):
            filters[cov(part, other)] -= gain * link[other]


@kernel
def split(one: Filters, twin: Filters, link: Filters, shift: float) -> None:
    """Part two copies of a filter, each `shift` deviations along the position's longest axis.

    Together they keep the mean and the covariance that the one had.
    """
    angle = math.atan2(2 * one[cov(X, Y)], one[cov(X, X)] - one[cov(Y, Y)]) / 2
    x, y = math.cos(angle), math.sin(angle)
    for part in range(SIZE):
        link[part] = one[cov(part, X)] * x + one[cov(part, Y)] * y
    stride = shift / math.sqrt(link[X] * x + link[Y] * y)
    for part in range(SIZE):
        one[part] += stride * link[part]
        twin[part] -= stride * link[part]
        for other in range(part + 1):
            row = cov(part, other)
            one[row] = twin[row] = one[row] - stride**2 * link[part] * link[other]
    one[WEIGHT] = twin[WEIGHT] = one[WEIGHT] / 2
    one[CURVATURE] = twin[CURVATURE] = one[CURVATURE] * (1 - shift**2) ** 2
