"""What every way of estimating gives for one target, and the helpers that they share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from marl.core.spaces import Array
from marl.estimators.estimator import REGION_95
from marl.logs.reading import SOUND_SPEED

COLUMNS = ["x", "y", "vx", "vy", "var_x", "var_y", "cov_xy", "depth", "var_depth"]
MEDIAN_SIZE = 0.6745  # of a standard normal draw
FASTEST = 10.0  # m/s: a faster leap between rows is another vehicle, or a fault
LEAST_NOISE = 0.01  # metres: a log of exact ranges still needs a scale


@dataclass(frozen=True)
class Fit:
    """`estimates` has a row for each of the log's, which is NaN while there is no fix.

    Its columns are `COLUMNS`; `residual`, the row's range less the expected one; and `outlier`,
    the chance that it is an echo or a false detection.
    """

    estimates: pd.DataFrame
    noise: float  # the standard deviation of a genuine range
    scale: float = 1.0  # the ranges are `scale` × the distance + `offset`
    offset: float = 0.0

    @staticmethod
    def without_fix(rows: pd.Index) -> "Fit":
        return Fit(pd.DataFrame(np.nan, rows, [*COLUMNS, "residual", "outlier"]), np.nan)


def ellipse(estimate: pd.Series) -> Array:
    """Points round the region that holds the target 95% of the time, [point, 2]."""
    matrix = estimate[["var_x", "cov_xy", "cov_xy", "var_y"]].to_numpy(float).reshape(2, 2)
    variances, axes = np.linalg.eigh(matrix)
    axes[:, 0] *= np.sign(np.linalg.det(axes))  # counter-clockwise, as GeoJSON asks
    angles = np.linspace(0, 2 * np.pi, 49)[np.r_[:48, 0]]
    circle = np.c_[np.cos(angles), np.sin(angles)] * np.sqrt(REGION_95 * abs(variances))
    points: Array = estimate[["x", "y"]].to_numpy(float) + circle @ axes.T
    return points


def deviation(values: Array) -> float:
    """A standard deviation about zero that ignores outliers."""
    return max(float(np.median(abs(values))) / MEDIAN_SIZE, LEAST_NOISE)


def travel(heard: pd.DataFrame) -> Array:
    """How far the vehicle moves while each range's sound goes one way, as a complex number."""
    seconds = np.diff(heard["time"])
    legs = np.diff(heard["x"] + 1j * heard["y"]) / np.maximum(seconds, 1e-9)
    legs[abs(legs) > FASTEST] = 0
    # Of the legs before and after a range, the briefer tells its velocity best.
    before = np.r_[np.inf, seconds] < np.r_[seconds, np.inf]
    velocities = np.where(before, np.r_[0, legs], np.r_[legs, 0])
    moved: Array = velocities * heard["range"].to_numpy() / SOUND_SPEED
    return moved


def fresh_ranges(rows: pd.DataFrame) -> pd.Series:
    """The ranges, without those that only repeat the one before, as some modems' drivers do."""
    heard = rows["range"].dropna()
    repeats = heard.diff() == 0
    return rows["range"] if is_coarse(heard) else heard.mask(repeats).reindex(rows.index)


def is_coarse(ranges: pd.Series) -> bool:
    """Whether most ranges repeat because they change more slowly than their last digit."""
    steps = ranges.diff().abs().dropna()
    changes = steps[steps > 0]
    return bool((steps == 0).mean() > 0.75 and not changes.median() > 1.5 * changes.min())
