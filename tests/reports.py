"""Studies made of given scores, for the tests of reports."""

from pathlib import Path

import numpy as np

from marl.reporting.study import ScoredRun, Study, Variant


def scored(seed, score, rows=None, tracking=False):
    """Each row is (step, seconds, return)."""
    scenes, errors = {}, None
    if tracking:
        path = np.linspace([0, 0], [100, 50 * seed], 4)[:, None]
        scenes = {"vehicle_position": path, "target_position": -path, "estimate": 1 - path}
        scenes |= {"seconds": 30.0 * np.arange(4), "reward": np.ones(3)}
        scenes["estimate_covariance"] = np.ones((4, 1, 2, 2))
        errors = np.array([[0, 30, 60, 90], [500, 50, 5, seed]])
    columns = ("step", "time/seconds", "eval/return")
    rows = [dict(zip(columns, row, strict=True)) for row in rows or [(0, 0, 0), (20, 2, score)]]
    return ScoredRun(Path(f"<i>{seed}"), seed, 20, 8, {"return": score}, rows, scenes, errors)


def study_of(scores, tasks=None, tracking=False, **options):
    """`scores` are by method, [run, task], with None for a run that is missing."""
    variants = []
    for method, table in scores.items():
        for index, column in enumerate(zip(*table, strict=True)):
            task = tasks[index] if tasks else f"task {index}"
            runs = [scored(n, x, None, tracking) for n, x in enumerate(column, 1) if x is not None]
            if runs:
                variants.append(Variant(method, task, method, {"<key>": method}, ["return"], runs))
    return Study(variants, "best", {"<b>run": "<u>why"}, **options)
