"""A report's cross-play, against `marl eval` of the same players."""

import json
from itertools import product
from pathlib import Path
from statistics import fmean

import pytest

import marl

TUG = """
env: {name: 'small_games:Tug', worlds: 16}
algorithm: {hidden: [8], batch_size: 16}
train: {steps: 320, warmup: 64, steps_per_update: 16}
eval: {every: 320, episodes: 16}
log: {progress: false}
"""


def test_a_contests_runs_are_scored_against_each_others_rivals(cli, monkeypatch):
    monkeypatch.setattr("small_games.Tug.seed", lambda env, _: env.slopes.fill(0.5))
    Path("tug.yaml").write_text(TUG)
    runs = {f"runs/{x}{seed}": (x, seed) for x, seed in product(("maddpg", "matd3"), (1, 2))}
    for run, (name, seed) in runs.items():
        marl.train("tug.yaml", [f"algorithm.name={name}", f"seed={seed}"], out=run)

    def played(group, left, right):
        scores = marl.evaluate(left, policies=[f"right={right}"], episodes=1, trust=True)
        return scores["metrics"][f"return/{group}"]["mean"]

    study = json.loads(cli("report", "runs", "--json", "--trust", "--out", "x.html").out)
    for run in (run for variant in study["variants"] for run in variant["runs"]):
        own, scores = run["path"], run["metrics"]
        left = fmean(played("left", own, x) for x in runs if x != own)
        right = fmean(played("right", x, own) for x in runs if x != own)
        assert scores["crossplay_return/left+ally"] == pytest.approx(left)
        assert scores["crossplay_return/right"] == pytest.approx(right)
        assert scores["crossplay_return"] == pytest.approx((left + right) / 2)
        assert scores["return/left"] == pytest.approx(played("left", own, own))
    (sides,) = study["crossplay"].values()
    pairs = product(["runs/maddpg1", "runs/maddpg2"], ["runs/matd31", "runs/matd32"])
    expected = fmean(played("right", *pair) for pair in pairs)
    assert sides["right"]["MATD3"]["MADDPG"]["mean"] == pytest.approx(expected)
    assert "The return of left+ally, played by each row" in Path("x.html").read_text()

    pair = "runs/maddpg1", "runs/matd31"  # one seed of each, as in a first sweep
    lone = json.loads(cli("report", *pair, "--json", "--trust", "--out", "lone.html").out)
    (sides,) = lone["crossplay"].values()
    assert sides["right"]["MATD3"]["MADDPG"]["mean"] == pytest.approx(played("right", *pair))
    assert sides["right"]["MATD3"]["MATD3"]["mean"] is None
    assert "The return of left+ally, played by each row" in Path("lone.html").read_text()
    assert "Ranked by crossplay_return" in cli("report", "runs", "--trust").err
    assert "Ranked by return" in cli("report", "runs/maddpg1", "--trust").err


def test_a_contest_stands_beside_a_task_of_one_team(cli):
    Path("tug.yaml").write_text(TUG)
    for kind, name in product(("contest", "friends"), ("maddpg", "matd3")):
        marl.train(
            "tug.yaml", [f"env.kind={kind}", f"algorithm.name={name}"], out=f"runs/{kind}{name}"
        )
    study = json.loads(cli("report", "runs", "--json", "--trust", "--out", "x.html").out)
    assert study["aggregate"]["metric"] == "learner_return"
    for variant in study["variants"]:
        own = "crossplay_return" if "contest" in variant["task"] else "return"
        assert variant["metrics"]["learner_return"] == variant["metrics"][own]
