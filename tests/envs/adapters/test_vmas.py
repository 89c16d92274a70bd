"""VMAS behind the contract, against VMAS itself and against scenarios worked out by hand."""

import random
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import vmas
from manual_text import EXAMPLES
from outside import settings, zeros
from PIL import Image

import marl
from marl.core.device import torch_threads
from marl.core.errors import RunError, UserError
from marl.envs.registry import make_environment
from marl.evaluation.drivers import RandomDriver
from marl.runs.folder import Run

COUNTDOWN = "vmas_scenarios:Countdown"
TINY = [
    "env={worlds: 4, episode_steps: 5}",
    "train={steps: 80, warmup: 20}",
    "algorithm={hidden: [8], batch_size: 8}",
    "eval.episodes=3",
    "replay.capacity=500",
    "log.progress=false",
]


def start(id, worlds=3, purpose="train", seed=0, **keys):
    env = make_environment(settings("vmas", id, **keys), worlds, purpose)
    env.reset(np.arange(seed, seed + worlds, dtype=np.uint64))
    return env


def at_random(env, seed=0):
    generator = np.random.default_rng(seed)
    return {name: RandomDriver(env, name, generator).act() for name in env.groups}


def by_agent(env, arrays):
    """From each group's [world, agent, ...] to each agent's [world, ...]."""
    groups = env.groups.items()
    return {x: arrays[name][:, i] for name, group in groups for i, x in enumerate(group.agents)}


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "balance.yaml").write_text("env: {name: vmas, id: balance}")
    return path


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize("id", ["balance", "navigation", "simple_world_comm", "diff_drive"])
def test_it_plays_as_vmas_does(id, continuous):
    ours = make_environment(settings("vmas", id, continuous_actions=continuous), 3, "train")
    theirs = vmas.make_env(id, 3, continuous_actions=continuous, dict_spaces=True)
    ours.generators.seed(5)
    ours.restart(np.ones(3, bool))
    theirs.reset(seed=5)
    for time in range(4):
        ours.step(actions := at_random(ours, time))
        seen, paid, ended, _ = theirs.step(by_agent(ours, actions))
        for field, expected in (("observation", seen), ("reward", paid)):
            found = by_agent(ours, {name: getattr(x, field) for name, x in ours.views.items()})
            np.testing.assert_equal(found, {name: x.numpy() for name, x in expected.items()})
        assert ours.done.tolist() == ended.tolist()
        ours.restart(np.arange(3) == time)
        if time < 3:
            theirs.reset_at(time)


def test_an_end_terminates_a_time_limit_does_not_and_the_last_observation_is_true():
    env = start(COUNTDOWN, episode_steps=3)
    view, history = env.views["red"], []
    for _ in range(4):
        env.step(zeros(env))
        history.append((view.observation[:, 0, 0].tolist(), env.done.tolist()))
        terminated = view.terminated[:, 1].tolist()
        assert terminated == (view.observation[:, 0, 0] == [2, 3, 4]).tolist()
        assert env.metrics["terminated"][env.done].tolist() == [*np.compress(env.done, terminated)]
        before = view.observation.copy()
        env.restart(env.done)
        assert not view.observation[env.done, :, 0].any()
        np.testing.assert_array_equal(view.observation[~env.done], before[~env.done])
    assert history == [
        ([1, 1, 1], [False, False, False]),
        ([2, 2, 2], [True, False, False]),
        ([1, 3, 3], [False, True, True]),
        ([2, 1, 1], [True, False, False]),
    ]


def test_an_evaluation_counts_each_world_once_and_reads_its_last_info(config):
    with torch_threads(2):
        scores = marl.evaluate(config, [f"env.id={COUNTDOWN}"], policies=["random"], episodes=9)
    means = {name: figures["mean"] for name, figures in scores["metrics"].items()}
    assert means["length"] == means["info/length"] == means["info/length/red"] == 6  # 2 to 10
    assert means["threads"] == means["terminated"] == 1
    assert "position" not in means


