import os
import re
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from run_contents import outcome
from sweeps import HELD, finish, saved_steps, start

from marl.core.errors import UserError
from marl.studies.cluster import Cluster

# Only loopback, and no process that outlives the test.
UNSHARE = "unshare --map-root-user --net --pid --fork --kill-child --mount-proc"
SEARCH = """
extends: toy.yaml
sweep: {grid: {seed: 1}, search: {trials: 2, ranges: {algorithm.tau: {uniform: [0.1, 0.2]}}}}
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")
def test_runs_outlive_a_node_and_equal_local_ones(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = [toy, *HELD, "seed=1,2,3", "log.progress=true"]
    finish(start("sweep", *arguments, "--out", "here"))
    Path("search.yaml").write_text(SEARCH)

    with TemporaryDirectory() as short:  # Ray's socket paths must fit in 107 bytes
        environment = {
            "PATH": os.pathsep.join([os.environ["PATH"], "/usr/sbin"]),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HOME": str(tmp_path),
            "TMPDIR": short,
        }
        command = [*UNSHARE.split(), sys.executable, "-m", "ray_cluster", *arguments]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stdout + ran.stderr

    for seed in (1, 2, 3):
        assert outcome(Path(f"on-ray/seed={seed}")) == outcome(Path(f"here/seed={seed}"))
    [lost] = re.findall(r"(seed=\d): lost its worker", ran.stdout)
    starts = re.findall(r"from step ([\d,]+)", Path("on-ray", lost, "train.log").read_text())
    assert 0 < int(starts[-1].replace(",", "")) < 4000
    assert Path("searched/search/trials.csv").read_text().count("finished,480") == 2
    assert list(saved_steps("searched").values()) == [480]


@pytest.mark.parametrize(
    ("address", "gpus", "message"),
    [("local", None, "HOST:PORT"), ("127.0.0.1:1", 1.5, "whole"), ("127.0.0.1:1", -1.0, "whole")],
)
def test_mistakes_are_refused_before_ray_loads(address, gpus, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UserError, match=message):
        Cluster(address, gpus)


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    with pytest.raises(UserError, match=r"\.\[cluster\]"):
        Cluster("127.0.0.1:1", None)
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def test_an_address_with_no_cluster_is_refused_without_waiting_for_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", object())
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="cannot join a cluster"):
            Cluster(f"127.0.0.1:{closed.getsockname()[1]}", None)
