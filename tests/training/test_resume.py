"""However a run is stopped, it ends bit for bit like one that never was."""

import random
import shutil
import signal
import subprocess
import sys
import time
from itertools import product

import pytest
from run_contents import checkpoint, files, outcome
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import ALGORITHMS

import marl
from marl.core.errors import Interrupted, UserError
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics
from marl.training.synchronous import SynchronousTrainer

# As much state as possible: unlike groups, ragged episodes, schedules, and a ring that wraps.
BUSY = [
    "env={task: match, ragged: true, length: 9, agents: 2, rivals: 1}",
    "algorithm={normalize: true, lr_half_life: 500}",
]
OWN = {
    "maddpg": ["algorithm.noise={kind: ou, decay: linear, decay_steps: 400}"],
    "matd3": ["algorithm.history=2"],
    "masac": ["groups.rivals.policy=random"],
    "mahrsac": ["algorithm.core_size=8"],
    "teamreg": [],
    "mappo": ["algorithm={rollout: 7, core: gru, core_size: 8, sequence: 4}"],
    "coachreg": [],
}


@pytest.fixture
def at_step(monkeypatch):
    """Have something happen once, just after a step."""

    def arrange(step, event):
        advance, steps = SynchronousTrainer.advance, [step]

        def watched(state):
            advance(state)
            if state.step in steps:
                steps.clear()
                event()

        monkeypatch.setattr(SynchronousTrainer, "advance", watched)

    return arrange


def crash():
    """Like a kill, it leaves no chance to save."""
    raise SystemExit


@pytest.mark.parametrize(
    ("name", "prioritized"), [*product(ALGORITHMS, [False, True]), ("mappo", False)]
)
def test_interruptions_and_crashes_change_nothing(name, prioritized, toy, tmp_path, at_step):
    overrides = [*BUSY, *OWN[name], f"algorithm.name={name}", f"replay.prioritized={prioritized}"]
    if name != "mappo":
        overrides.append("algorithm={n_step: 2, batch_doubles_every: 300}")
    whole, broken = marl.train(toy, overrides, out=tmp_path / "whole").path, tmp_path / "broken"

    at_step(88, crash)  # before the first interval
    with pytest.raises(SystemExit):
        marl.train(toy, overrides, out=broken)
    at_step(216, lambda: signal.raise_signal(signal.SIGTERM))  # between rows of metrics
    with pytest.raises(Interrupted, match=r"marl resume .* --trust"):
        marl.resume(broken, trust=True)
    at_step(424, crash)  # with rows of metrics after the last checkpoint
    with pytest.raises(SystemExit):
        marl.train(toy, overrides, out=broken, resume=True)
    assert marl.resume(broken, trust=True).finished

    assert outcome(broken) == outcome(whole)
    events = EventAccumulator(str(broken / "tensorboard")).Reload().Scalars("train/return")
    assert [event.step for event in events] == list(range(80, 481, 80))
    assert [row["step"] for row in read_metrics(broken)] == list(range(80, 481, 80))


