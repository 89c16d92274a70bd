"""Rivals that both learn: their sides, each side's best policy, and the pool of past policies."""

import signal
import sys

import numpy as np
import pytest
import torch
from run_contents import checkpoint, outcome

import marl
from marl.config.load import load_experiment
from marl.core.errors import Interrupted
from marl.evaluation.matches import Matches
from marl.runs.folder import Run
from marl.training import contest
from marl.training.champions import challenge
from marl.training.choice import open_trainer
from marl.training.synchronous import SynchronousTrainer

TUG = """
env: {name: 'small_games:Tug', worlds: 16}
algorithm: {name: maddpg, hidden: [8], batch_size: 16, lr_half_life: 10000, wander_steps: 1600}
train: {steps: 1600, warmup: 64, steps_per_update: 8}
eval: {every: 320, episodes: 16}
checkpoint: {every: 320, keep: 5}
log: {every: 160, progress: false}
replay: {beta_steps: 1600}
"""
POOL = "train.pool=0.5"


@pytest.fixture
def tug(tmp_path, monkeypatch):
    monkeypatch.setattr(contest, "FIRST_INTERVAL", 32)
    (path := tmp_path / "tug.yaml").write_text(TUG)
    return path


def after_step(monkeypatch, step, event):
    advance, steps = SynchronousTrainer.advance, [step]

    def watched(trainer):
        advance(trainer)
        if trainer.step in steps:
            steps.clear()
            event(trainer)

    monkeypatch.setattr(SynchronousTrainer, "advance", watched)


def pull(run, group, which=None):
    return marl.load_policy(run, group, checkpoint=which).act(np.zeros((1, 1, 1))).item()


@pytest.mark.parametrize(
    ("kind", "sides"), [("contest", [["left", "ally"], ["right"]]), ("luck", []), ("friends", [])]
)
def test_sides_are_found_only_where_one_gains_by_the_others_play(kind, sides, tug, tmp_path):
    run = marl.train(tug, [f"env.kind={kind}"], out=tmp_path / "run").path
    assert Run(run).read("best")["sides"] == sides


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("simple_adversary", [["adversary"], ["agent"]]),
        ("simple_crypto", [["eve"], ["bob", "alice"]]),
        ("simple_push", [["adversary"], ["agent"]]),
        ("simple_tag", [["adversary"], ["agent"]]),
        ("simple_world_comm", [["leadadversary", "adversary"], ["agent"]]),
        ("simple_speaker_listener", []),
    ],
)
@pytest.mark.slow
def test_the_classic_scenarios_have_their_known_sides(name, sides):
    with open_trainer(load_experiment("spread", [f"env.name={name}"]), None) as trainer:
        while trainer.step < 100_000 and not trainer.contest.sides:
            trainer.advance()
        assert trainer.contest.sides == sides


@pytest.mark.parametrize("override", ["seed=1", "eval.group=left"])
def test_a_side_that_collapses_keeps_its_earlier_best(override, tug, tmp_path, monkeypatch):
    """The others' returns, and the mean, are highest once it has."""

    def collapse(trainer):
        with torch.no_grad():
            trainer.learner.policies["right"].layers[-1].bias.fill_(-50)

    after_step(monkeypatch, 1008, collapse)
    result = marl.train(tug, [override], out=tmp_path / "run")
    run, steps = result.path, {group: x.step for group, x in result.verdicts.items()}
    assert pull(run, "right", "last") < -0.9
    assert pull(run, "right") > 0
    assert steps["right"] <= 960
    assert steps["left"] == steps["ally"]
    assert result.best_step == 1600
    for group, step in steps.items():
        assert (
            checkpoint(run, "best")["policies"][group] == checkpoint(run, step)["policies"][group]
        )
    # Training goes on from the same policies, whichever way it is started from `best`.
    monkeypatch.undo()
    again = marl.train(tug, ["train.steps=16"], out=tmp_path / "again", init=run).path
    assert pull(again, "right") == pytest.approx(pull(run, "right"))
    onward = marl.resume(
        run, [f"train.steps={result.best_step + 16}"], checkpoint="best", trust=True
    )
    assert pull(onward.path, "right", "last") > 0


