"""Whatever stops a run, it saves first, and promptly."""

import os
import signal
import subprocess
import sys
import time

import pytest
from run_contents import checkpoint, outcome
from toys import Toy

import marl
from marl.algorithms.by_group import AlgorithmsByGroup
from marl.core import signals
from marl.core.errors import Interrupted
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics

MATCH = ["env.task=match"]


@pytest.fixture(autouse=True)
def _short_grace(monkeypatch):
    monkeypatch.setattr(signals, "GRACE_SECONDS", 0.1)


@pytest.fixture
def once(monkeypatch):
    """Have something happen at one call of a toy's method, in training or in evaluation."""

    def arrange(method, purpose, call, event):
        build, usual, calls = Toy.__init__, getattr(Toy, method), []

        def built(env, settings, worlds, own_purpose):
            build(env, settings, worlds, own_purpose)
            env.purpose = own_purpose

        def watched(env, *arguments):
            if env.purpose == purpose:
                calls.append(method)
                if len(calls) == call:
                    event()
            return usual(env, *arguments)

        monkeypatch.setattr(Toy, "__init__", built)
        monkeypatch.setattr(Toy, method, watched)

    return arrange


def hang(number=signal.SIGTERM):
    signal.raise_signal(number)
    for _ in range(2):
        try:
            time.sleep(60)
        except Exception:  # as users' environments do
            continue
    pytest.fail("It was never interrupted.")


def fail():
    raise KeyError("no such rudder")


@pytest.mark.parametrize(("call", "step"), [(7, 320), (12, 480)], ids=["midway", "the last"])
@pytest.mark.parametrize(("event", "error"), [(hang, Interrupted), (fail, marl.RunError)])
def test_an_evaluation_that_is_cut_short_is_made_up(event, error, call, step, once, toy, tmp_path):
    overrides = [*MATCH, "eval.sample=false"]  # so that every evaluation makes as many calls
    whole, run = marl.train(toy, overrides, out=tmp_path / "whole").path, tmp_path / "run"
    once("step", "evaluate", call, event)
    with pytest.raises(error, match=f"saved at step {step}. To go on: marl resume"):
        marl.train(toy, overrides, out=run)
    assert checkpoint(run)["step"] == step
    assert not Run(run).finished(step)
    assert marl.resume(run, trust=True).finished
    assert outcome(run) == outcome(whole)


@pytest.mark.parametrize("name", ["masac", "mahrsac", "mappo"])
@pytest.mark.parametrize(("method", "call", "step"), [("step", 31, 240), ("restart", 7, 240)])
@pytest.mark.parametrize(("event", "error"), [(hang, Interrupted), (fail, marl.RunError)])
def test_worlds_that_hang_or_fail_lose_only_their_episodes(
    event, error, method, call, step, name, once, toy, tmp_path, capsys
):
    once(method, "train", call, event)
    with pytest.raises(error, match=f"saved at step {step}"):
        marl.train(toy, [f"algorithm.name={name}"], out=tmp_path / "run")
    assert marl.resume(tmp_path / "run", trust=True).finished
    assert "their episodes start again" in capsys.readouterr().err
    assert [row["step"] for row in read_metrics(tmp_path / "run")] == list(range(80, 481, 80))


def test_the_users_own_line_is_named_with_no_traceback(once, cli, toy):
    once("step", "train", 31, fail)
    done = cli("train", toy)
    assert done.status == 1
    assert "KeyError" in done.err
    assert "test_stopping.py" in done.err
    assert "Traceback" not in done.err


@pytest.mark.parametrize("name", ["masac", "mappo"])
def test_a_long_round_of_updates_stops_and_is_finished_on_resuming(
    name, toy, tmp_path, monkeypatch
):
    own = "algorithm.rollout=10" if name == "mappo" else "train.steps_per_update=2"
    overrides = [*MATCH, f"algorithm.name={name}", own, "train.steps=320"]
    whole, run = marl.train(toy, overrides, out=tmp_path / "whole").path, tmp_path / "run"
    note, calls = AlgorithmsByGroup.note_losses, []

    def slow(*arguments):
        calls.append(note(*arguments))
        if len(calls) == 18:
            signal.raise_signal(signal.SIGHUP)
            time.sleep(0.15)

    with monkeypatch.context() as patch:
        patch.setattr(AlgorithmsByGroup, "note_losses", slow)
        with pytest.raises(Interrupted):
            marl.train(toy, overrides, out=run)
    assert checkpoint(run)["experience"]["learning"]
    marl.resume(run, trust=True)
    assert outcome(run) == outcome(whole)


def test_a_drawing_that_hangs_is_given_up(once, toy, tmp_path):
    once("draw", "draw", 1, hang)
    with pytest.raises(Interrupted, match="saved at step 160"):
        marl.train(toy, ["checkpoint.gif=true"], out=tmp_path / "run")
    assert Run(tmp_path / "run").finished(160)


def test_only_a_second_ctrl_c_exits_at_once():
    with signals.caught_signals() as caught:
        for number in (signal.SIGINT, signal.SIGINT, signal.SIGHUP, signal.SIGHUP):
            signal.raise_signal(number)
        time.sleep(signals.ECHO_SECONDS)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert caught[:2] == [signal.SIGINT, signal.SIGHUP]


def test_under_nohup_a_dropped_terminal_changes_nothing():
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with signals.caught_signals() as caught:
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, usual)
    assert caught == []


@pytest.mark.slow
def test_a_closed_standard_error_does_not_stop_a_run(toy, tmp_path):
    command = [sys.executable, "-m", "marl", "train", toy, "log.progress=true", "--out", "run"]
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(command, stderr=writer, cwd=tmp_path, env=environment, check=True)
    os.close(writer)
    assert Run(tmp_path / "run").finished(480)
