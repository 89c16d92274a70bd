"""A3C's runs: what its workers learn, how it resumes, and how it ends."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from processes import workers
from run_contents import outcome

import marl
from marl.core.errors import RunError, UserError
from marl.runs.metrics import read_metrics
from marl.training.asynchronous import AsynchronousTrainer

A3C = [
    "env={name: 'toys:Taught', task: match, discrete: true, terminates: true, agents: 2}",
    "algorithm={name: a3c, workers: 1, round: 8, rollout: 3, gamma: 0.5, actor_lr: 0.01}",
]


@pytest.mark.slow
def test_two_workers_teach_the_trainers_own_policy(toy, tmp_path):
    overrides = ["algorithm={workers: 2, override_decay: 0.1}", "train.steps=1200"]
    result = marl.train(toy, [*A3C, *overrides], out=tmp_path / "run")
    last = read_metrics(result.path)[-1]
    assert last["eval/return"] == 5
    assert last["train/return"] > 3  # guessing earns 0
    assert (last["learner/episodes"], last["learner/updates"]) == (240, 480)
    assert not workers(os.getpid())


def test_priming_alone_teaches_the_experts_actions(toy, tmp_path):
    # This expert answers every cue wrongly, which no reward would teach.
    overrides = ["algorithm={expert: contrary, priming: 1000}"]
    last = read_metrics(marl.train(toy, [*A3C, *overrides], out=tmp_path / "run").path)[-1]
    assert last["eval/return"] == -5
    assert "train/return" not in last


@pytest.mark.slow
def test_under_dagger_the_policy_plays_and_learns_the_experts_actions(toy, tmp_path):
    overrides = ["algorithm={expert: contrary, dagger: 1000, override_decay: 1}"]
    rows = read_metrics(marl.train(toy, [*A3C, *overrides], out=tmp_path / "run").path)
    assert rows[0]["train/return"] > rows[-1]["train/return"]
    assert rows[-1]["eval/return"] == -5


@pytest.mark.slow
def test_a_dead_worker_leaves_a_checkpoint_that_resumes_exactly(toy, tmp_path, monkeypatch):
    overrides = [
        *A3C,
        "env.ragged=true",
        "algorithm={normalize: true, expert: contrary, demonstrations: 0.3}",
        "algorithm={guide: contrary, guidance: {step: 0.5}}",
    ]
    whole, broken = marl.train(toy, overrides, out=tmp_path / "whole").path, tmp_path / "broken"
    play_round = AsynchronousTrainer._play_round

    def die_after_some_updates(state):
        if state.step > 200:
            play_round(state)
            workers(os.getpid())[0].kill()
        return play_round(state)

    with monkeypatch.context() as patch:
        patch.setattr(AsynchronousTrainer, "_play_round", die_after_some_updates)
        with pytest.raises(
            RunError, match=r"died, with exit code -9.\nThe run is saved at step 2.*resume"
        ):
            marl.train(toy, overrides, out=broken)
    assert not workers(os.getpid())
    marl.resume(broken, trust=True)
    assert outcome(broken) == outcome(whole)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_trainer(number, toy, tmp_path):
    run = tmp_path / "run"
    overrides = [*A3C, "algorithm.workers=2", "train.steps=1e9"]
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    trainer = subprocess.Popen(
        [sys.executable, "-m", "marl", "train", toy, *overrides, "--out", run],
        env=os.environ | {"PYTHONPATH": paths},
        start_new_session=True,
    )
    try:
        while not read_metrics(run):
            assert trainer.poll() is None
            time.sleep(0.1)
        children = psutil.Process(trainer.pid).children(recursive=True)
        assert len(children) >= 2
        # Ctrl-C reaches the whole group, and a kill only its victim.
        (os.killpg if number == signal.SIGINT else os.kill)(trainer.pid, number)
        assert trainer.wait(60) == (130 if number == signal.SIGINT else -9)
        _, left = psutil.wait_procs(children, timeout=60)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
    finally:
        trainer.kill()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("env.discrete=false", "needs discrete actions"),
        ("env.rivals=1", "a single group"),
        ("algorithm.critic=central", "algorithm.critic: unknown key"),
        ("algorithm.priming=5", "need an expert"),
        ("algorithm.expert=contrry", "Did you mean 'contrary'"),
        ("algorithm={guide: contrary, guidance: {fork: 1}}", "Choose from: step"),
        ("device=cuda", "on the CPU"),
    ],
)
def test_what_it_cannot_do_is_refused_before_a_file_is_written(override, message, toy, tmp_path):
    with pytest.raises(UserError, match=message):
        marl.train(toy, [*A3C, override], out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
