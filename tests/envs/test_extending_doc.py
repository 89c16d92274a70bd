"""The examples in docs/extending.md, run as they are printed."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import marl

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
SCENARIO, *USES, ALGORITHM = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
GATHER_CONFIG, ADAPTER_CONFIG = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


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


def test_the_adapters_config_plays(tmp_path):
    (config := tmp_path / "four.yaml").write_text(ADAPTER_CONFIG)
    metrics = marl.evaluate(config, policies=["random"], episodes=2)["metrics"]
    assert metrics["length"]["mean"] == 25


@pytest.mark.parametrize("code", USES, ids=["pettingzoo", "gymnasium"])
def test_other_trainers_get_a_figure(code, capsys):
    exec(code, {})
    assert np.isfinite(float(capsys.readouterr().out))
