"""Methods compared over all the tasks at once."""

import itertools
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from marl.core.spaces import Array
from marl.reporting.statistics import (
    AGGREGATES,
    BAND_RESAMPLES,
    performance_profile,
    probability_of_improvement,
    stratified,
)
from marl.reporting.study import Study

LEADERS = 8  # pairs are compared among so many methods, as their number grows with the square
THRESHOLDS = np.linspace(0, 1, 101)
TITLES = {"iqm": "IQM", "median": "Median", "mean": "Mean", "optimality_gap": "Optimality gap"}


@dataclass(frozen=True)
class Aggregate:
    metric: str
    scales: dict[str, tuple[float, float]]  # by task: the scores that count as 0 and as 1
    scores: dict[str, Array]  # by method: [run, task], from 0 to 1
    notes: list[str]  # how the scores were scaled, and what is left out

    @cached_property
    def estimates(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By method, then by statistic."""
        return {
            method: {name: stratified(statistic, x) for name, statistic in AGGREGATES.items()}
            for method, x in self.scores.items()
        }

    @cached_property
    def leaders(self) -> list[str]:
        """The best first."""
        return sorted(self.scores, key=lambda x: -self.estimates[x]["iqm"]["value"])[:LEADERS]

    @cached_property
    def improvements(self) -> dict[tuple[str, str], dict[str, Any]]:
        return {
            (x, y): stratified(probability_of_improvement, self.scores[x], self.scores[y])
            for x, y in itertools.combinations(self.leaders, 2)
        }

    def profile(self, method: str) -> dict[str, Any]:
        statistic = partial(performance_profile, thresholds=THRESHOLDS)
        return stratified(statistic, self.scores[method], resamples=BAND_RESAMPLES)

    def summary(self) -> dict[str, Any]:
        methods = {
            name: {"scores": x.tolist(), **self.estimates[name], "profile": self.profile(name)}
            for name, x in self.scores.items()
        }
        pairs = [{"x": x, "y": y, **chance} for (x, y), chance in self.improvements.items()]
        return {
            "metric": self.metric,
            "tasks": self.scales,
            "thresholds": THRESHOLDS.tolist(),
            "methods": methods,
            "probability_of_improvement": pairs,
        }


def omissions(study: Study) -> list[str]:
    """A sentence for each method that cannot be compared across the tasks."""
    scored = {(x.method, x.task) for x in study.variants if x.values(study.metric)}
    lacking = {x: [task for task in study.tasks if (x, task) not in scored] for x in study.methods}
    return [
        f"{method} is left out of the figures across tasks, as it has no score on: {'; '.join(x)}."
        for method, x in lacking.items()
        if x and len(study.tasks) > 1
    ]


def aggregate(study: Study) -> Aggregate | None:
    """None unless there are several tasks, and several methods that have a score on them all."""
    values = {(x.method, x.task): x.values(study.metric) for x in study.variants}
    raw, notes = {}, omissions(study)
    for method in study.methods:
        columns = [values.get((method, task), []) for task in study.tasks]
        runs = min(map(len, columns))  # so that every task weighs the same
        if not runs:
            continue
        if runs < max(map(len, columns)):
            notes.append(
                f"Of {method}, only the first {runs} seeds count, as one task has no more."
            )
        raw[method] = np.array([column[:runs] for column in columns]).T
    if len(study.tasks) < 2 or len(raw) < 2:
        return None

    every = np.concatenate(list(raw.values()))
    low, high = every.min(0), every.max(0)
    scaling = "A normalized score is 0 for a task's worst run and 1 for its best."
    if low.min() >= 0 and high.max() <= 1:  # shares compare as they are
        low, high = np.zeros_like(low), np.ones_like(high)
        scaling = f"A normalized score is {'1 minus ' * study.minimize}the metric itself."
    zero, one = (high, low) if study.minimize else (low, high)
    scores = {
        method: np.divide(x - zero, one - zero, out=np.full(x.shape, 0.5), where=one != zero)
        for method, x in raw.items()
    }
    scales = {task: (float(zero[i]), float(one[i])) for i, task in enumerate(study.tasks)}
    return Aggregate(study.metric, scales, scores, [scaling, *notes])
