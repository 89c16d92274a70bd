"""File systems and limits that this machine does not have, as mocks."""

import errno
import fcntl
import os
import stat
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from run_contents import checkpoint

import marl
from marl.core import cores, memory
from marl.runs import places
from marl.runs.checkpoint import read_checkpoint, write_checkpoint


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("number", places.NO_LOCKS)
def test_without_flock_a_live_job_is_respected_and_a_dead_one_is_not(number, tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(number))
    monkeypatch.setattr(places, "LEASE_SECONDS", 1.0)
    with places.locked(tmp_path):
        left = (tmp_path / ".lease").read_text().replace(os.uname().nodename, "another-node")
        with pytest.raises(marl.UserError, match="Another process"), places.locked(tmp_path):
            pass
    (tmp_path / ".lease").write_text(left)
    (tmp_path / ".lock").write_text("4242\nanother-node\n")
    with places.locked(tmp_path):
        assert "another-node" not in (tmp_path / ".lease").read_text()


def test_a_run_needs_no_modes_and_no_sync_of_folders(toy, tmp_path, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            failing(errno.EINVAL)()

    monkeypatch.setattr(os, "fsync", sync)
    for name in ("chmod", "fchmod"):
        monkeypatch.setattr(os, name, failing(errno.EPERM))
    assert checkpoint(marl.train(toy, ["train.steps=8"], out=tmp_path / "run").path)["step"] == 8


def test_a_rename_waits_for_a_reader_as_on_windows(tmp_path, monkeypatch):
    refusals, replace = [failing(errno.EACCES)] * 2, Path.replace
    monkeypatch.setattr(Path, "replace", lambda *x: (refusals.pop() if refusals else replace)(*x))
    write_checkpoint(tmp_path / "one", {"step": 1})
    assert read_checkpoint(tmp_path / "one") == {"step": 1}


@pytest.mark.parametrize(
    ("line", "limits"),
    [
        ("0::/job/step", {"job/memory.max": 2**29, "job/step/memory.max": "max"}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 2**29}),
    ],
)
def test_replay_must_fit_in_the_jobs_share_of_memory(line, limits, toy, tmp_path, monkeypatch):
    for name, content in {"own": line, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "memory_limit", memory.memory_limit.__wrapped__)
    with pytest.raises(marl.UserError, match=r"replay\.capacity.* there are 0\.5 GiB"):
        marl.train(toy, ["replay.capacity=3e7"], out=tmp_path / "run")


def test_the_processs_own_limit_counts(monkeypatch):
    monkeypatch.setattr("psutil.Process.rlimit", lambda *_: (2**28, -1))
    assert memory.memory_limit.__wrapped__() == 2**28


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_a_failed_allocation_is_a_message(allocate):
    with pytest.raises(marl.RunError, match="Out of memory"), memory.explaining_exhaustion():
        allocate(2**55)


def test_a_resume_never_holds_replay_twice(toy, tmp_path):
    wide = ["env.worlds=4096", "env.agents=10", "replay.capacity=3e5", "train.warmup=1e9"]
    rare = ["eval.every=1e9", "checkpoint.every=1e9", "log.every=1e9"]
    run = marl.train(toy, [*wide, *rare, "train.steps=3e5"], out=tmp_path / "run").path
    tracemalloc.start()
    marl.resume(run, trust=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * (run / "checkpoints/last.safetensors").stat().st_size
