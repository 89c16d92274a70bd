"""The estimate after each row of a log."""

import numpy as np
import pandas as pd

from marl.navigation.estimators import make_estimator
from marl.navigation.estimators.estimator import ESTIMATE, PING
from marl.navigation.settings import EstimatorName, FilterSettings

MEDIAN_JUMP = 0.954  # the median distance between two standard normal draws


def estimate_track(
    log: pd.DataFrame, name: EstimatorName, settings: FilterSettings
) -> pd.DataFrame:
    """Each row uses the ranges up to its own time. Rows before the first fix hold only the time."""
    pings = np.zeros((len(log), 1, 1, 1), PING)
    for field, role in (("x", "x"), ("y", "y"), ("depth", "depth"), ("slant", "range")):
        pings[field][:, 0, 0, 0] = log[role]
    estimator, here = make_estimator(name, settings, 1, 1), np.ones(1, np.bool_)
    estimates = np.zeros(len(log), ESTIMATE)
    for row, seconds in enumerate(log["time"].diff().fillna(0)):
        estimator.update(here, pings[row], seconds)
        estimates[row] = estimator.estimates[0, 0]

    found = pd.DataFrame(estimates, log.index)
    track = found[["x", "y", "vx", "vy"]].assign(
        sigma_x=np.sqrt(found["var_x"]), sigma_y=np.sqrt(found["var_y"]), cov_xy=found["cov_xy"]
    )
    if "true_x" in log:
        track["error"] = np.hypot(track["x"] - log["true_x"], track["y"] - log["true_y"])
    track = track.where(found["fixed"]).round(4)
    track.insert(0, "time", log["time"])
    return track.assign(ranges=found["ranges"])


def misfit(log: pd.DataFrame, track: pd.DataFrame) -> float:
    """The scatter of the later ranges about what the track foretold; NaN if there are few."""
    before, seconds = track.shift(), log["time"].diff()
    x, y = (before[axis] + seconds * before[f"v{axis}"] - log[axis] for axis in "xy")
    residuals = (log["range"] - np.sqrt(x**2 + y**2 + log["depth"] ** 2)).dropna()
    # Differences cancel the scale factor's bias, and a median ignores echoes.
    jumps = residuals.iloc[len(residuals) // 2 :].diff().abs()
    return float(jumps.median() / MEDIAN_JUMP) if len(jumps) >= 10 else np.nan


def describe(
    log: pd.DataFrame, track: pd.DataFrame, name: EstimatorName, settings: FilterSettings
) -> str:
    """A few lines on how it went."""
    last, lines = track.iloc[-1], [f"{len(log):,} rows, {log['range'].count():,} with a range."]
    if np.isnan(last["x"]):
        lines.append("There is no fix: it takes four ranges, from places that are not in line.")
    else:
        x, y = (f"{last[axis]:.1f} ± {last[f'sigma_{axis}']:.1f} m" for axis in "xy")
        lines.append(f"Last estimate: x = {x}, y = {y}.")
    if "error" in track and track["error"].count():
        lines.append(f"Median error: {track['error'].median():.2f} m.")
    if restarts := (track["ranges"].diff() < 0).sum():
        lines.append(f"The estimator lost the target and started again {restarts:,} time(s).")
    if name == "kalman_bank" and (scatter := misfit(log, track)) > 2 * settings.range_noise:
        lines.append(
            f"Do not trust this track: the ranges scatter by {scatter:.1f} m about it, and"
            f" range_noise is {settings.range_noise:g}. Check the depth, then raise range_noise."
        )
    return "\n".join(lines)