def test_each_agent_gets_its_own_action_held_within_its_range():
    env = start(COUNTDOWN, worlds=1)
    assert {x: y.agents for x, y in env.groups.items()} == {
        "red": ("red_0", "red_1"),
        "blue": ("blue_0",),
    }
    beyond = np.nextafter(np.float32(0.7), np.float32(1))
    env.step({"red": np.float32([[[0.1, 0], [beyond, 0]]]), "blue": np.float32([[[-0.3, 0]]])})
    np.testing.assert_array_equal(env.views["red"].reward, np.float32([[0.1, 0.7]]))
    np.testing.assert_array_equal(env.views["blue"].reward, np.float32([[-0.3]]))


@pytest.mark.parametrize(
    ("id", "keys", "sizes"),
    [
        ("simple_tag", {}, {"adversary": 3, "agent": 1}),
        ("football", {}, {"agent_blue": 3}),
        ("football", {"ai_red_agents": False, "dict_obs": True}, {"agent_blue": 3, "agent_red": 3}),
        ("het_mass", {}, {"agent": 2}),  # its names have spaces
        ("balance", {"groups": {"ends": ["agent_0", "agent_2"]}}, {"ends": 2, "agent": 1}),
    ],
)
def test_groups_follow_the_names(id, keys, sizes):
    assert {name: group.size for name, group in start(id, **keys).groups.items()} == sizes


def test_random_numbers_are_private_and_follow_the_seed():
    def noise(seed, meddle=lambda: None):
        env = start(COUNTDOWN, seed=seed)
        meddle()
        env.step(zeros(env))
        return env.views["red"].observation.tolist()

    def states():
        return torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()

    before, first = states(), noise(1)
    np.testing.assert_equal(states(), before)
    assert noise(1, lambda: (torch.rand(1), noise(2))) == first != noise(2)


def test_a_film_begins_as_the_same_episode_of_an_evaluation():
    scored, filmed = start("navigation", 30, "evaluate"), start("navigation", 1, "draw", seed=9)
    np.testing.assert_array_equal(
        scored.scene()["entity_position"][9], filmed.scene()["entity_position"][0]
    )


def test_a_goal_that_only_a_whole_reset_chooses_still_changes():
    env, goals = start("simple_speaker_listener"), set()
    for _ in range(20):
        env.restart(np.ones(3, bool))
        goals.add(env.views["speaker"].observation[0].argmax())
    assert goals == {0, 1, 2}


def test_worlds_do_not_share_a_layout_that_a_whole_reset_draws_once():
    env = start("ball_passage", 20)
    for _ in range(2):
        walls = env.scene()["entity_position"][10:, 2:-2]  # without the goal, ball and agents
        assert len(np.unique(walls, axis=0)) == 10
        env.restart(np.ones(20, bool))


def test_a_scenario_that_restarts_other_worlds_is_stopped():
    with pytest.raises(RunError, match="only the world `env_index`"):
        start("vmas_scenarios:Careless").restart(np.array([True, False, False]))


@pytest.mark.parametrize(
    ("id", "keys", "message"),
    [
        ("balanse", {}, "no scenario 'balanse'. Did you mean 'balance'"),
        ("balance", {"n_agents": 4, "mass": 3}, "no option 'mass'. Choose from: n_agents, pack"),
        ("balance", {"agents": 4}, "Did you mean 'n_agents'"),
        ("balance", {"max_steps": 4}, "Set env.episode_steps instead"),
        ("balance", {"clamp_actions": True}, "no option 'clamp_actions'"),
        ("balance", {"n_agents": 1}, r"(?s)with options {'n_agents': 1}.*self.n_agents > 1"),
        ("vmas_scenarios:World", {}, "extends VMAS's BaseScenario"),
        (COUNTDOWN, {"names": ["twin", "twin"]}, "are named 'twin'"),
    ],
)
def test_mistakes_are_named(id, keys, message):
    with pytest.raises(UserError, match=message):
        start(id, **keys)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "vmas", None)
    for name in ("environment", "scenarios"):
        monkeypatch.delitem(sys.modules, f"marl.envs.adapters.vmas.{name}", raising=False)
    with pytest.raises(UserError, match=r"extra \[vmas\]"):
        start("balance")


