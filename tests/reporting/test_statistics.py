import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from reports import study_of

from marl.reporting.aggregate import aggregate
from marl.reporting.statistics import across_seeds, band

# Scores [run, task], and what rliable 1.2.0 made of them with 50,000 resamples,
# or 5,000 for the probability of improvement.
RLIABLE = json.loads(Path(__file__).with_name("rliable.json").read_text())


def test_the_interquartile_mean_drops_a_quarter_at_each_end_which_the_extremes_show():
    score = across_seeds([1000, 1, 2, 3, 4, 9, -1000, 0])
    assert (score["iqm"], score["mean"]) == ((1 + 2 + 3 + 4) / 4, 19 / 8)
    assert (score["min"], score["max"]) == (-1000, 1000)
    assert across_seeds([7])["ci95"] == [None, None]


@pytest.mark.parametrize("shares", [[0, 0, 0], [0, 0, 0.02], [1, 1, 1, 1, 0.3], [0.1] * 6])
def test_an_interval_stays_within_the_seeds_and_so_a_shares_within_0_and_1(shares):
    low, high = across_seeds(shares)["ci95"]
    assert min(shares) <= low <= high <= max(shares)


def test_intervals_and_bands_are_those_of_every_possible_resample():
    values = [1, 2, 4, 7, 11, 16]
    means = [sum(sorted(x)[1:-1]) / 4 for x in itertools.product(values, repeat=6)]
    exact = np.percentile(means, [2.5, 97.5])
    assert across_seeds(values)["ci95"] == pytest.approx(exact, abs=0.3)
    assert (
        pytest.approx(np.array([exact, -exact[::-1]]), abs=0.5) == band(np.outer(values, [1, -1])).T
    )


def test_the_aggregate_is_rliables():
    ours = aggregate(study_of(RLIABLE["scores"])).summary()
    pairs = [(x, RLIABLE["improvement"]) for x in ours["probability_of_improvement"]]
    for method, statistics in RLIABLE["methods"].items():
        pairs += [(ours["methods"][method][name], x) for name, x in statistics.items()]
    assert len(pairs) == 11
    for own, theirs in pairs:
        step = 10 if isinstance(own["value"], list) else None  # a tenth of a profile's thresholds
        value, interval = (np.atleast_1d(own[key])[..., ::step] for key in ("value", "ci95"))
        np.testing.assert_allclose(value, theirs["value"], atol=1e-12)
        np.testing.assert_allclose(interval, theirs["ci95"], atol=0.035 if step else 0.01)


@pytest.mark.parametrize(
    ("minimize", "a", "b"),
    [
        (False, [[0, 1, 0.5], [0.25, 0.5, 0.5]], [[0.5, 0, 0.5], [1, 0.25, 0.5]]),
        (True, [[1, 0, 0.5], [0.75, 0.5, 0.5]], [[0.5, 1, 0.5], [0, 0.75, 0.5]]),
    ],
)
def test_each_task_is_scaled_by_its_worst_and_best_run(minimize, a, b):
    scores = {"a": [[0, -10, 7], [100, -20, 7]], "b": [[200, -30, 7], [400, -25, 7]]}
    overall = aggregate(study_of(scores, minimize=minimize))
    assert {name: x.tolist() for name, x in overall.scores.items()} == {"a": a, "b": b}


def test_only_methods_with_every_task_are_aggregated_and_tasks_weigh_the_same():
    scores = {"a": [[0, 1], [1, 1]], "b": [[0, 0], [1, None]], "c": [[1, None]]}
    overall = aggregate(study_of(scores))
    assert {name: x.shape for name, x in overall.scores.items()} == {"a": (2, 2), "b": (1, 2)}
    assert "c is left out" in overall.notes[1]
    assert overall.improvements["a", "b"] == {"value": (0.75 + 1) / 2, "ci95": [None, None]}
    assert aggregate(study_of({"a": scores["a"], "c": scores["c"]})) is None
