"""A study in the JSON layout of marl-eval (Gorsane et al. 2022)."""

from typing import Any

import numpy as np

from marl.core.errors import UserError, notice
from marl.reporting.study import ScoredRun, Study

ENVIRONMENT = "marl"  # marl-eval aggregates only the tasks under one such key


def as_marl_eval(study: Study) -> dict[str, Any]:
    """marl-eval needs every run to have the same metrics and as many evaluations."""
    runs = [run for variant in study.variants for run in variant.runs]
    metrics = [x for x in runs[0].scores if all(x in r.scores and r.log(x).size for r in runs)]
    if not metrics:
        raise UserError("--marl-eval: some runs have no evaluation in their metrics.csv.")
    points = min(run.log("return").shape[1] for run in runs)
    is_full = len(study.variants) == len(study.tasks) * len(study.methods)
    if not is_full or len({len(variant.runs) for variant in study.variants}) > 1:
        notice("marl-eval will need every method on every task, each with as many seeds.")
    tasks = {
        task: {
            variant.method.replace(",", ";"): {  # it joins pairs of names with a comma
                f"run_{number}": _run(run, metrics, points)
                for number, run in enumerate(variant.runs, 1)
            }
            for variant in variants
        }
        for task, variants in study.tasks.items()
    }
    return {ENVIRONMENT: tasks}


def _run(run: ScoredRun, metrics: list[str], points: int) -> dict[str, Any]:
    """A run with more evaluations than `points` gives so many, evenly spread."""
    logs, steps = {metric: run.log(metric) for metric in metrics}, run.log("return")[0]
    chosen = steps[np.linspace(0, len(steps) - 1, points).round().astype(int)]
    record = {
        f"step_{number}": {
            "step_count": int(step),
            **{name: [float(np.interp(step, log[0], log[2]))] for name, log in logs.items()},
        }
        for number, step in enumerate(chosen, 1)
    }
    return record | {"absolute_metrics": {metric: [run.scores[metric]] for metric in metrics}}
