"""Without file locks, a trainer may wake up to find that another has taken its folder."""

import errno
import fcntl
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from run_contents import files, outcome
from sweeps import wait_until

import marl
from marl.runs import places
from marl.runs.writer import RunWriter


def no_flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")


@pytest.fixture(autouse=True)
def leases_only(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(places, "LEASE_SECONDS", 1.0)


def take_over(run):
    """As a successor on another node would. It gives all that the folder then holds."""
    lease = (run / ".lease").read_text().replace(os.uname().nodename, "another-node")
    (run / ".successor").write_text(lease)
    (run / ".successor").replace(run / ".lease")
    return {path: x for path, x in files(run).items() if path.suffix != ".partial"}


@pytest.mark.parametrize("write", ["log", "save", "prune", "fsync"])
def test_no_write_follows_a_takeover(write, toy, tmp_path, monkeypatch):
    """`fsync` is the middle of a save."""
    owner, run, left = os if write == "fsync" else RunWriter, tmp_path / "run", {}
    usual = getattr(owner, write)

    def suspended_first(*arguments):
        if not left and (run / "checkpoints/step-320.safetensors").exists():
            left.update(take_over(run))
        return usual(*arguments)

    monkeypatch.setattr(owner, write, suspended_first)
    with pytest.raises(marl.RunError, match=r"^Another process took over .*nothing more there\.$"):
        marl.train(toy, ["checkpoint.keep=1"], out=run)
    assert files(run) == left


def train_and_freeze_inside_a_save(toy, run):
    def freeze_once(descriptor):
        if list(run.glob("checkpoints/.last*")) and (run / "checkpoints/best.safetensors").exists():
            os.fsync = sync
            os.kill(os.getpid(), signal.SIGSTOP)
        sync(descriptor)

    sync = os.fsync
    fcntl.flock, places.LEASE_SECONDS, os.fsync = no_flock, 1.0, freeze_once
    with pytest.raises(marl.RunError, match="took over"):
        marl.train(toy, out=run)


@pytest.mark.slow
def test_a_suspended_process_wakes_in_its_successors_save(toy, tmp_path, monkeypatch):
    def wake_it(descriptor):
        if not statuses and ".last" in str(Path(f"/proc/self/fd/{descriptor}").readlink()):
            first.resume()
            statuses.append(first.wait(60))
        sync(descriptor)

    run, sync, statuses = tmp_path / "run", os.fsync, []
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    first = psutil.Popen([sys.executable, __file__, toy, run], env=environment)
    try:
        wait_until(lambda: first.poll() is not None or first.status() == psutil.STATUS_STOPPED)
        monkeypatch.setattr(os, "fsync", wake_it)
        marl.resume(run, trust=True)
        assert statuses == [0]
    finally:
        with suppress(psutil.NoSuchProcess):
            first.kill()
    assert outcome(run) == outcome(marl.train(toy, out=tmp_path / "whole").path)


if __name__ == "__main__":
    train_and_freeze_inside_a_save(*map(Path, sys.argv[1:]))
