"""Estimating each target of a log in the way that was asked for."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from marl.core.errors import UserError
from marl.navigation.logs import trust
from marl.navigation.logs.filtering import causal_fit
from marl.navigation.logs.fit import Fit, fresh_ranges
from marl.navigation.logs.reading import Log
from marl.navigation.logs.smoothing import smooth_fit
from marl.navigation.logs.survey import survey_fit
from marl.navigation.settings import ESTIMATORS, EstimatorName, FilterSettings

Method = EstimatorName | Literal["smooth", "fixed"]
# These estimate the depth and the noise too.
LEARNING = (*(name for name, x in ESTIMATORS.items() if x.learns), "smooth", "fixed")
FEWEST_RANGES = 4  # for a fit to the whole log


@dataclass(frozen=True)
class Estimated:
    rows: pd.DataFrame  # one target's part of the log, without placeholders
    fit: Fit
    warnings: list[str]


def estimate_targets(log: Log, method: Method, settings: FilterSettings) -> dict[str, Estimated]:
    return {
        target: estimate_target(rows, method, settings)
        for target, rows in log.rows.groupby("target")
    }


def estimate_target(rows: pd.DataFrame, method: Method, settings: FilterSettings) -> Estimated:
    rows, warnings = trust.without_placeholders(rows)
    rows, more = trust.without_absurdities(rows)
    warnings += [*more, *trust.doubts_of_log(rows)]
    if method not in LEARNING:
        for row in rows.index[rows["range"].notna() & rows["depth"].isna()][:1]:
            raise UserError(
                f"row {row}: {method} needs the target's depth. Add a `depth` column or"
                " --depth METRES, or leave out --estimator."
            )

    if method != "smooth" and method != "fixed":
        fit = causal_fit(rows, method, settings)
    elif (fresh_ranges(rows) > 0).sum() < FEWEST_RANGES:
        return Estimated(rows, Fit.without_fix(rows.index), warnings)
    else:
        fit = survey_fit(rows, settings) if method == "fixed" else smooth_fit(rows, settings)

    if method == "fixed":
        warnings += trust.doubts_of_stillness(fit)
    if method == "kalman_bank":
        warnings += trust.doubts_of_noise(fit)
    if method in LEARNING and rows["range"].count() >= trust.FEW:
        warnings += trust.doubts_of_fit(rows, fit)
    return Estimated(rows, fit, warnings)
