"""What is said of a metric over many episodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from marl.core.spaces import Array
from marl.evaluation.episodes import AGENT
from marl.reporting.statistics import mean_interval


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
                "p5": float(np.percentile(values, 5)) if some else None,
                "p95": float(np.percentile(values, 95)) if some else None,
                "ci95": list(mean_interval(values, not summed))
                if len(values) > 1
                else [None, None],
                "count": len(values),
            }
    return summary
