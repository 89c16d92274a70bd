"""Whole runs of the value-based algorithms, on tiny tasks."""

import numpy as np
import pytest
from run_contents import outcome
from toys import RAW, advance, random_batch, toy_training

import marl
from marl.evaluation.players import Players
from marl.evaluation.score import play_with

QUICK = ["env={discrete: true, agents: 2}", "train.steps_per_update=8"]
QUICK += ["algorithm={actor_lr: 0.01, tau: 0.2, gamma: 0.5, epsilon_steps: 500}"]
QMIX = "name: qmix, critic_lr: 0.01"


@pytest.mark.parametrize("settings", ["name: iql", f"{QMIX}, critic: local"])
@pytest.mark.parametrize(("terminates", "value"), [(False, 2), (True, 1)])
def test_a_time_limit_bootstraps_and_termination_does_not(settings, terminates, value):
    """Every episode is one step with reward 1, and 1 / (1 − γ) is 2."""
    task = f"env={{length: 1, clock_shown: false, terminates: {terminates}}}"
    with toy_training(*QUICK, RAW, task, f"algorithm={{{settings}}}") as state:
        advance(state, 1200)
        batch = random_batch(state.learner.replay, 64)["team"]
        values = state.learner.algorithms["team"].update(batch, [], []).values
    assert values.mean().item() == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize(
    ("settings", "recalls"),
    [
        ("name: vdn", False),
        ("name: vdn, history: 3", True),
        ("name: vdn, core: gru, core_size: 16, sequence: 4, burn_in: 2, n_step: 2", True),
    ],
)
@pytest.mark.slow
def test_only_a_policy_with_memory_recalls_a_cue(settings, recalls):
    task = "env={task: recall, length: 3, terminates: true}"
    gentle = "algorithm={actor_lr: 0.003, epsilon_steps: 2000}"
    with toy_training(*QUICK, task, gentle, f"algorithm={{{settings}}}") as state:
        advance(state, 2400)
        metrics = play_with(Players(state.experiment, state.policies()), 100, 0).metrics
    mean = np.mean([metrics["return"][metrics["cue"] == cue].mean() for cue in (-1, 1)])
    assert mean == 1 if recalls else mean <= 0


def test_unlike_groups_learn_together_and_their_policies_load(toy, tmp_path):
    overrides = [*QUICK, "env={task: match, rivals: 1}", f"algorithm={{{QMIX}, n_step: 2}}"]
    overrides += ["groups.rivals.algorithm.name=iql", "replay.prioritized=true", "train.steps=1200"]
    run = marl.train(toy, overrides, out=tmp_path / "run")
    assert run.best_score == 5
    actor, seen = marl.load_policy(run.path, "team"), [[[0, -1], [0, 1]]]
    assert actor.act(seen, [True, False, True]).tolist() == [[0, 2]]
    assert actor.act(seen, [False, False, True]).tolist() == [[2, 2]]


@pytest.mark.parametrize(
    "settings",
    [
        "name: iql, history: 2",
        "name: vdn, shared: true",
        "name: qmix, privileged: true, core: gru, core_size: 8",
    ],
)
@pytest.mark.slow
def test_a_resumed_run_ends_like_one_that_never_stopped(settings, toy, tmp_path):
    overrides = ["env={task: match, ragged: true, length: 9, discrete: true, agents: 2}"]
    overrides += ["algorithm={normalize: true, n_step: 2, target_every: 3, epsilon_steps: 400}"]
    overrides += [f"algorithm={{{settings}}}", "replay.prioritized=true"]
    whole = marl.train(toy, overrides, out=tmp_path / "whole").path
    halves = marl.train(toy, [*overrides, "train.steps=320"], out=tmp_path / "halves").path
    marl.resume(halves, ["train.steps=480"], trust=True)
    assert outcome(halves) == outcome(whole)


@pytest.mark.parametrize("name", ["vdn", "qmix"])
def test_a_run_starts_from_anothers_weights(name, toy, tmp_path):
    overrides = [*QUICK, f"algorithm.name={name}"]
    source = marl.train(toy, [*overrides, "eval.every=480"], out=tmp_path / "source").path
    with toy_training(*overrides, f"train.init={source}", "seed=2") as state:
        adopted = state.learner.state()["groups"]["team"]
    with toy_training(*overrides) as state:
        advance(state, 480)
        learned = state.learner.state()["groups"]["team"]
    fresh = "optimizer", "reward_scale", "target_policy.normalizer"  # the last is never read
    for key in (key for key in adopted if not any(x in key for x in fresh)):
        np.testing.assert_array_equal(adopted[key], learned[key.removeprefix("target_")], key)
    np.testing.assert_equal(*(x["reward_scale.moments"] for x in (adopted, learned)))
