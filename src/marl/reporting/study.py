"""What a report is made from: scored runs, grouped by their settings, and their statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from marl.core.spaces import Array
from marl.runs.metrics import Row

RESAMPLES = 10_000


@dataclass(frozen=True)
class ScoredRun:
    path: Path
    seed: int
    step: int  # of the checkpoint that was scored
    episodes: int
    scores: dict[str, float]  # a metric that no episode had is absent
    rows: list[Row]  # metrics.csv
    scenes: dict[str, Array]  # tracking only: the first episode, [time, ...]
    errors: Array | None  # tracking only: seconds and the median error in metres, [2, time]


@dataclass(frozen=True)
class Variant:
    """Runs that differ only in their seed."""

    name: str
    environment: str
    settings: dict[str, Any]  # by dotted key: those in which the study's variants differ
    headline: list[str]  # the metrics that are shown first, and drawn
    runs: list[ScoredRun]

    @cached_property
    def scores(self) -> dict[str, dict[str, Any]]:
        names = dict.fromkeys(name for run in self.runs for name in run.scores)
        columns = {x: [run.scores[x] for run in self.runs if x in run.scores] for x in names}
        return {name: across_seeds(values) for name, values in columns.items()}


@dataclass(frozen=True)
class Study:
    variants: list[Variant]
    checkpoint: str
    left_out: dict[str, str]  # a run's folder -> why

    def by_environment(self) -> dict[str, list[Variant]]:
        """Scores from different environments share no table or axis."""
        names = dict.fromkeys(variant.environment for variant in self.variants)
        return {name: [x for x in self.variants if x.environment == name] for name in names}

    def summary(self) -> dict[str, Any]:
        """What `report --json` prints."""
        variants = [
            {
                "name": variant.name,
                "settings": variant.settings,
                "metrics": variant.scores,
                "runs": [
                    {
                        "path": str(run.path),
                        "seed": run.seed,
                        "step": run.step,
                        "episodes": run.episodes,
                        "metrics": run.scores,
                    }
                    for run in variant.runs
                ],
            }
            for variant in self.variants
        ]
        return {"checkpoint": self.checkpoint, "variants": variants, "left_out": self.left_out}


def interquartile_mean(values: Array, axis: int = 0) -> Any:
    return stats.trim_mean(values, 0.25, axis=axis)


def across_seeds(values: Sequence[float]) -> dict[str, Any]:
    """The interquartile mean of one figure a run, and its 95% percentile bootstrap interval."""
    sample, interval = np.sort(values), [None, None]
    if len(sample) > 1:
        result = stats.bootstrap(
            (sample,), interquartile_mean, n_resamples=RESAMPLES, method="percentile", rng=0
        )
        interval = np.array(result.confidence_interval).tolist()
    return {"iqm": float(interquartile_mean(sample)), "ci95": interval, "count": len(sample)}
