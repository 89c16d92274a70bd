"""The examples of algorithms and networks of one's own."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from manual_text import command
from toys import advance, toy_training

import marl
from marl.evaluation.players import Players
from marl.evaluation.score import play_with

SHORT = ["env.worlds=4", "train={steps: 128, warmup: 64, steps_per_update: 32}", "eval.episodes=1"]


@pytest.mark.parametrize("name", ["averaged", "weighted", "hysteretic", "penalized", "residual"])
def test_the_command_trains(name, cli):
    short = [*SHORT, *["algorithm.rollout=16"] * (name == "penalized")]
    assert cli(*command(name), *short, "--out", "run").status == 0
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
