"""The examples in docs/writing-algorithms.md, run as they are printed."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from toys import advance, toy_training

import marl
from marl.evaluation.players import Players
from marl.evaluation.score import play_with

PAGE = (Path(__file__).parents[2] / "docs" / "writing-algorithms.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"as\s`(\w+)\.py`:\n\n```python\n(.*?)```", PAGE, re.DOTALL))
COMMANDS = dict(zip(FILES, re.findall(r"PYTHONPATH=\. marl (.*)", PAGE), strict=True))
SHORT = ["env.worlds=4", "train={steps: 128, warmup: 64, steps_per_update: 32}", "eval.episodes=1"]


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    for name, code in FILES.items():
        (tmp_path / f"{name}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in FILES:
        sys.modules.pop(name, None)


def test_every_example_is_found():
    assert len(FILES) == PAGE.count("```python") == 5


@pytest.mark.parametrize("name", FILES)
def test_the_command_trains(name, cli):
    short = [*SHORT, *["algorithm.rollout=16"] * (name == "penalized")]
    assert cli(*shlex.split(COMMANDS[name]), *short, "--out", "run").status == 0
    assert "_loss" in Path("run/metrics.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("settings", "discrete"),
    [
        ("name: 'averaged:Averaged'", False),
        ("name: 'averaged:Averaged'", True),
        ("name: 'weighted:Weighted', critic_lr: 0.003", True),
        ("name: 'hysteretic:Hysteretic'", True),
        ("name: 'penalized:Penalized', rollout: 16", False),
        ("network: 'residual:Residual', critic_network: 'residual:Residual'", False),
    ],
)
@pytest.mark.slow
def test_it_learns(settings, discrete):
    overrides = [f"env={{task: match, agents: 2, discrete: {discrete}}}"]
    overrides += ["algorithm={gamma: 0.5, actor_lr: 0.003, critic_lr: 0.01, lr_half_life: 2000}"]
    overrides += [f"algorithm={{{settings}}}"]
    with toy_training(*overrides) as state:
        advance(state, 4000)
        metrics = play_with(Players(state.experiment, state.policies()), 50, 0).metrics
    assert metrics["return"].mean() > 4  # ignoring the cue gives 2.5 at best


def test_the_mixer_learns_and_is_saved_with_its_target():
    with toy_training("env={discrete: true, agents: 2}", "algorithm.name=weighted:Weighted") as run:
        names = ["critic.own.bias.weight", "target_critic.own.bias.weight"]
        before = [run.learner.state()["groups"]["team"][name].copy() for name in names]
        advance(run, 176)
    learned, target = (run.learner.state()["groups"]["team"][name] for name in names)
    assert not np.array_equal(learned, before[0])
    np.testing.assert_allclose(target, 0.98 * before[1] + 0.02 * learned, atol=1e-7)


@pytest.mark.slow
def test_a_q_network_of_ones_own_is_exported(cli):
    settings = "algorithm={name: qmix, network: 'residual:Residual', agent_id: true}"
    cli("train", "spread", "env.continuous_actions=false", settings, *SHORT, "--out", "run")
    assert cli("export", "run", "--out", "policy.onnx", "--trust").status == 0
    seen = 3 * torch.randn(20, 3, 18, generator=torch.Generator().manual_seed(0)).numpy()
    (actions,) = onnxruntime.InferenceSession("policy.onnx").run(None, {"observation": seen})
    np.testing.assert_array_equal(actions, marl.load_policy("run", worlds=20).act(seen))
    assert len(np.unique(actions)) > 1
