import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from processes import workers
from run_contents import outcome
from sweeps import HELD, finish, pretend_trained, saved_steps, start, wait_until

from marl.config.load import load_experiment
from marl.core import signals
from marl.core.errors import UserError
from marl.runs.folder import Run
from marl.runs.places import locked
from marl.studies import process
from marl.studies import sweep as launch
from marl.studies.plan import load_sweep
from marl.studies.pool import Stop, cores_of, train_here
from marl.studies.progress import logged_step


@pytest.fixture(autouse=True)
def folder(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_signal_yet():
    """As in a run's own process. Earlier tests have sent signals to this one."""
    signals.ever_noted.clear()


@pytest.fixture
def trained(monkeypatch):
    """Put an instant stand-in in the place of training. This lists the runs that it was given."""
    names = []

    def train(experiment, run, stop):
        names.append(run.path.name)
        pretend_trained(experiment, run, experiment.train.steps)
        return 0

    monkeypatch.setattr(launch, "train_here", train)
    return names


def sweep(*arguments, out="out", jobs=1, gpus=None):
    return launch.run_sweep(load_sweep("toy.yaml", arguments), out and Path(out), jobs, None, gpus)


def test_a_second_command_trains_only_what_is_left(trained):
    first = sweep("seed=1,2", "algorithm.tau=0.1", out=None)
    assert sweep("algorithm.tau=0.1", "seed=1,2,3", out=None).path == first.path
    assert trained == ["seed=1", "seed=2", "seed=3"]
    assert sweep("seed=2", "algorithm.tau=0.1", "train.steps=4000", out=None).path == first.path
    assert trained[3:] == ["seed=2"]
    assert sweep("seed=1,2", "algorithm.tau=0.2", out=None).path != first.path


def test_nothing_starts_if_any_folder_is_in_the_way(trained):
    sweep("seed=2")
    with pytest.raises(UserError, match=r"algorithm.tau: the run in out/seed=2 has .*, not 0.5"):
        sweep("seed=1,2", "algorithm.tau=0.5")
    with pytest.raises(UserError, match="holds a single run"):
        sweep("seed=1", out="out/seed=2")
    with pytest.raises(UserError, match="is not empty"):
        sweep("seed=1", out=".")
    with locked(Path("out")), pytest.raises(UserError, match="Another process"):
        sweep("seed=1")
    with pytest.raises(UserError, match="--gpus needs --ray"):
        sweep("seed=1", gpus=1)
    assert trained == ["seed=2"]


@pytest.mark.parametrize(("threads", "together"), [(1, 6), (2, 3), (4, 1), (8, 1)])
def test_runs_fill_the_cores_and_no_more(threads, together, monkeypatch, capsys):
    everyone, idents = threading.Barrier(together, timeout=60), set()

    def train(experiment, run, stop):
        idents.add(threading.get_ident())
        everyone.wait()
        return 0

    monkeypatch.setattr(launch, "usable_cores", lambda: 6)
    monkeypatch.setattr(launch, "train_here", train)
    sweep("seed=1,2,3,4,5,6", f"threads={threads}", jobs=None)
    assert len(idents) == together
    assert f"up to {together} at a time" in capsys.readouterr().err


@pytest.mark.parametrize(("config", "key"), [("rail", "algorithm"), ("pendulum", "env")])
def test_each_worker_counts_as_a_core(config, key):
    assert cores_of(load_experiment(config, [f"{key}.workers=3"])) == 3


@pytest.mark.parametrize(
    ("text", "step"), [("", 0), ("step,a\r\n", 0), ("step,a\r\n40,1\r\n80,2\r\n12", 80)]
)
def test_progress_reads_the_last_whole_row(text, step):
    Path("metrics.csv").write_bytes(text.encode())
    assert logged_step(Run(Path())) == step


def test_a_run_is_signalled_only_once_its_pipe_closes(monkeypatch):
    caught, (ours, theirs) = [], multiprocessing.Pipe()
    monkeypatch.setattr(signal, "raise_signal", caught.append)
    (watcher := threading.Thread(target=process._stop_once_closed, args=[theirs])).start()
    watcher.join(0.2)
    assert not caught
    ours.close()
    watcher.join(60)
    assert caught == [signal.SIGTERM]


def test_a_run_loads_no_numpy_before_it_has_limited_its_threads():
    check = "import sys, marl.cli, marl.studies.process; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(("error", "forced"), [(OSError, False), (KeyboardInterrupt, True)])
def test_runs_save_if_the_sweep_breaks_and_are_killed_by_a_second_ctrl_c(
    error, forced, monkeypatch
):
    stops = []

    def train(experiment, run, stop):
        stops.append(stop)
        wait_until(lambda: stop.asked)
        return 143

    def break_down(*_):
        raise error

    monkeypatch.setattr(launch, "train_here", train)
    monkeypatch.setattr(launch.SweepProgress, "show", break_down)
    with pytest.raises(error):
        sweep("seed=1,2,3", jobs=2)
    assert [stop.forced for stop in stops] == [forced] * 2


def hang_up(group, number):
    """As a dropped ssh does: the shell and the terminal each tell the whole group."""
    os.killpg(group, number)
    os.killpg(group, number)


@pytest.mark.slow
def test_a_failure_is_named_and_stops_no_other_run():
    output = finish(start("sweep", "toy.yaml", "eval.group=nobody,team", "--out", "out"), 1)
    assert "Failed: eval.group=nobody,seed=1: eval.group: there is no group 'nobody'" in output
    assert saved_steps("out") == {"eval.group=team,seed=1": 480}


def test_a_run_that_ctrl_c_has_reached_is_not_signalled_again():
    ours, theirs = multiprocessing.Pipe()
    ours.close()
    with signals.caught_signals() as first:
        process._stop_once_closed(theirs)
    signals.ever_noted.clear()
    with signals.caught_signals():
        signal.raise_signal(signal.SIGINT)
    with signals.caught_signals() as second:
        process._stop_once_closed(theirs)
    assert (first, second) == ([signal.SIGTERM], [])


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_sweep_stopped_in_every_way_equals_its_runs_started_alone():
    command = ["sweep", "toy.yaml", *HELD, "seed=1,2,3", "--out", "out", "--jobs", 2]
    Path("hold").touch()
    # Ctrl-C goes to a terminal's whole process group, and `kill` to one process.
    stops = [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGTERM, 143), (os.kill, 9, -9)]
    stops += [(hang_up, signal.SIGHUP, 129)]
    for send, number, status in stops:
        before = saved_steps("out").items()
        parent = start(*command, start_new_session=True)
        wait_until(lambda old=before: len(saved_steps("out").items() - old) == 2)
        children = workers(parent.pid)
        send(parent.pid, number)
        assert "Failed" not in finish(parent, status)
        assert len(children) == 2
        if status > 0:
            assert not any(child.is_running() for child in children)
        assert not psutil.wait_procs(children, timeout=60)[1]
        for name, step in saved_steps("out").items():
            assert (
                f"Stopped and saved at step {step:,}." in Path("out", name, "train.log").read_text()
            )
    Path("hold").unlink()

    assert "3 of 3 runs are finished" in finish(start(*command))
    for seed in (1, 3):  # one that was stopped, and one that never was
        finish(start("train", "toy.yaml", *HELD, f"seed={seed}", "--out", f"alone{seed}"))
        assert outcome(Path(f"out/seed={seed}")) == outcome(Path(f"alone{seed}"))


def test_a_forced_stop_leaves_no_process():
    before = set(workers(os.getpid()))
    status = train_here(load_experiment("toy.yaml"), Run(Path("run")), Stop(True, True))
    assert (status, set(workers(os.getpid()))) == (-signal.SIGTERM, before)
