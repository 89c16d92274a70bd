"""The examples in docs/environments.md, run as they are printed."""

import re
from pathlib import Path

import numpy as np
import pytest
from manual_text import EXAMPLES, blocks

import marl
from marl.runs.folder import Run

TAXI, *USES = blocks("environments.md", "python")
SPREAD, BALANCE = blocks("environments.md", "yaml")
BUOY, CHEETAH = EXAMPLES / "buoy.yaml", EXAMPLES / "cheetah.yaml"
QUIET = ["log.progress=false", "checkpoint.gif=false"]


@pytest.mark.slow
def test_the_boats_learn_to_reach_the_buoy(tmp_path):
    run = marl.train(BUOY, ["env.boats=3", "train.steps_per_update=16"], out=tmp_path / "run").path
    assert marl.evaluate(run, trust=True)["metrics"]["success"]["mean"] > 0.9
    untrained = marl.evaluate(BUOY, ["env.boats=3"], policies=["random"])
    assert untrained["metrics"]["success"]["mean"] < 0.1


@pytest.mark.slow
def test_the_buoy_resumes_exactly(tmp_path):
    small = [*QUIET, "train.warmup=200", "algorithm.batch_size=16", "eval.episodes=2"]
    marl.train(BUOY, [*small, "train.steps=1280"], out=tmp_path / "halves")
    marl.train(tmp_path / "halves/config.yaml", ["train.steps=2560"], out=tmp_path / "whole")
    marl.resume(tmp_path / "halves", ["train.steps=2560"], trust=True)
    whole, halves = (Run.open(tmp_path / x).read("last")["learner"] for x in ("whole", "halves"))
    np.testing.assert_equal(halves, whole)


@pytest.mark.parametrize(
    ("text", "metric", "low", "high"),
    [
        (SPREAD, "length", 25, 25),
        (BALANCE, "length", 1, 100),
        ("extends: foraging", "team_return", 0, 1),
        ("env: {name: pettingzoo, id: classic/tictactoe_v3}", "length", 5, 9),
    ],
    ids=["spread", "balance", "foraging", "tictactoe"],
)
def test_the_configs_play(text, metric, low, high, tmp_path):
    (config := tmp_path / "outside.yaml").write_text(text)
    metrics = marl.evaluate(config, policies=["random"], episodes=2)["metrics"]
    assert low <= metrics[metric]["mean"] <= high


def test_the_cheetah_pays_both_its_agents_the_whole_reward(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium_robotics", reason="it is in no extra")
    monkeypatch.chdir(tmp_path)  # for MuJoCo's log
    scores = marl.evaluate(CHEETAH, ["env.episode_steps=5"], policies=["random"], episodes=1)
    metrics = scores["metrics"]
    assert metrics["team_return"]["mean"] == pytest.approx(2 * metrics["return"]["mean"])


def test_the_loaded_policy_makes_a_legal_move(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name = re.search(r"Taxi-v\d", TAXI)[0]
    pytest.importorskip("gymnasium", minversion="1.3", reason="an older one lacks this Taxi")
    Path("taxi.yaml").write_text(f"env: {{name: gymnasium, id: {name}, episode_steps: 5}}")
    tiny = ["train.steps=16", "eval.episodes=1", "replay.capacity=64", "algorithm.hidden=[4]"]
    marl.train("taxi.yaml", [*QUIET, *tiny, "algorithm.batch_size=8"], out="logs/taxi")
    exec(TAXI, {})
    assert float(capsys.readouterr().out) == -1  # an illegal pick-up or drop-off costs 10


@pytest.mark.parametrize("code", USES, ids=["pettingzoo", "gymnasium"])
def test_other_trainers_get_a_figure(code, capsys):
    exec(code, {})
    assert np.isfinite(float(capsys.readouterr().out))
