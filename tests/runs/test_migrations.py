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
    after = migrate_config(values, 1)
    assert [x["algorithm"]["privileged"] for x in (after, after["groups"]["red.team"])] == [
        kept
    ] * 2
    assert migrate_config(values, FORMAT) == values


def test_a_group_keeps_the_defaults_that_its_own_algorithm_had():
    run = Run(STORED.with_name("matd3-tag-groups"))
    predators, prey = map(run.experiment().algorithm_of, ["predator", "prey"])
    assert (predators.actor_every, predators.action_penalty, predators.pessimism) == (2, 1e-3, 1)
    assert (prey.actor_every, prey.action_penalty, prey.pessimism) == (1, 0, 1)
    assert (prey.temperature, prey.wander, prey.layer_norm, prey.tau) == (0.05, 0, False, 0.02)


def test_a_short_config_that_relied_on_the_old_defaults_continues_its_run(tmp_path):
    run = shutil.copytree(STORED.with_name("masac-spread-discrete"), tmp_path / "run")
    (config := tmp_path / "mine.yaml").write_text("""
env: {name: simple_spread, worlds: 2, continuous_actions: false}
algorithm: {gamma: 0.9, n_step: 3, batch_size: 8, hidden: [8, 8], shared: true, agent_id: true,
  normalize: true, lr_half_life: 1e6}
replay: {capacity: 48}
train: {steps: 80, warmup: 20, steps_per_update: 4}
eval: {episodes: 2}
log: {window: 4}
""")
    assert marl.train(config, out=run, resume=True).finished
    assert Run(run).experiment().algorithm.critic == "central"


def test_no_input_of_an_old_policy_grows_when_it_resumes(tmp_path):
    """Spread's observation ends in zeros, whose variance was taken to be 1e-4."""
    run = Run(shutil.copytree(STORED.with_name("masac-spread-discrete"), tmp_path / "run"))
    marl.resume(run.path, ["train.steps=72"])
    scale = run.read("last")["policies"]["agent"]["weights"]["normalizer.scale"]
    assert scale[-4:] == pytest.approx(100, rel=0.02)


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
