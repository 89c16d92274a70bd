"""Linear least squares over the latest ranges, for a target that is taken to be still."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import planar_range
from marl.core.records import Record, fields, record_type
from marl.core.spaces import Array
from marl.estimators.estimator import Estimator
from marl.estimators.settings import FilterSettings

CIRCLE = record_type("x y radius")
FEWEST_RANGES = 4
IN_LINE = 1e-4  # positions whose scatter has det / trace² under this cannot fix a point


class LeastSquares(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        self.circles = np.zeros((worlds, targets, settings.window), CIRCLE)

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        update(which, pings, self.circles, self.estimates)

    def state(self) -> dict[str, Array]:
        return super().state() | fields(circles=self.circles)


@kernel
def update(which: Array, pings: Array, circles: Array, estimates: Array) -> None:
    worlds, targets, vehicles = pings.shape
    window = circles.shape[2]
    for world in range(worlds):
        for target in range(targets if which[world] else 0):
            estimate = estimates[world, target]
            for vehicle in range(vehicles):
                ping = pings[world, target, vehicle]
                if not math.isnan(ping.slant):
                    circle = circles[world, target, estimate.ranges % window]
                    circle.x, circle.y = ping.x, ping.y
                    circle.radius = planar_range(ping.slant, ping.depth)
                    estimate.ranges += 1
            if estimate.ranges >= FEWEST_RANGES:
                fit(circles[world, target], min(estimate.ranges, window), estimate)


@kernel
def fit(circles: Array, count: int, estimate: Record) -> None:
    """Solve rows [2x, 2y, −1] against b = x² + y² − r². Centring the sums drops the last column."""
    origin = circles[0]  # any point nearby keeps the squares small
    sum_x = sum_y = sum_b = xx = xy = yy = xb = yb = bb = 0.0
    for index in range(count):
        circle = circles[index]
        x, y = circle.x - origin.x, circle.y - origin.y
        b = x * x + y * y - circle.radius**2
        sum_x, sum_y, sum_b = sum_x + x, sum_y + y, sum_b + b
        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        xb, yb, bb = xb + x * b, yb + y * b, bb + b * b
    x, y, b = sum_x / count, sum_y / count, sum_b / count
    xx, xy, yy = xx - x * sum_x, xy - x * sum_y, yy - y * sum_y
    xb, yb, bb = xb - x * sum_b, yb - y * sum_b, bb - b * sum_b
    det = xx * yy - xy * xy
    if det <= IN_LINE * (xx + yy) ** 2:
        return

    x, y = (yy * xb - xy * yb) / (2 * det), (xx * yb - xy * xb) / (2 * det)
    estimate.x, estimate.y, estimate.fixed = origin.x + x, origin.y + y, True
    # The usual covariance of a regression, from the residuals. It cannot see a bias.
    residual = max(bb - 2 * (x * xb + y * yb), 0.0) / (count - 3)
    spread = residual / (4 * det)
    estimate.var_x, estimate.var_y, estimate.cov_xy = spread * yy, spread * xx, -spread * xy
