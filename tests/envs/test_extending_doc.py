"""The examples in docs/extending.md, run as they are printed."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import marl

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


def example(words):
    """The first block of code on the page that has these words."""
    return next(x for x in re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL) if words in x)


SCENARIO, GATHER_CONFIG = example("class Gather("), example("name: gather:Gather")
ALGORITHM = example("class Averaged(")


@pytest.fixture
def config(tmp_path, monkeypatch):
    (tmp_path / "gather.py").write_text(SCENARIO)
    (tmp_path / "gather.yaml").write_text(GATHER_CONFIG)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "gather.yaml"
    sys.modules.pop("gather", None)


def test_the_scenario_shows_the_beacon_to_the_first_scout_alone(config):
    env = marl.parallel_env("gather:Gather", agents=2)
    env.reset(seed=0)
    seen, rewards, *_ = env.step(dict.fromkeys(env.agents, np.zeros(5)))
    partner, beacon = seen["scout_0"][2:4], seen["scout_0"][4:]
    assert not seen["scout_1"][4:].any()
    assert rewards["scout_0"] == pytest.approx(-np.linalg.norm(beacon))
    assert rewards["scout_1"] == pytest.approx(-np.linalg.norm(beacon - partner))


@pytest.mark.slow
def test_the_scenario_learns(config, tmp_path):
    run = marl.train(config, ["train.steps=1e5"], out=tmp_path / "run").path
    with pytest.raises(marl.UserError, match="--trust"):
        marl.evaluate(run)
    trained = marl.evaluate(run, trust=True)["metrics"]["return"]
    untrained = marl.evaluate(config, policies=["random"])["metrics"]["return"]
    assert trained["ci95"][0] > untrained["ci95"][1]


def test_the_algorithm_learns(toy, tmp_path, monkeypatch):
    (tmp_path / "averaged.py").write_text(ALGORITHM)
    monkeypatch.syspath_prepend(tmp_path)
    overrides = ["algorithm={name: 'averaged:Averaged', gamma: 0.5, critic_lr: 0.01}"]
    overrides += ["env.task=match", "train.steps=4000", "eval.every=1000"]
    assert (
        marl.train(toy, overrides, out=tmp_path / "run").best_score > 4
    )  # chance gives 2.5 at best