def test_only_a_scenario_of_ones_own_needs_trust():
    assert settings("vmas", "balance").outside_code() is None
    assert settings("vmas", COUNTDOWN).outside_code() == COUNTDOWN


def test_a_heuristic_sees_each_worlds_own_episode():
    env = start(COUNTDOWN)
    for _ in range(2):
        env.step(zeros(env))
    env.restart(env.done)
    assert env.scripted_actions("heuristic", "red")[:, 1, 0] == pytest.approx([0, 0.7, 0.7])


@pytest.mark.parametrize(
    ("id", "keys", "message"),
    [
        ("simple_spread", {}, "'simple_spread' has no heuristic"),
        ("navigation", {}, "needs the package cvxpy"),
        ("balance", {"continuous_actions": False}, "needs env.continuous_actions=true"),
    ],
)
def test_a_heuristic_that_cannot_play_says_why(id, keys, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(UserError, match=message):
        start(id, **keys).scripted_actions("heuristic", "agent")


def test_shapes_and_fields_are_drawn_in_their_places_and_pyglet_is_left_alone():
    def loaded():
        return {x: y for x, y in sys.modules.items() if re.match(r"pyglet|vmas.*\.rendering", x)}

    before = loaded()
    frame = start("vmas_scenarios:Still", 1, "draw").scene()["frame"][0]
    assert loaded() == before
    white, black = [255, 255, 255], [0, 0, 0]
    for x, y, colour in [
        (0.5, 0.5, [255, 0, 0]),
        (0.5, 0.65, white),
        (-0.5, 0.85, [0, 0, 255]),
        (-0.2, 0.5, white),
        (0.5, -0.4, white),
        (-0.5, -0.4, black),
        (0.5, -0.8, black),
    ]:
        assert frame[round(240 * (1 - y)), round(240 * (1 + x))].tolist() == colour, (x, y)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Force limits")
@pytest.mark.parametrize("id", [*vmas.scenarios, *vmas.mpe_scenarios, *vmas.debug_scenarios])
def test_every_scenario_steps_restarts_draws_and_refuses_a_strange_option(id):
    for continuous in (True, False):
        env = start(id, 2, "draw", continuous_actions=continuous)
        for which in ([True, False], [True, True], [False, False]):
            env.step(at_random(env))
            env.restart(np.array(which))
        assert all(np.isfinite(view.observation).all() for view in env.views.values())
    assert env.scene()["frame"].std() > 0
    with pytest.raises(UserError, match="no option 'strange'"):
        start(id, strange=1)


@pytest.mark.slow
def test_a_run_repeats_however_often_it_is_evaluated_and_resumes_with_a_notice(config, cli):
    for name, every in (("seldom", 80), ("often", 20)):
        marl.train(config, [*TINY, f"eval.every={every}"], out=name)
    seldom, often = (Run.open(Path(x)).read("last")["learner"] for x in ("seldom", "often"))
    np.testing.assert_equal(seldom, often)
    resumed = cli("resume", "often", "train.steps=120")
    assert resumed.status == 0
    assert "their episodes start again" in resumed.err
    assert cli("render", "often", "--out", "film.gif").status == 0
    with Image.open("film.gif") as film:
        assert film.n_frames > 1


def test_the_example_scenario_plays_and_its_heuristic_beats_chance(tmp_path, monkeypatch):
    (path := tmp_path / "own.yaml").write_text("env: {name: vmas, id: 'homing:Homing'}")
    monkeypatch.syspath_prepend(EXAMPLES)
    scripted, chance = (
        marl.evaluate(path, policies=[name], episodes=8)["metrics"]["return"]["ci95"]
        for name in ("heuristic", "random")
    )
    assert scripted[0] > chance[1]
