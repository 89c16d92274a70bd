import shutil
from pathlib import Path

import numpy as np
import pytest
from run_contents import checkpoint

import marl
from marl.runs.checkpoint import read_checkpoint, write_checkpoint
from marl.runs.folder import Run
from marl.runs.migrations import CHECKPOINT_STEPS, CONFIG_STEPS, FORMAT, migrate_config

STORED = Path(__file__).parents[1] / "release/runs/maddpg-pettingzoo"


def test_every_older_format_has_its_steps():
    assert list(CONFIG_STEPS) == list(CHECKPOINT_STEPS) == list(range(1, FORMAT))


@pytest.mark.parametrize(("env", "kept"), [("tracking", False), ("mine:World", True)])
def test_privileged_stays_off_where_it_did_nothing(env, kept):
    on = {"algorithm": {"privileged": True}}
    values = {"env": {"name": env}, **on, "groups": {"red.team": on}}
    after = {"algorithm": {"privileged": kept}}
    assert migrate_config(values, 1) == {**values, **after, "groups": {"red.team": after}}
    assert migrate_config(values, FORMAT) == values


def test_the_config_that_began_an_old_run_still_continues_it(tmp_path):
    pytest.importorskip("pettingzoo")
    run = shutil.copytree(STORED, tmp_path / "run")
    assert "privileged: true" in (STORED / "config.yaml").read_text()
    step = checkpoint(run)["step"]
    for more in (20, 40):
        length = f"train.steps={step + more}"
        assert marl.train(STORED / "config.yaml", [length], out=run, resume=True).finished


def test_state_may_grow_and_a_changed_shape_is_named(toy, tmp_path):
    run = Run(marl.train(toy, ["train.steps=160"], out=tmp_path / "run").path)
    tree = read_checkpoint(run.checkpoint_path("last"))
    del tree["experience"]["worlds"]["env/clock"], tree["experience"]["learning"], tree["reported"]
    write_checkpoint(run.checkpoint_path("last"), tree)
    marl.resume(run.path, ["train.steps=176"], trust=True)
    assert run.read("last")["experience"]["worlds"]["env/clock"] == 2
    tree["experience"]["worlds"]["env/cue"] = np.zeros(3)
    write_checkpoint(run.checkpoint_path("last"), tree)
    with pytest.raises(marl.UserError, match=r"env/cue was \(3,\), and is \(8,\)"):
        marl.resume(run.path, ["train.steps=176"], trust=True)
