import gc
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from run_contents import checkpoint, outcome
from toys import advance, toy_training

import marl
from marl.core.errors import RunError, UserError
from marl.core.seeds import stream_seeds
from marl.evaluation.players import open_players
from marl.evaluation.score import play_with
from marl.replay.ring import Ring
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics
from marl.runs.places import claim, locked


def test_no_two_worlds_runs_or_purposes_share_a_seed():
    streams = ("train", "select", "evaluate", "act")
    seeds = np.concatenate([stream_seeds(seed, x, 1000) for seed in range(4) for x in streams])
    assert len(set(seeds.tolist())) == 16_000
    assert stream_seeds(1, "train", 3).tolist() == stream_seeds(1, "train", 1000)[:3].tolist()


def test_a_rerun_is_identical_another_seed_differs_and_the_callers_torch_is_untouched(
    toy, tmp_path
):
    before = torch.get_rng_state()
    runs = [
        marl.train(toy, [f"seed={s}"], out=tmp_path / str(n)).path for n, s in enumerate((1, 1, 2))
    ]
    assert outcome(runs[0]) == outcome(runs[1])
    assert checkpoint(runs[0])["policies"] != checkpoint(runs[2])["policies"]
    assert torch.equal(torch.get_rng_state(), before)


def test_worlds_end_one_by_one_and_updates_keep_their_ratio():
    with toy_training("env.ragged=true", "train.steps_per_update=2.5") as state:
        advance(state, 400)
    assert set(state.windows.state()["length"]) == {1, 2, 3, 4, 5}
    assert state.learner.updates == (400 - 160) / 2.5


def test_the_folder_holds_the_config_the_record_and_the_metrics(toy, tmp_path):
    run = marl.train(toy, ["env.agents=2", "env.ragged=true"], out=tmp_path / "run").path
    record = json.loads((run / "run.json").read_text())
    assert (record["format"], record["packages"]["torch"]) == (3, torch.__version__)
    assert Run(run).checkpoints() == ["best", "last", 160, 320, 480]
    assert Run(run).checkpoint_path("last").stat().st_mode == (run / "run.json").stat().st_mode
    assert "experience" not in checkpoint(run, "best")
    row, lengths = read_metrics(run)[-1], Run(run).read("last")["experience"]["windows"]["length"]
    assert row["train/agent_return/team_1"] == row["train/return"] == lengths.mean()
    assert row["train/agent_return/team_1/std"] == lengths.std()
    learner = {f"learner/{name}" for name in ("critic_loss", "actor_loss", "temperature")}
    assert learner | {"train/cue", "eval/cue", "time/steps_per_second"} <= set(row)


@pytest.mark.parametrize("group", [None, "rivals"])
def test_the_best_checkpoint_alone_reproduces_the_highest_logged_score(group, toy, tmp_path):
    overrides = ["env={task: match, rivals: 1}", "algorithm.normalize=true", "eval.every=40"]
    result = marl.train(toy, [*overrides, f"eval.group={group or 'null'}"], out=tmp_path / "run")
    for which in set(Run(result.path).checkpoints()) - {"best"}:
        Run(result.path).checkpoint_path(which).unlink()
    name = f"return/{group}" if group else "return"
    scores = {row["step"]: row[f"eval/{name}"] for row in read_metrics(result.path)}
    metrics = play_with(open_players(result.path, trust=True), 8, seed=1, stream="select").metrics
    assert metrics[name].mean() == scores[result.best_step] == max(scores.values())
    assert len(set(scores.values())) > 1


def test_init_starts_from_another_runs_weights_at_step_zero(toy, tmp_path):
    learner = "algorithm={name: matd3, normalize: false}"  # a normaliser would move at once
    first = marl.train(toy, [learner], out=tmp_path / "first").path
    overrides = [learner, "seed=9", "train.steps=8"]
    second = marl.train(toy, overrides, out=tmp_path / "second", init=first).path
    old, new = checkpoint(first, "best"), checkpoint(second)
    assert (new["step"], new["policies"]) == (8, old["policies"])
    weights = [tree["learner"]["groups"]["team"] for tree in (old, new)]
    assert weights[1]["target_critic.layers.0.weight"] == weights[0]["critic.layers.0.weight"]
    with pytest.raises(UserError, match=r"Add algorithm\.hidden=\[16,16\]$"):
        marl.train(toy, [learner, "algorithm.hidden=[4]"], out=tmp_path / "third", init=first)
    assert not (tmp_path / "third").exists()


def test_runs_that_start_together_get_folders_of_their_own(tmp_path):
    assert [claim(tmp_path / "lr0.1").name for _ in range(3)] == ["lr0.1", "lr0.1-2", "lr0.1-3"]
    (tmp_path / "logs").symlink_to("unmounted")
    with pytest.raises(UserError, match="Cannot write in"):
        claim(tmp_path / "logs/run")