def test_a_run_at_sea_depends_on_no_stop_and_no_thread(tmp_path, at_step, monkeypatch):
    monkeypatch.setattr("marl.core.team.usable_cores", lambda: 3)
    sizes = ["env={worlds: 12, episode_steps: 9}", "algorithm={batch_size: 16, hidden: [8]}"]
    pace = ["train={steps: 360, warmup: 120, steps_per_update: 2}", "eval.episodes=2", "device=cpu"]
    whole = marl.train("sea", [*sizes, *pace, "threads=1"], out=tmp_path / "whole").path
    at_step(216, lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(Interrupted):
        marl.train("sea", [*sizes, *pace, "threads=3"], out=tmp_path / "broken")
    marl.resume(tmp_path / "broken", ["threads=auto"])
    assert Run(tmp_path / "broken").config_values()["threads"] == "auto"
    assert outcome(tmp_path / "broken") == outcome(whole)
    assert read_metrics(whole)[-1]["learner/updates"] == (360 - 120) / 2


def test_a_finished_run_can_be_moved_and_extended(toy, tmp_path):
    whole = marl.train(toy, BUSY, out=tmp_path / "whole").path
    short = marl.train(toy, [*BUSY, "train.steps=210"], out=tmp_path / "short").path
    moved = short.rename(tmp_path / "mov ed é")
    marl.resume(moved, ["train.steps=480"], trust=True)
    assert checkpoint(moved) == checkpoint(whole)
    assert [row for row in outcome(moved)["rows"] if row["step"] != 216] == outcome(whole)["rows"]


def test_evaluating_drawing_and_saving_do_not_disturb_training(toy, tmp_path):
    often = ["eval.every=24", "checkpoint.every=40", "checkpoint.gif=true", "checkpoint.keep=2"]
    overrides = [*BUSY, "algorithm.name=mahrsac", "groups.rivals.policy=random"]
    calm = marl.train(toy, overrides, out=tmp_path / "calm").path
    busy = marl.train(toy, overrides + often, out=tmp_path / "busy").path
    assert checkpoint(busy, parts=["learner"]) == checkpoint(calm, parts=["learner"])
    assert len(list(busy.glob("media/*.gif"))) == 12
    assert Run(busy).snapshots() == [440, 480]


def test_running_out_of_minutes_saves_and_returns(toy, tmp_path):
    result = marl.train(toy, ["train.minutes=1e-9"], out=tmp_path / "run")
    assert (result.finished, result.step, checkpoint(result.path)["step"]) == (False, 8, 8)


def test_resuming_from_a_snapshot_starts_a_sibling_and_leaves_the_original(toy, tmp_path):
    run = marl.train(toy, ["algorithm.normalize=false"], out=tmp_path / "run").path
    Run(run).write("best", Run(run).read(160) | {"score": 1e9})  # from before the branch
    before = files(run)
    sibling = marl.resume(run, ["train.steps=328"], checkpoint="3.2e2", trust=True).path
    assert sibling == tmp_path / "run-from-320"
    assert files(run) == before
    assert [row["step"] for row in read_metrics(sibling)] == [80, 160, 240, 320, 328]
    assert checkpoint(sibling, "best") == checkpoint(run, "best")
    tree = checkpoint(sibling)
    assert tree["policies"] == checkpoint(run, 320)["policies"]  # no update falls due in 8 steps
    assert tree["experience"]["learner"]["replay"]["ring"]["written"] == 488


def test_a_resume_that_cannot_go_on_changes_no_file(toy, tmp_path, capsys):
    run = marl.train(toy, out=tmp_path / "run").path
    before = files(run)
    assert marl.resume(run, ["train.steps=100"], trust=True).step == 480
    assert "train.steps is the total" in capsys.readouterr().err
    assert files(run) == before
    config = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(config.replace("capacity: 400", "capacity: 800"))
    with pytest.raises(UserError, match=r"replay\.capacity: .* has 400, not 800"):
        marl.resume(run, ["train.steps=900"], trust=True)
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(UserError, match="has no checkpoint"):
        marl.resume(run, trust=True)
    assert len(read_metrics(run)) == 6


def test_a_run_whose_last_was_deleted_is_not_started_over(toy, tmp_path):
    run = marl.train(toy, out=tmp_path / "run").path
    Run(run).checkpoint_path("last").unlink()
    with pytest.raises(UserError, match=r"no checkpoint 'last'\. It has: best, 160"):
        marl.resume(run, trust=True)


def test_a_resume_changes_only_lengths_places_and_intervals(toy, tmp_path):
    run = marl.train(toy, ["train.steps=8"], out=tmp_path / "run").path
    before = files(run)
    with pytest.raises(UserError, match=r"algorithm\.gamma: .* has 0\.99, not 0\.5"):
        marl.resume(run, ["algorithm.gamma=0.5"], trust=True)
    with pytest.raises(UserError, match=r"seed: .* has 1, not 2"):
        marl.train(toy, ["seed=2"], out=run, resume=True)
    with pytest.raises(UserError, match=r"groups\.team\.algorithm\.tau"):
        marl.resume(run, ["groups.team.algorithm.tau=0.5"], trust=True)
    assert files(run) == before


def test_a_frozen_policy_outlives_the_run_that_it_came_from(toy, tmp_path):
    teacher = marl.train(toy, [*BUSY, "algorithm.history=2"], out=tmp_path / "teacher").path
    overrides = [*BUSY, f"groups.rivals.policy={teacher}"]
    whole = marl.train(toy, overrides, out=tmp_path / "whole").path
    short = marl.train(toy, [*overrides, "train.steps=320"], out=tmp_path / "short").path
    rivals = checkpoint(teacher, "best")["policies"]["rivals"]
    shutil.rmtree(teacher)
    marl.resume(short, ["train.steps=480"], trust=True)
    assert outcome(short) == outcome(whole)
    assert checkpoint(short)["policies"]["rivals"] == rivals


def start(*arguments):
    command = [sys.executable, "-m", "marl", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_rows(process, folder, count):
    while len(read_metrics(folder)) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        ["tracking", "algorithm.name=mahrsac", "replay.prioritized=true", "env.episode_steps=30"],
        ["spread", "algorithm.name=maddpg"],
    ],
    ids=["tracking", "spread"],
)
def test_real_processes_that_are_signalled_and_killed_end_alike(config, tmp_path):
    sizes = "env.worlds=8 algorithm.batch_size=16 algorithm.hidden=[8] replay.capacity=2000"
    pace = "train.steps=8000 train.warmup=200 train.steps_per_update=16 eval.episodes=2"
    often = (
        "eval.every=800 checkpoint.every=8 log.every=80 device=cpu"  # it is nearly always saving
    )
    config = [*config, *f"{sizes} {pace} {often}".split()]
    whole, broken = (
        marl.train(config[0], config[1:], out=tmp_path / "whole").path,
        tmp_path / "broken",
    )
    delays = random.Random(0)
    for turn, number in enumerate([signal.SIGINT, signal.SIGTERM, *[signal.SIGKILL] * 4], 1):
        with start("train", *config, "--out", broken, "--resume") as process:
            wait_for_rows(process, broken, max(8 * turn, len(read_metrics(broken)) + 2))
            time.sleep(delays.uniform(0, 0.05))
            process.send_signal(number)
            errors = process.communicate()[1]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert f"marl resume {broken}" in errors
    with start("resume", broken) as process:
        process.communicate()
    assert outcome(broken) == outcome(whole)
    assert not list(broken.glob("checkpoints/.*"))
