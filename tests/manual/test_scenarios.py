"""The examples in docs/scenarios.md, run as they are printed."""

import dataclasses
import inspect
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from manual_text import blocks, page

import marl
import marl.particle
from marl.runs.folder import Run

PAGE = page("scenarios.md")
(COMMANDS,) = blocks("scenarios.md", "sh")


def test_the_scenario_shows_the_beacon_to_the_first_scout_alone():
    env = marl.parallel_env("gather:Gather", agents=2)
    env.reset(seed=0)
    seen, rewards, *_ = env.step(dict.fromkeys(env.agents, np.zeros(5)))
    partner, beacon = seen["scout_0"][2:4], seen["scout_0"][4:]
    assert not seen["scout_1"][4:].any()
    assert rewards["scout_0"] == pytest.approx(-np.linalg.norm(beacon))
    assert rewards["scout_1"] == pytest.approx(-np.linalg.norm(beacon - partner))


@pytest.mark.slow
def test_the_scenario_learns(tmp_path):
    (config := tmp_path / "gather.yaml").write_text('env: {name: "gather:Gather"}')
    run = marl.train(
        config, ["train.steps=1e5", "train.steps_per_update=64"], out=tmp_path / "run"
    ).path
    with pytest.raises(marl.UserError, match="--trust"):
        marl.evaluate(run)
    trained = marl.evaluate(run, trust=True)["metrics"]["return"]
    untrained = marl.evaluate(config, policies=["random"])["metrics"]["return"]
    assert trained["ci95"][0] > untrained["ci95"][1]


def test_the_page_explains_every_name_and_field():
    offered = [getattr(marl.particle, name) for name in marl.particle.__all__]
    kinds = [x for x in offered if inspect.isclass(x) and dataclasses.is_dataclass(x)]
    names = [*marl.particle.__all__, *(x.name for kind in kinds for x in dataclasses.fields(kind))]
    assert [name for name in names if not re.search(rf"[`(@ ]{name}[`(,=)]", PAGE)] == []


@pytest.fixture
def football(tmp_path):
    (tmp_path / "football.yaml").write_text('env: {name: "football:Football"}')
    return tmp_path / "football.yaml"


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize(("team", "rival"), [("red", "blue"), ("blue", "red")])
def test_strikers_beat_random_play(football, team, rival, continuous):
    policies = [f"{team}=striker", f"{rival}=random"]
    overrides = [f"env.continuous_actions={continuous}"]
    metrics = marl.evaluate(football, overrides, policies=policies, episodes=50)["metrics"]
    assert metrics[f"{team}_goals"]["mean"] > 0.8
    assert metrics["length"]["mean"] < 60


@pytest.mark.slow
def test_two_teams_train_and_get_their_cross_play_table(football, cli):
    Path("football.yaml").write_text(football.read_text())
    short = {
        "render": ["env.episode_steps=5"],
        "train": ["train.steps=2000", "env.worlds=8", "eval.episodes=4", "checkpoint.gif=false"],
        "crossplay": ["--episodes", "4"],
    }
    for _, command, *arguments in map(shlex.split, COMMANDS.splitlines()[1:]):
        done = cli(command, *arguments, *short[command])
        assert done.status == 0, done.err
    assert Run(Path("logs/two")).finished(2000)
    assert all(words in done.out for words in ("red", "blue", "one", "two", "striker"))