@pytest.mark.parametrize(
    "overrides",
    [
        ["train.steps=16"],
        ["train.steps=168"],
        ["train.steps=169"],
        ["train.steps_per_update=321"],
        ["train.steps_per_update=320"],
        ["algorithm={name: mappo, rollout: 32}", "train.steps=248"],
        ["algorithm={name: mappo, rollout: 32}", "train.steps=249"],
    ],
)
def test_a_run_says_so_exactly_when_it_will_make_no_update(overrides, toy, tmp_path, capsys):
    run = marl.train(toy, overrides, out=tmp_path / "run").path
    warned = "Nothing will be learned" in capsys.readouterr().err
    assert warned == (read_metrics(run)[-1]["learner/updates"] == 0)


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        (["env={name: gymnasium, id: Pendulum-v1}", "algorithm.privileged=true"], "privileged"),
        (["algorithm.attention=8"], "attention"),
        (["algorithm.factored=true"], "factored"),
        (["env.discrete=true", "algorithm={name: maddpg, noise: {sigma: 1}}"], "noise"),
        (["algorithm={name: mappo, core_size: 8}"], "core_size"),
        (["algorithm.name=mappo", "replay.prioritized=true"], "prioritized"),
        (["algorithm.name=mappo", "replay.finite_horizon=true"], None),
        (["algorithm.privileged=true", "replay.prioritized=true"], None),
    ],
)
def test_a_setting_that_can_have_no_effect_gets_a_warning(overrides, key, toy, tmp_path, capsys):
    marl.train(toy, [*overrides, "train.steps=8", "eval.episodes=1"], out=tmp_path / "run")
    warned = re.findall(r"(\w+) has no effect", capsys.readouterr().err)
    assert warned == ([key] if key else [])


def test_a_drawing_error_warns_and_training_goes_on(toy, tmp_path, capsys):
    result = marl.train(toy, ["env.draws=false", "checkpoint.gif=true"], out=tmp_path / "run")
    assert result.finished
    assert "no ink" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("override", "source", "step"),
    [
        ("env.nan_at=30", "environment gave 'team' a NaN", 232),
        ("env={nan_at: 30, nan_in: observation}", "environment gave .* observation", 232),
        ("env={nan_at: 30, nan_in: privileged}", "environment gave .* privileged state", 232),
        ("env={nan_at: 40, nan_in: start}", "environment gave .* observation", 320),
        ("algorithm.reward_scale=1e22", "of 'team' .* NaN or infinity", 160),
        ("algorithm.reward_scale=1e38", "of 'team'", 160),
    ],
)
def test_a_nan_stops_the_run_names_its_source_and_is_never_saved(
    override, source, step, toy, tmp_path
):
    with pytest.raises(RunError, match=source):
        marl.train(toy, [override, "replay.prioritized=true"], out=tmp_path / "run")
    assert checkpoint(tmp_path / "run")["step"] == step
    tree = Run(tmp_path / "run").read("last")
    assert np.isfinite(tree["experience"]["learner"]["replay"]["ring"]["table"]).all()


def test_an_optimisers_moment_that_overflows_is_never_saved():
    with toy_training() as trainer:
        arrays = trainer.learner.state()["groups"]["team"]  # views of the live tensors
        next(x for name, x in arrays.items() if "critic_optimizer" in name and x.ndim).fill(np.inf)
        with pytest.raises(RunError, match="holds NaN or infinity in critic_optimizer"):
            trainer.snapshot()


def test_a_second_writer_is_refused_but_a_reader_is_not(toy, tmp_path):
    run = marl.train(toy, ["train.steps=8"], out=tmp_path / "run").path
    with locked(run):
        with pytest.raises(UserError, match="Another process"):
            marl.resume(run, trust=True)
        assert marl.evaluate(run, trust=True)["step"] == 8


def test_the_replay_is_freed_as_soon_as_a_run_ends(toy, tmp_path):
    gc.collect()
    gc.disable()  # a script may train many runs before the next full collection
    try:
        before = sum(type(x) is Ring for x in gc.get_objects())
        marl.train(toy, ["train.steps=200"], out=tmp_path / "run")
        assert sum(type(x) is Ring for x in gc.get_objects()) == before
    finally:
        gc.enable()


def test_where_returns_cancel_within_one_group_the_latest_is_best(tmp_path, capsys):
    (path := tmp_path / "a.yaml").write_text("env: {name: 'small_games:Game', game: pennies}")
    result = marl.train(path, ["train.steps=512", "eval.every=128"], out=tmp_path / "run")
    assert result.best_step == 512
    assert capsys.readouterr().err.count("returns cancel") == 1


@pytest.mark.parametrize(("name", "replays"), [("masac", True), ("mappo", False)])
def test_a_run_shows_only_the_worked_out_settings_that_it_uses(name, replays, tmp_path, capsys):
    config = tmp_path / "bare.yaml"
    config.write_text(f"{{env: {{name: simple, worlds: 4}}, algorithm: {{name: {name}}}}}")
    marl.train(config, ["train.steps=100", "eval.episodes=1"], out=tmp_path / "run")
    shown = capsys.readouterr().err
    assert "algorithm.gamma=" in shown
    assert ("replay.capacity=" in shown) == ("train.warmup=" in shown) == replays


def test_flushing_denormals_does_not_alarm_numpy():
    code = """
import numpy as np
from marl.core.device import CPU, seeded_torch
with seeded_torch(0, 1, CPU):
    limits = [np.finfo(x) for x in (np.float32, np.float64)]
assert [x.smallest_subnormal for x in limits] == [2.0**-149, 2.0**-1074]
"""
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], check=True)
