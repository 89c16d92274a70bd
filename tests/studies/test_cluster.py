import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from run_contents import outcome
from sweeps import HELD, finish, saved_steps, start

from marl.core.errors import UserError
from marl.core.slices import SLICE_BYTES
from marl.studies.cluster import Cluster, RunOnNode

# Only loopback, and no process that outlives the test.
UNSHARE = "unshare --map-root-user --net --pid --fork --kill-child --mount-proc"
SEARCH = """
extends: toy.yaml
sweep: {grid: {seed: 1}, search: {trials: 2, ranges: {algorithm.tau: {uniform: [0.1, 0.2]}}}}
"""


needs_namespaces = pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")


@pytest.fixture(autouse=True)
def own_environment(tmp_path):
    others = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    with patch.dict(os.environ, others | {"HOME": str(tmp_path)}, clear=True):
        yield


def run_in_namespace(module, *arguments):
    with TemporaryDirectory() as short:  # Ray's socket paths must fit in 107 bytes
        environment = {
            "PATH": os.pathsep.join([os.environ["PATH"], "/usr/sbin"]),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HOME": os.environ["HOME"],
            "TMPDIR": short,
        }
        command = [*UNSHARE.split(), sys.executable, "-m", module, *arguments]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran


@pytest.mark.slow
@needs_namespaces
def test_the_manuals_cluster_is_private_and_no_open_one_is_joined(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_in_namespace("ray_manual", toy)
    [copied] = Path("private").glob("*/checkpoints/last.safetensors")
    assert copied.stat().st_size > SLICE_BYTES  # so it went home, out and home again in pieces
    assert list(saved_steps("private").values()) == [61440]
    assert outcome(copied.parents[1]) == outcome(Path("here", copied.parts[1]))
    assert not Path("refused").exists()


@pytest.mark.slow
@needs_namespaces
def test_runs_outlive_a_node_and_equal_local_ones(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = [toy, *HELD, "seed=1,2,3", "log.progress=true"]
    finish(start("sweep", *arguments, "--out", "here"))
    Path("search.yaml").write_text(SEARCH)
    ran = run_in_namespace("ray_cluster", *arguments)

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


def test_a_new_actor_clears_the_folders_of_dead_ones_only(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (other := tmp_path / "marl-run-notes").mkdir()
    alive, dead = RunOnNode(), RunOnNode()
    dead.lock.release()
    new = RunOnNode()
    assert set(tmp_path.iterdir()) == {other, Path(alive.folder.name), Path(new.folder.name)}


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    with pytest.raises(UserError, match=r"\.\[cluster\]"):
        Cluster("127.0.0.1:1", None)
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def test_a_ray_that_is_open_by_default_or_by_choice_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(__version__="2.60.1"))
    with pytest.raises(UserError, match=r"Ray 2\.60\.1 leaves a cluster open"):
        Cluster("auto", None)
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with pytest.raises(UserError, match="only clusters with a token"):
        Cluster("auto", None)


@pytest.mark.parametrize("name", [".ray/auth_token", ".ray/elsewhere"])
def test_a_token_that_anyone_may_read_is_refused_and_not_shown(name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    (token := tmp_path / name).parent.mkdir()
    token.write_text("secret")
    token.chmod(0o644)
    if token.name == "elsewhere":
        monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(token))
    with pytest.raises(UserError, match=f"chmod 600 {token}$") as refusal:
        Cluster("auto", None)
    assert "secret" not in str(refusal.value)


def test_an_address_with_no_cluster_is_refused_without_waiting_for_ray(monkeypatch):
    errors = SimpleNamespace(AuthenticationError=PermissionError)
    ray = SimpleNamespace(__version__="2.100.0", exceptions=errors)
    monkeypatch.setitem(sys.modules, "ray", ray)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="cannot join a cluster"):
            Cluster(f"127.0.0.1:{closed.getsockname()[1]}", None)
