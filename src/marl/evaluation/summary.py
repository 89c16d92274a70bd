"""What is said of a metric over many episodes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from marl.core.spaces import Array
from marl.evaluation.episodes import AGENT


def summarize(metrics: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    """Each metric over the episodes that have it."""
    summary = {}
    for name, column in metrics.items():
        if not name.startswith(AGENT):
            values = column[np.isfinite(column)]
            some, summed = len(values) > 0, "return" in name or name == "length"
            summary[name] = {
                "mean": float(values.mean()) if some else None,
                "median": float(np.median(values)) if some else None,
                "p95": float(np.percentile(values, 95)) if some else None,
                "ci95": list(mean_interval(values, not summed))
                if len(values) > 1
                else [None, None],
                "count": len(values),
            }
    return summary


def mean_interval(values: Array, may_be_share: bool = True) -> tuple[float, float]:
    """A 95% interval for the mean of two or more values.

    Outcomes of 0 or 1 get Wilson's, which has width even if they are all alike. Others get
    Student's, cut off at 0 and 1 if they are shares.
    """
    from scipy.special import ndtri, stdtrit

    count, mean = len(values), float(values.mean())
    share = may_be_share and values.min() >= 0 and values.max() <= 1
    if share and np.isin(values, (0, 1)).all():
        weight = float(ndtri(0.975)) ** 2 / count
        middle = (mean + weight / 2) / (1 + weight)
        reach = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return min(mean, max(0.0, middle - reach)), max(mean, min(1.0, middle + reach))
    reach = float(stdtrit(count - 1, 0.975) * values.std(ddof=1)) / math.sqrt(count)
    low, high = mean - reach, mean + reach
    return (max(0.0, low), min(1.0, high)) if share else (low, high)
