import csv
import math
import signal
import statistics
import sys
from pathlib import Path

import pytest
from run_contents import outcome
from sweeps import finish, pretend_trained, start, wait_until

from marl.config.load import load_experiment
from marl.studies import sweep as launch
from marl.studies.index import read_labels
from marl.studies.plan import load_sweep

SEARCH = """
extends: toy.yaml
eval: {{every: 120}}
sweep:
  search:
    trials: {trials}
    ranges:
      algorithm.actor_lr: {{log_uniform: [1e-6, 1]}}
      algorithm.hidden: {{choice: [[8], [16, 16]]}}
    {more}
  grid:
    seed: [1, 1002]
"""


class Trainer:
    """Instant training. The return rises with the steps, most where the rate is 1e-2."""

    def __init__(self):
        self.seen, self.stop_at, self.fails = [], None, lambda experiment: False

    def __call__(self, experiment, run, stop):
        self.seen.append((run.path.as_posix(), experiment))
        if self.fails(experiment):
            raise OSError("No space left")
        peak = 10 - abs(math.log10(experiment.algorithm.actor_lr) + 2)
        interrupted = len(self.seen) == self.stop_at
        steps = [0, 120] if interrupted else [0, 120, 240, 360, 480]
        rows = [f"{step},{peak * step / 480},{-peak}\n" for step in steps]
        pretend_trained(experiment, run, steps[-1])
        (run.path / "metrics.csv").write_text("".join(["step,eval/return,eval/cost\n", *rows]))
        if interrupted:
            signal.raise_signal(signal.SIGTERM)
            wait_until(lambda: stop.asked)
        return 143 * interrupted


@pytest.fixture
def trainer(monkeypatch):
    monkeypatch.setattr(launch, "train_here", trainer := Trainer())
    return trainer


@pytest.fixture
def search(toy, cli):
    def search(*arguments, trials=12, more="", out="out", status=0):
        Path("search.yaml").write_text(SEARCH.format(trials=trials, more=more))
        ended = cli("sweep", "search.yaml", *arguments, "--out", out, "--jobs", 1)
        assert ended.status == status, ended.err
        return ended.out + ended.err

    return search


def table(folder="out/search"):
    return list(csv.DictReader(Path(folder, "trials.csv").read_text().splitlines()))


def test_the_winner_is_near_the_peak_and_is_trained_on_fresh_seeds(search, trainer):
    search(trials=60)
    best = load_experiment("out/best.yaml")
    rates = [experiment.algorithm.actor_lr for _, experiment in trainer.seen[:60]]
    assert best.algorithm.actor_lr == min(rates, key=lambda rate: abs(math.log10(rate) + 2))
    # Random draws would put 15 of these 45, give or take 3, within a decade of the peak.
    assert sum(1e-3 < rate < 1e-1 for rate in rates[15:]) >= 24
    winners = [experiment for _, experiment in trainer.seen[60:]]
    assert winners == [best, best.model_copy(update={"seed": 1002})]
    assert len({experiment.seed for _, experiment in trainer.seen}) == 62


def test_a_trial_below_the_median_of_the_finished_is_stopped_after_its_grace(search, trainer):
    search(more="grace: 0.5")
    peaks = []
    for row in table():
        peak = 10 - abs(math.log10(float(row["algorithm.actor_lr"])) + 2)
        poor = len(peaks) >= 4 and peak < statistics.median(peaks)
        assert (row["state"], row["step"]) == (("stopped", "240") if poor else ("finished", "480"))
        peaks += [] if poor else [peak]
    assert len(peaks) < 12
    search(more="grace: 1", out="patient")
    assert {row["state"] for row in table("patient/search")} == {"finished"}


@pytest.mark.parametrize("stop_at", [3, 10, 13])
def test_an_interrupted_search_ends_as_an_unbroken_one(search, trainer, stop_at):
    trainer.stop_at = stop_at
    search(status=143)
    assert Path("out/best.yaml").exists() == (stop_at > 12)
    search()
    assert len(trainer.seen) == 15
    assert trainer.seen[stop_at - 1] == trainer.seen[stop_at]
    search()
    assert len(trainer.seen) == 15
    search(out="unbroken")
    assert table() == table("unbroken/search")


def test_the_first_trials_are_the_samples_of_a_random_sweep(search, trainer):
    search(trials=8)
    text = SEARCH.format(trials=8, more="").replace("search", "random").replace("trials", "samples")
    Path("random.yaml").write_text(text)
    samples = [run.experiment.algorithm for run in load_sweep("random.yaml", ["seed=1"]).runs]
    assert [experiment.algorithm for _, experiment in trainer.seen[:8]] == samples


