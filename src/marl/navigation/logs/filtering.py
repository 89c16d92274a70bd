"""An onboard estimator run over a log: each row uses only the ranges up to its own time."""

import numpy as np
import pandas as pd

from marl.navigation.estimators import make_estimator
from marl.navigation.estimators.estimator import ESTIMATE, PING
from marl.navigation.logs.fit import COLUMNS, LEAST_NOISE, Fit
from marl.navigation.settings import EstimatorName, FilterSettings


def causal_fit(rows: pd.DataFrame, name: EstimatorName, settings: FilterSettings) -> Fit:
    pings = np.zeros((len(rows), 1, 1, 1), PING)
    for field, role in (("x", "x"), ("y", "y"), ("depth", "depth"), ("slant", "range")):
        pings[field][:, 0, 0, 0] = rows[role]
    estimator, here = make_estimator(name, settings, 1, 1), np.ones(1, np.bool_)
    records, intervals = np.zeros(len(rows), ESTIMATE), rows["time"].diff().fillna(0)
    for row, seconds in enumerate(intervals):
        estimator.update(here, pings[row], seconds)
        records[row] = estimator.estimates[0, 0]

    found = pd.DataFrame(records, rows.index)
    if name != "mixture_kalman":  # the others take the depth and the noise as they are given
        found = found.assign(depth=rows["depth"], noise=settings.range_noise, scale=1.0)
    estimates = found[COLUMNS].where(found["fixed"])
    before = estimates.shift()
    x, y = (before[axis] + intervals * before[f"v{axis}"] - rows[axis] for axis in "xy")
    expected = found["scale"] * np.sqrt(x**2 + y**2 + estimates["depth"] ** 2) + found["offset"]
    estimates = estimates.assign(
        residual=rows["range"] - expected,
        outlier=found["outlier"].where(rows["range"].notna()),
        ranges=found["ranges"],
    )
    last = found.iloc[-1]
    return Fit(estimates, max(last["noise"], LEAST_NOISE), last["scale"], last["offset"])
