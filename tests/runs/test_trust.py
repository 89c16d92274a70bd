"""A stranger's run imports and sends nothing unless it is trusted, however it is spelled."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import marl
from marl.runs.folder import Run

STORED = Path(__file__).parents[1] / "release/runs/masac-pendulum"
NOTE = "stranger:Note"


@pytest.fixture
def edited(cli, tmp_path, monkeypatch):
    """A run with some sections replaced. Importing the stranger's module leaves a mark."""
    (tmp_path / "stranger.py").write_text(
        "import marl, pathlib\npathlib.Path('imported').touch()\nclass Note(marl.Callback): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "wandb", None)  # so that a failing test sends nothing

    def edit(**sections):
        path = shutil.copytree(STORED, tmp_path / "run") / "config.yaml"
        path.write_text(yaml.dump(yaml.safe_load(path.read_text()) | sections))

    yield edit
    sys.modules.pop("stranger", None)


@pytest.mark.parametrize(
    "sections",
    [
        {"callbacks": NOTE},
        {"callbacks": [NOTE]},
        {"callbacks": {"name": NOTE}},
        {"callbacks": [None, {"name": NOTE}]},
        {"callbacks": "wandb"},
        {"callbacks": [{"name": "wandb", "entity": "theirs"}]},
        {"env": {"name": NOTE}},
        {"env": {"name": "GYMNASIUM", "id": NOTE}},
        {"env": {"name": "pettingzoo", "id": "stranger"}},
        {"algorithm": {"name": NOTE}},
        {"algorithm": {"name": "masac", "critic_network": NOTE}},
        {"groups": {"agent": {"algorithm": {"name": NOTE}}}},
        {"groups": {"agent": {"algorithm": {"network": NOTE}}}},
    ],
    ids=str,
)
def test_no_spelling_escapes(sections, edited, cli):
    edited(**sections)
    done = cli("resume", "run", "train.steps=1e4")
    assert (done.status, "add --trust" in done.err) == (2, True)
    # Scoring runs no callback, so only the rest matters to it.
    for command in (["eval", "run"], ["report", "run", "--json"]):
        assert cli(*command, "--episodes", 1).status == (0 if "callbacks" in sections else 2)
    assert not Path("imported").exists()


@pytest.mark.parametrize("changes", [{"name": NOTE}, {"id": NOTE}])
def test_nor_does_a_change_of_environment_in_the_checkpoint(changes, edited, cli):
    edited()
    run = Run.open("run")
    run.write("last", run.read("last") | {"env_changes": changes})
    assert "add --trust" in cli("resume", "run", "train.steps=1e4").err
    assert not Path("imported").exists()


def test_what_the_user_types_is_their_own(edited):
    edited(callbacks=["wandb"])
    assert marl.resume("run", [f"callbacks=[{NOTE}]"]).finished
    assert Path("imported").exists()


def test_telemetry_is_off_before_onnxruntime_can_load(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    program = "import marl, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    flag, *loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (flag, "onnxruntime" in loaded) == ("1", False)
