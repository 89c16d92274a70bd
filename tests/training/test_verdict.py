"""A run says whether it learned, and logs what to look at if it did not."""

import math

import pytest
import torch
from toys import advance, toy_training

import marl
from marl.runs.writer import RunWriter

MATCH = ["env.task=match", "train.steps=1200", "train.steps_per_update=4", "algorithm.gamma=0.5"]


def test_the_closing_lines_set_the_best_score_beside_random_play(cli, toy):
    done = cli("train", toy, *MATCH, "eval.episodes=2000", "--out", "run")
    # Five steps, each of 1 − (the action's variance of 4/3 + the cue's 1) / 2.
    random = float(done.out.partition("Random play scores ")[2].split()[0].rstrip("."))
    assert random == pytest.approx(5 * (1 - 7 / 6), abs=0.25)
    assert "no better" not in done.err


def test_a_run_that_learns_nothing_says_so(cli, toy):
    done = cli("train", toy, "--out", "run")  # every action earns the same
    assert "no better than random play" in done.err
    assert "Random play scores 5, so it has learned nothing" in done.out


def test_the_verdict_is_the_same_if_an_earlier_call_found_the_best(toy, tmp_path, monkeypatch):
    whole = marl.train(toy, MATCH, out=tmp_path / "whole")
    assert whole.verdicts["team"].learned == pytest.approx(whole.best_score)
    monkeypatch.setattr(RunWriter, "keep_if_best", lambda *_, **__: None)
    assert marl.resume(whole.path, ["train.steps=1300"], trust=True).verdicts == whole.verdicts


def test_each_group_is_judged_while_the_others_keep_their_policies(toy, tmp_path):
    frozen = "groups.rivals.algorithm={actor_lr: 1e-12, normalize: false, layer_norm: false}"
    result = marl.train(
        toy, [*MATCH, "env.rivals=1", frozen, "eval.episodes=100"], out=tmp_path / "run"
    )
    assert {name: x.better for name, x in result.verdicts.items()} == {
        "team": True,
        "rivals": False,
    }


@pytest.mark.parametrize("name", ["masac", "mahrsac", "vdn"])
def test_returns_are_logged_in_the_tasks_own_units(name):
    """The clock is hidden and every step pays 1, so the value is 1 / (1 − γ) = 2."""
    task = "env={length: 60, clock_shown: false, discrete: true}"
    learner = f"algorithm={{name: {name}, gamma: 0.5, tau: 0.5, actor_lr: 0.02}}"
    critic = ["algorithm.critic_lr=0.02"] * (name != "vdn")
    with toy_training(task, learner, *critic, "train.steps_per_update=4") as state:
        advance(state, 1400)
        figures = state.learner.statistics(state.step)
    assert 0.9 * 2 <= figures["realised_return"] < 2
    assert figures["predicted_return"] == pytest.approx(2, abs=0.1)


def test_entropy_saturation_and_gradient_norms(monkeypatch):
    with toy_training("env.discrete=true", "algorithm={actor_every: 1, eager: true}") as state:
        algorithm, norms = state.learner.algorithms["team"], []
        step = algorithm.critic_optimizer.step

        def noting(gradient, scale, factor):
            norms.append((scale * gradient).square().sum(1).mean().clone())
            step(gradient, scale, factor)

        monkeypatch.setattr(algorithm.critic_optimizer, "step", noting)
        advance(state, 176)  # one update
        last = algorithm.policy.layers[-1]
        for logit, entropy, saturated in ((0, math.log(2), 0), (30, 0, 1)):
            last.weight.data.zero_()
            last.bias.data[:] = torch.tensor([logit, 99.0, 0.0])  # the middle one is never valid
            figures = state.learner.statistics(state.step)
            assert figures["entropy"] == pytest.approx(entropy, abs=1e-5)
            assert figures["saturated_actions"] == saturated
    assert figures["critic_gradient_norm"] == pytest.approx(norms[0].sqrt().item(), rel=1e-3)
