"""Real processes are killed fifty times, and the run ends like one that never was."""

import multiprocessing
import random
import signal
import time

import psutil
import pytest
from run_contents import outcome

import marl
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics

KILLS = 50
OVERRIDES = [
    "env={task: match, ragged: true, length: 9, agents: 2}",
    "algorithm={name: mahrsac, core_size: 8, normalize: true, n_step: 2, lr_half_life: 5000}",
    "replay.prioritized=true",
    "eval.every=32",
    "checkpoint.every=32",
    "log.every=16",
]


def wait_until(condition, process):
    while not condition():
        assert process.is_alive()
        time.sleep(0.0002)


def unfinished_writes(run):
    return list(run.path.glob("checkpoints/.*.partial"))


def freeze_inside_a_write(process, run, chance):
    """Suspend it at random moments, until one of them finds a checkpoint half written."""
    system = psutil.Process(process.pid)
    while True:
        wait_until(lambda: unfinished_writes(run), process)
        time.sleep(chance.uniform(0, 0.002))
        system.suspend()
        wait_until(lambda: system.status() == psutil.STATUS_STOPPED, process)
        if unfinished_writes(run) and chance.random() < 0.5:  # or `best` would get most of them
            return
        system.resume()


@pytest.mark.slow
def test_fifty_kills_half_of_them_inside_a_checkpoint_write_change_nothing(toy, tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["marl.training.loop"])  # torch is imported only once
    run, chance, cut_short = Run(tmp_path / "broken"), random.Random(0), []
    # Nothing depends on the run's length, so it is settled once the kills are over.
    arguments = toy, [*OVERRIDES, "train.steps=1e9"]
    for kill in range(KILLS):
        rows = len(read_metrics(run.path))
        process = context.Process(
            target=marl.train, args=arguments, kwargs={"out": run.path, "resume": True}
        )
        process.start()
        try:
            if kill % 2:
                wait_until(lambda rows=rows: len(read_metrics(run.path)) > max(rows, 2), process)
                freeze_inside_a_write(process, run, chance)
                assert marl.evaluate(run.path, checkpoint="last", trust=True)["episodes"] == 8
                with pytest.raises(marl.UserError, match="Another process"):
                    marl.resume(run.path, trust=True)
            else:  # at any moment, the start included
                time.sleep(chance.uniform(0, 0.4))
        finally:
            process.kill()
            process.join()
        assert process.exitcode == -signal.SIGKILL
        cut_short += [path.name for path in unfinished_writes(run) if kill % 2]
        for which in run.checkpoints():
            run.read(which)

    assert len(cut_short) == KILLS // 2
    assert ".last.safetensors.partial" in cut_short
    length = f"train.steps={read_metrics(run.path)[-1]['step'] + 160}"
    assert marl.resume(run.path, [length], trust=True).finished
    whole = marl.train(toy, [*OVERRIDES, length], out=tmp_path / "whole").path
    assert outcome(run.path) == outcome(whole)
    assert not list(run.path.glob("checkpoints/.*"))
