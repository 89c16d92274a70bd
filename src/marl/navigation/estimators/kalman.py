"""One extended Kalman filter over a target's position, its velocity and the ranges' scale."""

import math

from marl.core.kernel import kernel
from marl.core.records import Record, record_type

X, Y, VX, VY, SCALE = range(5)
SIZE = 5
# `curvature` is the variance that the last range's ring added by bending across the uncertainty.
# `link` is scratch: the covariance of the state with that range.
FILTER = record_type(
    "weight curvature", mean=(float, SIZE), cov=(float, (SIZE, SIZE)), link=(float, SIZE)
)


@kernel
def begin(kalman: Record, position: float, velocity: float, scale: float) -> None:
    """Set the covariance from three standard deviations, with no correlations."""
    cov = kalman.cov
    for row in range(SIZE):
        for column in range(SIZE):
            cov[row, column] = 0.0
    cov[X, X] = cov[Y, Y] = position**2
    cov[VX, VX] = cov[VY, VY] = velocity**2
    cov[SCALE, SCALE] = scale**2


@kernel
def predict(kalman: Record, seconds: float, velocity_variance: float) -> None:
    """Change the velocity by noise of that variance on each axis, then run straight."""
    mean, cov = kalman.mean, kalman.cov
    for position in range(X, Y + 1):
        velocity = position + VX
        mean[position] += seconds * mean[velocity]
        cov[velocity, velocity] += velocity_variance
        for other in range(SIZE):
            cov[position, other] += seconds * cov[velocity, other]
        for other in range(SIZE):
            cov[other, position] += seconds * cov[other, velocity]


@kernel
def turn(kalman: Record, angle: float, doubt: float) -> None:
    """Turn the velocity by an angle, which has `doubt` as its standard deviation."""
    mean, cov = kalman.mean, kalman.cov
    cos, sin = math.cos(angle), math.sin(angle)
    mean[VX], mean[VY] = cos * mean[VX] - sin * mean[VY], sin * mean[VX] + cos * mean[VY]
    for other in range(SIZE):
        x, y = cov[VX, other], cov[VY, other]
        cov[VX, other], cov[VY, other] = cos * x - sin * y, sin * x + cos * y
    for other in range(SIZE):
        x, y = cov[other, VX], cov[other, VY]
        cov[other, VX], cov[other, VY] = cos * x - sin * y, sin * x + cos * y
    x, y = -doubt * mean[VY], doubt * mean[VX]
    cov[VX, VX] += x * x
    cov[VY, VY] += y * y
    cov[VX, VY] = cov[VY, VX] = cov[VX, VY] + x * y


@kernel
def expect(kalman: Record, ping: Record) -> tuple[float, float]:
    """The slant range expected, and its variance to first order."""
    mean, cov, link = kalman.mean, kalman.cov, kalman.link
    x, y = mean[X] - ping.x, mean[Y] - ping.y
    slant = math.sqrt(x * x + y * y + ping.depth**2) + 1e-9
    x, y = x / slant, y / slant
    by_x, by_y = mean[SCALE] * x, mean[SCALE] * y  # the gradient; by the scale it is `slant`
    for row in range(SIZE):
        link[row] = cov[row, X] * by_x + cov[row, Y] * by_y + cov[row, SCALE] * slant
    variance = link[X] * by_x + link[Y] * by_y + link[SCALE] * slant

    along_sight = cov[X, X] * x * x + 2 * cov[X, Y] * x * y + cov[Y, Y] * y * y
    across_sight = cov[X, X] + cov[Y, Y] - along_sight
    kalman.curvature = 0.5 * (across_sight / slant) ** 2
    return mean[SCALE] * slant, variance


@kernel
def correct(kalman: Record, innovation: float, variance: float) -> None:
    """Take in the range that `expect` predicted, given its miss and that miss's variance."""
    mean, cov, link = kalman.mean, kalman.cov, kalman.link
    precision = 1 / variance
    for row in range(SIZE):
        mean[row] += link[row] * innovation * precision
        for column in range(SIZE):
            cov[row, column] -= link[row] * link[column] * precision


@kernel
def split(kalman: Record, twin: Record, shift: float) -> None:
    """Part two copies of a filter, each `shift` deviations along the position's longest axis.

    Together they keep the mean and the covariance that the one had.
    """
    cov, link = kalman.cov, kalman.link
    angle = math.atan2(2 * cov[X, Y], cov[X, X] - cov[Y, Y]) / 2
    x, y = math.cos(angle), math.sin(angle)
    for row in range(SIZE):
        link[row] = cov[row, X] * x + cov[row, Y] * y
    stride = shift / math.sqrt(link[X] * x + link[Y] * y)
    for row in range(SIZE):
        kalman.mean[row] += stride * link[row]
        twin.mean[row] -= stride * link[row]
        for column in range(SIZE):
            cov[row, column] -= stride**2 * link[row] * link[column]
            twin.cov[row, column] = cov[row, column]
    kalman.weight = twin.weight = kalman.weight / 2
    kalman.curvature = twin.curvature = kalman.curvature * (1 - shift**2) ** 2
