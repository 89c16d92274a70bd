"""Runs on a real file system that fills up, or turns read-only."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from run_contents import checkpoint, files, outcome

import marl

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace"),
]
PAGE = os.sysconf("SC_PAGE_SIZE")


@pytest.fixture
def disk(tmp_path):
    """A small disk, which a shell mounts in its own namespace. It stops even root."""
    (place := tmp_path / "disk").mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=tmp_path
    ) as shell:

        def run(command):
            """Its first line of output, with its exit status."""
            print(
                f'output=$({command} 2>&1); echo $? "$output" | head -1',
                file=shell.stdin,
                flush=True,
            )
            return shell.stdout.readline().strip()

        def leave_free(pages):
            (path / "ballast").write_bytes(b"")
            (path / "ballast").write_bytes(bytes((os.statvfs(path).f_bavail - pages) * PAGE))

        assert run(f"mount -t tmpfs -o size={256 * PAGE} tmpfs disk") == "0"
        path = Path(f"/proc/{shell.pid}/root{place}")
        yield SimpleNamespace(path=path, run=run, leave_free=leave_free)


def test_a_disk_that_fills_at_any_write_is_named_and_loses_nothing(cli, toy, disk):
    often = ["log.every=8", "env.task=match"]
    run = marl.train(toy, [*often, "train.steps=160"], out=disk.path / "run").path
    failed = set()
    for pages in range(100):
        disk.leave_free(pages)
        done = cli("resume", run, "train.steps=480", "--trust")
        if done.status == 0:
            break
        failure = re.fullmatch(r"Failed: Cannot write .*/run/(\w+).*No space left.*\n", done.err)
        assert done.status == 1
        assert failure, done.err
        failed.add(failure[1])
        assert checkpoint(run)["step"] in (160, 320)
    assert failed >= {"config", "metrics", "checkpoints"}
    assert outcome(run) == outcome(marl.train(toy, often, out="whole").path)


def test_a_disk_that_fills_between_checkpoints_stops_the_run(cli, toy, disk):
    run = marl.train(toy, out=disk.path / "run").path
    disk.leave_free(3)
    rare = ["train.steps=1e6", "checkpoint.every=1e6", "eval.every=1e6"]
    done = cli("resume", run, *rare, "log.every=8", "--trust")
    assert done.status == 1
    assert re.search(r"Cannot write .*/run/(metrics|tensorboard).*: No space left", done.err)
    assert checkpoint(run)["step"] == 480


def test_a_start_on_a_full_disk_can_be_repeated(cli, toy, disk):
    for pages in range(100):
        disk.leave_free(pages)
        done = cli("train", toy, "train.steps=8", "--out", disk.path / "run", "--resume")
        if done.status == 0:
            break
        assert "No space left" in done.err
    assert pages > 2
    assert checkpoint(disk.path / "run")["step"] == 8


def test_a_read_only_run_can_be_scored_and_drawn_and_refuses_the_rest(cli, toy, disk):
    run = marl.train(toy, out=disk.path / "run").path
    assert disk.run("mount -o remount,ro disk") == "0"
    before = files(disk.path)
    assert cli("eval", run, "--trust").status == 0
    assert cli("render", run, "--trust", "--out", "here.gif").status == 0
    for status, *command in (
        (2, "resume", run, "train.steps=560", "--from", "best", "--trust"),
        (2, "train", toy, "--out", disk.path / "new"),
        (2, "sweep", toy, "--out", disk.path / "new"),
        (1, "render", run, "--trust"),
        (1, "eval", run, "--trust", "--record", run / "episodes.csv"),
    ):
        done = cli(*command)
        assert done.status == status
        assert re.fullmatch(r"\w+: Cannot write .*/disk/.*: Read-only file system\.\n", done.err)
    # From inside, as the lock resolves its path, which leads out of the namespace from here.
    python = f"PYTHONPATH='{os.pathsep.join(sys.path)}' '{sys.executable}'"
    resume = f"{python} -m marl resume disk/run --trust"
    assert disk.run(resume) == "2 Error: Cannot write in disk/run: Read-only file system."
    assert files(disk.path) == before
