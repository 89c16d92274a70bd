import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from run_contents import checkpoint
from toys import CPU

import marl
from marl.config.layers import dotted, merge
from marl.config.load import validate
from marl.config.yaml_text import dump_yaml
from marl.core.spaces import Group
from marl.envs.registry import make_environment
from marl.replay.buffer import BatchLayout, Replay
from marl.replay.settings import ReplaySettings
from marl.runs.checkpoint import read_checkpoint, write_checkpoint
from marl.runs.folder import Run
from marl.runs.migrations import (
    CHECKPOINT_STEPS,
    CONFIG_STEPS,
    FORMAT,
    migrate_config,
    with_mask_columns,
)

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


@pytest.mark.parametrize(
    ("name", "gone"),
    [
        ("matd3", {"target_noise_clip": 0.5}),
        ("vdn", {"critic": "pooled", "critic_lr": 0.1, "critic_network": None}),
    ],
)
def test_a_run_of_todays_format_that_lists_removed_keys_resumes(name, gone, toy, tmp_path):
    overrides = ["env={discrete: true, rivals: 1}", "groups.rivals.algorithm.tau=0.5"]
    overrides += [f"algorithm={{name: {name}, eager: true}}", "train.steps=160"]
    run = Run(marl.train(toy, overrides, out=tmp_path / "run").path)
    listed = {"algorithm": gone, "groups": {"rivals": {"algorithm": gone}}}
    run.config_path.write_text(dump_yaml(merge(run.config_values(), listed)))
    tree = read_checkpoint(run.checkpoint_path("last"))
    tree["settings"] |= dotted(listed)
    write_checkpoint(run.checkpoint_path("last"), tree)
    assert marl.resume(run.path, ["train.steps=176"], trust=True).finished


def test_a_mixer_keeps_what_it_inherited_from_an_algorithm_that_has_none():
    values = {"name": "x", "env": {"name": "simple_tag"}}
    values["algorithm"] = {"name": "iql", "critic": "pooled", "critic_lr": 2e-3}
    values["groups"] = {"adversary": {"algorithm": {"name": "qmix"}}, "agent": {"algorithm": {}}}
    assert validate(migrate_config(values, FORMAT)).algorithm_of("adversary").critic == "pooled"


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


@pytest.mark.parametrize("had", [[], ["red"], ["blue"]])
def test_replay_gains_mask_columns_for_just_the_groups_that_lacked_them(had):
    """Both groups show masks today, and the widths alone cannot tell which one did before."""

    def table(masked):
        groups = {
            x: Group((x,), 2, Discrete(3), masks_actions=x in masked) for x in ("red", "blue")
        }
        layouts = {name: BatchLayout(group, 0.9) for name, group in groups.items()}
        ring = Replay(ReplaySettings(capacity=4, prioritized=False), layouts, 4, CPU).ring
        for name, staged in ring.staged.items():
            staged[:] = 1 if name.endswith(("valid_actions", "continues", "active")) else 0.5
            if name.endswith("valid_actions") and name.partition("/")[0] in had:
                staged[..., 0] = 0
        ring.append()
        return ring.table.numpy(), ring.fields, groups

    today, fields, groups = table(["red", "blue"])
    np.testing.assert_array_equal(with_mask_columns(table(had)[0], fields, groups)[:4], today)


def test_the_window_changes_other_estimators_observations_only_in_an_old_run():
    def seen(values):
        with closing(make_environment(validate({"name": "x", **values}).env, 4, "train")) as env:
            env.reset(np.arange(4, dtype=np.uint64))
            for _ in range(3):
                env.step({name: np.ones((4, 1, 1), np.float32) for name in env.groups})
            return next(iter(env.views.values())).observation

    bank = {"name": "tracking", "estimator": "kalman_bank"}
    short = {"env": bank | {"filter": {"window": 6}}}
    usual, old = seen({"env": bank}), seen(migrate_config(short, 2))
    np.testing.assert_array_equal(seen(short), usual)
    np.testing.assert_allclose(old[old != usual], usual[old != usual] * 30 / 6, rtol=1e-6)
    assert (old != usual).any()


def test_the_text_none_in_a_stored_config_stays_text(tmp_path):
    run = Run(shutil.copytree(STORED, tmp_path / "run"))
    text = run.config_path.read_text().replace("options: {}", "options: {word: None}")
    run.config_path.write_text(text)
    assert run.experiment().env.options["word"] == "None"
