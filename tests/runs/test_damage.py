"""Whatever is damaged is named, with a command that recovers."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from run_contents import checkpoint

import marl
from marl.runs.events import read_events
from marl.runs.folder import Run


@pytest.fixture
def run(cli, toy):
    return Run(marl.train(toy, out="my run").path)


def damage(run, *checkpoints):
    for path in map(run.checkpoint_path, checkpoints):
        path.write_bytes(path.read_bytes()[:-5])


def advised(done):
    return shlex.split(done.err.splitlines()[-1].rpartition(": marl ")[2])


@pytest.mark.parametrize(
    ("damaged", "typed"),
    [
        (["last"], ["resume"]),
        (["last", 480, "best"], ["resume", "train.steps=500"]),
        (["best"], ["eval", "--episodes", "3"]),
        (["last"], ["eval", "--from", "last"]),
        (["last"], ["render", "--from=last"]),
    ],
)
def test_a_checkpoint_gets_the_typed_command_with_a_sound_one(damaged, typed, cli, run):
    damage(run, *damaged)
    done = cli(typed[0], run.path, *typed[1:], "--trust")
    assert done.status == 1
    assert f"{damaged[0]}.safetensors is damaged" in done.err
    again = advised(done)
    assert again[0] == typed[0]
    assert set(typed) - set(again) <= {"last", "--from=last"}
    assert cli(*again).status == 0


def test_train_with_resume_is_told_to_resume(cli, toy, run):
    damage(run, "last")
    again = advised(cli("train", toy, "--out", run.path, "--resume"))
    assert cli(*again).out.startswith("Finished at step 480")


def test_another_runs_best_is_to_be_set_aside(cli, toy, run):
    damage(run, "best")
    command = ["eval", toy, "--policy", run.path]
    subprocess.run(cli(*command).err.partition("as in: ")[2], shell=True, check=True)
    assert cli(*command).status == 0


def test_with_no_sound_checkpoint_the_run_is_to_be_trained_again(cli, run):
    before = checkpoint(run.path)
    damage(run, *run.checkpoints())
    assert cli(*advised(cli("resume", run.path, "--trust")), "--out", "again").status == 0
    assert checkpoint(Path("again")) == before


@pytest.mark.parametrize("content", ["", "{", "\0\0\0"])
def test_the_record_can_be_replaced(content, cli, run):
    (run.path / "run.json").write_text(content)
    done = cli("eval", run.path, "--trust")
    subprocess.run(done.err.partition("To replace it: ")[2], shell=True, check=True)
    assert cli("eval", run.path, "--trust").status == 0


@pytest.mark.parametrize("content", ["", "env: [", "name: toy\n"])
def test_the_config_comes_back_from_a_checkpoint(content, cli, toy, run):
    run.config_path.write_text(content)
    *again, _, path = advised(cli("resume", run.path, "--trust"))
    Path(path).write_text(cli(*again).out)
    assert cli("resume", run.path, "train.steps=560", "--trust").status == 0
    whole = marl.train(toy, ["train.steps=560"], out="whole").path
    assert checkpoint(run.path, parts=["learner"]) == checkpoint(whole, parts=["learner"])


def test_the_metrics_come_back_from_tensorboard(cli, run):
    (run.path / "metrics.csv").write_text("step;a\n")
    done = cli("report", run.path, "--trust")
    assert re.search(r"metrics\.csv is damaged.*\n.*: marl resume 'my run'", done.err)
    assert cli("resume", run.path, "--trust").status == 0
    assert cli("report", run.path, "--trust").status == 0
    assert (run.path / "metrics-damaged.csv").read_text() == "step;a\n"


def test_a_finished_run_gets_its_events_back_and_a_loss_of_both_copies_is_told(cli, run):
    shutil.rmtree(run.path / "tensorboard")
    cli("resume", run.path, "--trust")
    assert [row["step"] for row in read_events(run.path / "tensorboard")] == [*range(80, 481, 80)]
    shutil.rmtree(run.path / "tensorboard")
    (run.path / "metrics.csv").unlink()
    assert "lost both copies" in cli("resume", run.path, "train.steps=488", "--trust").err
