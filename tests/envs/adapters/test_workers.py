import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import foreign_envs
import psutil
import pytest
from outside import COUNTER, start, zeros

from marl.core.errors import RunError

SIMULATED = ("gymnasium", "foreign_envs:Simulated")
pytestmark = pytest.mark.slow


def running(folder):
    """The simulators that are still there, after some time to end in."""

    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids = [int(path.name) for path in folder.iterdir()]
    assert pids
    deadline = time.monotonic() + 10
    while any(map(alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(alive, pids))


def test_workers_outlast_the_signals_that_make_the_trainer_save():
    with start(*COUNTER, workers=1) as env:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            os.kill(env.pool.workers[0].process.pid, number)
        env.step(zeros(env))
        assert (env.views["agent"].observation == 1).all()


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"], ids=["forgets to close", "dies"])
def test_workers_end_with_their_trainer(ending):
    script = f"""
import os
from marl.envs.registry import GymnasiumSettings, make_environment
env = make_environment(GymnasiumSettings(name="gymnasium", id="Pendulum-v1", workers=2), 2, "train")
print(len(env.pool.workers), flush=True)
{ending}"""
    # Workers share its output, which therefore ends only when they all have.
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (result.stdout.strip(), result.stderr) == (b"2", b"")


def test_simulators_heed_signals_and_end_with_the_environment(tmp_path):
    (signalled := tmp_path / "signalled").mkdir()
    with start(*SIMULATED, workers=1, worlds=1, folder=str(signalled)):
        for path in signalled.iterdir():
            os.kill(int(path.name), signal.SIGTERM)
        assert not running(signalled)
    (left := tmp_path / "left").mkdir()
    with start(*SIMULATED, workers=1, worlds=1, folder=str(left)):
        pass
    assert not running(left)


def test_a_crash_is_explained_and_leaves_no_simulator(tmp_path):
    keys = {"folder": str(tmp_path), "fault": "exit"}
    with start(*SIMULATED, workers=1, worlds=1, **keys) as env:
        env.step(zeros(env))
        with pytest.raises(RunError, match="died, with exit code 7"):
            env.step(zeros(env))
    assert not running(tmp_path)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("ending", ["raise KeyboardInterrupt", "os._exit(0)"])
def test_a_stuck_worker_and_its_simulators_end_with_the_trainer(ending, tmp_path):
    script = f"""
import os, signal
from outside import start, zeros
def end(*_):
    {ending}
signal.signal(signal.SIGALRM, end)
keys = dict(folder={str(tmp_path)!r}, fault="hang")
with start(*{SIMULATED}, workers=1, worlds=1, **keys) as env:
    env.step(zeros(env))
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    env.step(zeros(env))"""
    # The worker sleeps for longer than this, and shares the output that is waited for.
    tests = Path(foreign_envs.__file__).parent
    subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=45, cwd=tests)
    assert not running(tmp_path)
