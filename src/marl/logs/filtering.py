"""An onboard estimator run over a log: each row uses only the ranges up to its own time."""

from itertools import accumulate

import numpy as np
import pandas as pd

from marl.core.spaces import Array
from marl.estimators.estimator import ESTIMATE, PING
from marl.estimators.registry import ESTIMATORS, EstimatorName, make_estimator
from marl.estimators.settings import FilterSettings
from marl.logs.fit import COLUMNS, LEAST_NOISE, Fit

# From long straight legs, a filter that allows for motion can follow the ghost of a target that has
# none. So a second filter assumes none, and is believed while it foretells the ranges better.
CLEAR_LEAD = 5.0  # in log-likelihood
LONGEST_LEAD = 15.0  # either way, so that a change of motion soon shows
WALK_END = 6.0  # the variance of a random walk's end, over that of the walk about its own mean


def causal_fit(
    rows: pd.DataFrame, name: EstimatorName, settings: FilterSettings, drift: bool = True
) -> Fit:
    """With `drift`, a still target's ellipse allows for drift in the vehicle's own fixes."""
    pings = np.zeros((len(rows), 1, 1, 1), PING)
    for field, role in (("x", "x"), ("y", "y"), ("depth", "depth"), ("slant", "range")):
        pings[field][:, 0, 0, 0] = rows[role]
    intervals = rows["time"].diff().fillna(0)
    records = run(name, settings, pings, intervals)
    if ESTIMATORS[name].learns and settings.speed > 0:
        still = run(name, settings.model_copy(update={"speed": 0.0}), pings, intervals)
        chosen = seems_still(still["evidence"] - records["evidence"])
        records = np.where(chosen, with_wander(still, chosen) if drift else still, records)

    found = pd.DataFrame(records, rows.index)
    if not ESTIMATORS[name].learns:  # the others take the depth and the noise as they are given
        found = found.assign(depth=rows["depth"], noise=settings.range_noise, scale=1.0)
    estimates = found[COLUMNS].where(found["fixed"])
    before = estimates.shift()
    x, y = (before[axis] + intervals * before[f"v{axis}"] - rows[axis] for axis in "xy")
    expected = found["scale"] * np.sqrt(x**2 + y**2 + estimates["depth"] ** 2) + found["offset"]
    estimates = estimates.assign(
        residual=rows["range"] - expected,
        outlier=found["outlier"].where(rows["range"].notna()),
        ranges=found["ranges"],
        diving=found["diving"],
    )
    last = found.iloc[-1]
    return Fit(estimates, max(last["noise"], LEAST_NOISE), last["scale"], last["offset"])


def run(name: EstimatorName, settings: FilterSettings, pings: Array, intervals: pd.Series) -> Array:
    estimator, here = make_estimator(name, settings, 1, 1), np.ones(1, np.bool_)
    records = np.zeros(len(pings), ESTIMATE)
    for row, seconds in enumerate(intervals):
        estimator.update(here, pings[row], seconds)
        records[row] = estimator.estimates[0, 0]
    return records


def with_wander(still: Array, chosen: Array) -> Array:
    """A still target's estimate follows the drift in the vehicle's fixes, and the truth does not.

    The drift shows in how much more the estimates have scattered, in this spell, than they should.
    """
    spells, widened = np.cumsum(~chosen), still.copy()
    weights = pd.Series(chosen / np.maximum(still["var_x"] + still["var_y"], 1e-6))

    def mean_so_far(values: Array) -> Array:
        sums = (weights * values).groupby(spells).cumsum()
        return np.asarray((sums / weights.groupby(spells).cumsum()).fillna(0))

    x, y = (still[axis] - mean_so_far(still[axis]) for axis in "xy")
    excess = np.maximum(mean_so_far(x * x + y * y - still["var_x"] - still["var_y"]), 0)
    for name in ("var_x", "var_y"):
        widened[name] += WALK_END * excess / 2
    return widened


def seems_still(lead: Array) -> Array:
    """From the still filter's whole lead at each row, whether the last clear lead was its own."""
    recent = accumulate(
        np.diff(lead, prepend=0),
        lambda total, gain: min(max(total + gain, -LONGEST_LEAD), LONGEST_LEAD),
    )
    leads = pd.Series(np.fromiter(recent, float))
    return np.asarray(leads.where(abs(leads) > CLEAR_LEAD).ffill() > 0)
