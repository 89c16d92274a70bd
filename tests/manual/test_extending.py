"""The examples in docs/extending.md, run as they are printed."""

import re
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import marl
from marl.runs.metrics import read_metrics

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


def example(words):
    """The first block of code on the page that has these words."""
    return next(x for x in re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL) if words in x)


SCENARIO, GATHER_CONFIG = example("class Gather("), example("name: gather:Gather")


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
    run = marl.train(
        config, ["train.steps=1e5", "train.steps_per_update=64"], out=tmp_path / "run"
    ).path
    with pytest.raises(marl.UserError, match="--trust"):
        marl.evaluate(run)
    trained = marl.evaluate(run, trust=True)["metrics"]["return"]
    untrained = marl.evaluate(config, policies=["random"])["metrics"]["return"]
    assert trained["ci95"][0] > untrained["ci95"][1]


def test_the_curriculum_speeds_the_targets_up_and_then_stops(tmp_path, monkeypatch):
    (tmp_path / "curriculum.py").write_text(example("class FasterTargets("))
    (tmp_path / "mine.yaml").write_text(example("curriculum:Faster").replace("280", "-1e6"))
    monkeypatch.syspath_prepend(tmp_path)
    short = ["env={worlds: 4, episode_steps: 5}", "log.every=40", "replay.capacity=1000"]
    result = marl.train(tmp_path / "mine.yaml", short, out=tmp_path / "run")
    assert result.stopped
    assert [row["curriculum/speed"] for row in read_metrics(result.path)] == [0.1, 0.2, 0.4]


def test_mlflow_gets_every_row_of_one_run(toy, tmp_path, monkeypatch):
    mlflow = Mock()
    mlflow.start_run.return_value.info.run_id = "abc"
    monkeypatch.setitem(sys.modules, "mlflow", mlflow)
    (tmp_path / "to_mlflow.py").write_text(example("class Mlflow("))
    monkeypatch.syspath_prepend(tmp_path)
    run = marl.train(toy, ["callbacks=to_mlflow:Mlflow", "train.steps=80"], out=tmp_path / "run")
    marl.resume(run.path, ["train.steps=160"], trust=True)
    assert [call.args for call in mlflow.start_run.call_args_list] == [(None,), ("abc",)]
    assert [call.args[0] for call in mlflow.log_metrics.call_args_list] == read_metrics(run.path)
