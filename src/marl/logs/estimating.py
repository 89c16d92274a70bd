"""Estimating each target of a log in the way that was asked for."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from marl.core.errors import UserError
from marl.estimators.registry import ESTIMATORS, EstimatorName
from marl.estimators.settings import FilterSettings
from marl.logs import trust
from marl.logs.filtering import causal_fit
from marl.logs.fit import Fit, fresh_ranges
from marl.logs.fixes import Fixes
from marl.logs.offset import corrected, find_offset, widened
from marl.logs.reading import Log
from marl.logs.smoothing import smooth_fit
from marl.logs.survey import survey_fit

Method = EstimatorName | Literal["smooth", "fixed"]
FEWEST_RANGES = 4  # for a fit to the whole log


@dataclass(frozen=True)
class Estimated:
    rows: pd.DataFrame  # one target's part of the log, with only the ranges that were used
    fit: Fit
    warnings: list[str]


def learns(method: Method) -> bool:
    """Whether it estimates the depth and the noise too, as any fit to the whole log does."""
    return method not in ESTIMATORS or ESTIMATORS[method].learns


def estimate_targets(log: Log, method: Method, settings: FilterSettings) -> dict[str, Estimated]:
    return {
        target: estimate_target(rows, method, settings, log.fixes)
        for target, rows in log.rows.groupby("target")
    }


def estimate_target(
    rows: pd.DataFrame, method: Method, settings: FilterSettings, fixes: Fixes | None = None
) -> Estimated:
    """With `fixes`, their clock may differ from the ranges'."""
    rows, warnings = trust.without_placeholders(trust.without_holds(rows))
    rows, more = trust.without_absurdities(rows)
    warnings += more
    if not learns(method):
        for row in rows.index[rows["range"].notna() & rows["depth"].isna()][:1]:
            raise UserError(
                f"row {row}: {method} needs the target's depth. Add a `depth` column or"
                " --depth METRES, or leave out --estimator."
            )
    if "doubted" in rows and rows["range"][rows["doubted"] > 0].count():
        sure = rows.assign(range=rows["range"].mask(rows["doubted"] > 0))
        judge = "fixed" if method == "fixed" else "smooth"  # a filter would stray too soon
        rows, more = trust.without_frozen(rows, fit_target(sure, judge, settings))
        warnings += more
    warnings += trust.doubts_of_log(rows)

    fit = fit_target(rows, method, settings)
    whole, still = method not in ESTIMATORS, method == "fixed"
    offset = fixes and learns(method) and find_offset(rows, fit, fixes, settings, whole, still)
    if fixes and offset:
        if offset.is_clear:
            rows = corrected(rows, fixes, offset.seconds)
            fit = fit_target(rows, method, settings)
            warnings.append(
                f"The positions' clock seems {abs(offset.seconds):.1f} ± {offset.error:.1f} s"
                f" {'ahead of' if offset.seconds > 0 else 'behind'} the ranges'. That is corrected."
            )
        fit = widened(fit, offset)

    if still:
        warnings += trust.doubts_of_stillness(fit)
    if method in ESTIMATORS and ESTIMATORS[method].needs_true_noise:
        warnings += trust.doubts_of_noise(fit)
    if learns(method) and rows["range"].count() >= trust.FEW:
        warnings += trust.doubts_of_fit(rows, fit)
    return Estimated(rows, fit, warnings)


def fit_target(rows: pd.DataFrame, method: Method, settings: FilterSettings) -> Fit:
    if method in ESTIMATORS:
        return causal_fit(rows, method, settings)
    if (fresh_ranges(rows) > 0).sum() < FEWEST_RANGES:
        return Fit.without_fix(rows.index)
    return survey_fit(rows, settings) if method == "fixed" else smooth_fit(rows, settings)
