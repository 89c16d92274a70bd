"""Extended Kalman filters over a target's position, its velocity and the ranges' scale.

Each function takes a pack of filters or a single one (see `covariance`). Checkpoints store tables
of them whole, so the order of the rows is part of their format.
"""

from marl.core.kernel import kernel
from marl.core.lanes import Filters, Lanes, sqrt
from marl.estimators.covariance import curvature, entry, run_on

PARTS = X, Y, VX, VY, SCALE = tuple(range(5))
SIZE = len(PARTS)
# The covariance's lower triangle follows the mean. CURVATURE is the variance that the last range's
# ring added by bending across the uncertainty.
WEIGHT, CURVATURE = 20, 21
ROWS = 22
LANES = 8  # filters in a pack


@kernel
def cov(first: int, second: int) -> int:
    return entry(PARTS, first, second)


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
        filters[cov(position + VX, position + VX)] += velocity_variance
        run_on(PARTS, filters, position, position + VX, seconds)


@kernel
def expect(
    filters: Filters, link: Filters, x: float, y: float, depth: float
) -> tuple[Lanes, Lanes]:
    """The slant range expected at (x, y) from that depth, and its variance to first order.

    The covariance of the mean with that range is left in `link`.
    """
    x, y = filters[X] - x, filters[Y] - y
    slant = sqrt(x * x + y * y + depth**2) + 1e-9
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
    filters[CURVATURE] = curvature(PARTS, filters, x, y, inverse)
    return filters[SCALE] * slant, variance