def test_past_policies_play_their_worlds_and_the_learner_leaves_those_out(tug):
    with open_trainer(load_experiment(tug, [POOL]), None) as trainer:
        met = set()
        while trainer.step < 1600:
            trainer.advance()
            if trainer.step > 800:
                active = trainer.learner.replay.ring.staged["right/active"][:, 0] > 0
                met |= set(trainer.env.pulls["right"][~active, 0].round(4))
        staged, past = trainer.learner.replay.ring.staged, trainer.contest.past
        out = {x: set(np.flatnonzero(staged[f"{x}/active"][:, 0] == 0)) for x in trainer.env.groups}
    assert len(out["left"]) == len(out["right"]) == 4
    assert out["left"] == out["ally"]
    assert not out["left"] & out["right"]
    assert len(met) > 4  # many past policies, and no noise on them
    assert len(met) < 2 * contest.MOST_PAST
    gaps = np.diff([int(step) for step in past])
    assert len(set(gaps)) == 1
    assert contest.MOST_PAST // 2 < len(past) <= contest.MOST_PAST


@pytest.mark.parametrize(
    "algorithm",
    [
        "{name: maddpg}",
        "{name: mahrsac, core_size: 4}",
        "{name: mappo, rollout: 4, minibatches: 2}",
    ],
)
def test_a_run_with_a_pool_resumes_exactly(algorithm, tug, tmp_path, monkeypatch):
    keys, broken = [POOL, f"algorithm={algorithm}"], tmp_path / "broken"
    whole = marl.train(tug, keys, out=tmp_path / "whole").path
    assert checkpoint(whole)["experience"]["pool"]
    after_step(monkeypatch, 800, lambda _: signal.raise_signal(signal.SIGTERM))  # in mid-episode
    with pytest.raises(Interrupted):
        marl.train(tug, keys, out=broken)
    after_step(monkeypatch, 1264, lambda _: sys.exit())
    with pytest.raises(SystemExit):
        marl.resume(broken, trust=True)
    marl.resume(broken, trust=True)
    assert outcome(broken) == outcome(whole)


def test_neither_evaluations_nor_the_length_change_what_a_pool_teaches(tug, tmp_path):
    whole = marl.train(tug, [POOL], out=tmp_path / "whole").path
    other = marl.train(tug, [POOL, "eval.every=96", "train.steps=500"], out=tmp_path / "other").path
    marl.resume(other, ["train.steps=1600"], trust=True)
    plain = marl.train(tug, ["train.pool=0"], out=tmp_path / "plain").path
    learned = [checkpoint(run, parts=["learner"]) for run in (whole, other, plain)]
    assert learned[0] == learned[1] != learned[2]


def test_a_branch_from_a_snapshot_meets_no_policy_of_its_future(tug, tmp_path):
    run = marl.train(tug, [POOL], out=tmp_path / "run").path
    branch = marl.resume(run, ["train.steps=700"], checkpoint=640, trust=True).path
    state = Run(branch).read("last")["experience"]["contest"]
    assert max(map(int, state["past"])) <= 704
    assert max(Run(branch).read("best")["steps"].values()) <= 704


def test_a_run_that_knew_of_no_sides_soon_finds_them(tug, tmp_path):
    run = Run(marl.train(tug, out=tmp_path / "run").path)
    tree = run.read("last")
    del tree["sides"], tree["experience"]["contest"], tree["experience"]["pool"]
    run.write("last", tree)
    marl.resume(run.path, ["train.steps=1900"], trust=True)
    assert run.read("best")["sides"] == [["left", "ally"], ["right"]]


def test_a_slow_decline_is_measured_from_the_peak(tug, monkeypatch):
    """Each loss is within the noise of the one before."""
    noise = np.random.default_rng(0)

    def play(_, policies, seeds):
        skill = policies["right"]["weights"]["skill"] + noise.normal(0, 1, 400)
        return {f"return/{group}": skill for group in policies}

    monkeypatch.setattr(Matches, "play", play)
    with open_trainer(load_experiment(tug, []), None) as trainer:
        trainer.contest.sides = [["left", "ally"], ["right"]]
        for trainer.step in range(1, 30):
            own = {"weights": {"skill": -0.05 * trainer.step}}
            trainer.policies = lambda own=own: dict.fromkeys(trainer.env.groups, own)
            trainer.contest.champions, best = challenge(trainer)
    assert best["right"]["step"] < 8