def test_a_record_that_a_crash_cut_short_goes_on_and_a_damaged_one_is_named(search, trainer):
    search(trials=2)
    first, record = table(), Path("out/search/search.json")
    record.write_bytes(record.read_bytes() + b'{"op_code":')
    search(trials=3)
    search(trials=4)
    assert table()[:2] == first
    assert [row["state"] for row in table()] == ["finished"] * 4
    record.write_text("{}\n")
    assert "search.json is damaged" in search(status=2)


def test_more_trials_keep_the_earlier_ones_and_label_a_beaten_winner(search, trainer):
    search(trials=2)
    first, old = table(), read_labels(Path("out"))
    search(trials=12)
    assert table()[:2] == first
    labels = read_labels(Path("out"))
    assert len(labels) == 4
    assert all(
        label == (name.split(",")[0] if name in old else "") for name, label in labels.items()
    )


def test_a_mistyped_metric_ends_the_search_at_once_and_can_be_put_right(search, trainer):
    assert "no 'cots'. Did you mean 'cost'" in search(more="metric: cots", status=2)
    assert len(trainer.seen) == 1
    search(more="metric: cost")
    assert "sweep.search.metric: the search in" in search(status=2)


def test_a_cost_is_minimized(search, trainer):
    search(more="metric: eval/cost\n    goal: minimize", trials=4)
    best = min(table(), key=lambda row: float(row["score"]))
    assert load_experiment("out/best.yaml").algorithm.actor_lr == float(best["algorithm.actor_lr"])


@pytest.mark.parametrize("change", ["train.steps=960", "algorithm.tau=0.5", "algorithm.hidden=[8]"])
def test_a_search_does_not_continue_with_other_settings(search, trainer, change):
    search(trials=2)
    assert "needs another --out" in search(change, status=2)
    assert len(trainer.seen) == 4


def test_a_few_failures_are_passed_over_and_many_are_tried_again(search, trainer):
    trainer.fails = lambda experiment: True
    assert "Trial 6: No space left" in search(status=1)
    assert len(trainer.seen) == 6
    assert not Path("out/best.yaml").exists()
    trainer.fails = lambda experiment: experiment.seed == 1003
    search()
    assert [row["trial"] for row in table() if row["state"] == "failed"] == ["2"]


def test_each_variant_has_a_search_of_its_own(search, trainer):
    search("algorithm.name=masac,matd3", trials=3)
    for name in ("masac", "matd3"):
        assert len(table(f"out/search-algorithm.name={name}")) == 3
        assert load_experiment(f"out/best-algorithm.name={name}.yaml").algorithm.name == name
    assert sorted(read_labels(Path("out")).values())[::2] == [
        "algorithm.name=masac",
        "algorithm.name=matd3",
    ]


def test_without_optuna_the_extra_is_named(search, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "[search]" in search(status=2)


@pytest.mark.slow
def test_the_winners_config_trains_the_winners_run(search):
    search("seed=1", trials=2)
    finish(start("train", "out/best.yaml", "--out", "again"))
    [winner] = Path("out").glob("trial=*")
    assert outcome(winner) == outcome(Path("again"))


@pytest.mark.parametrize(
    ("groups", "outcome"),
    [("groups: {rival: {policy: random}}", "ranked"), ("", "returns cancel")],
)
def test_a_rivals_return_never_ranks_the_trials(groups, outcome, cli, toy, monkeypatch):
    """The rival wins more than the learner loses, or just as much."""

    def train(experiment, run, stop):
        own = 10 - abs(math.log10(experiment.algorithm.actor_lr) + 2)
        rival = -own * (3 if groups else 1)
        pretend_trained(experiment, run, 480)
        (run.path / "metrics.csv").write_text(
            "step,eval/return,eval/return/team,eval/return/rival\n"
            f"480,{(own + rival) / 2},{own},{rival}\n"
        )
        return 0

    monkeypatch.setattr(launch, "train_here", train)
    Path("s.yaml").write_text(SEARCH.format(trials=6, more="") + groups)
    done = cli("sweep", "s.yaml", "--out", "out", "--jobs", 1)
    if outcome != "ranked":
        assert (done.status, outcome in done.err) == (2, True)
        return
    rows = csv.DictReader(Path("out/search/trials.csv").read_text().splitlines())
    rates = [float(row["algorithm.actor_lr"]) for row in rows]
    best = min(rates, key=lambda rate: abs(math.log10(rate) + 2))
    assert load_experiment("out/best.yaml").algorithm.actor_lr == best
