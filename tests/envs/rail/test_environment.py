"""The railway on the real Flatland, against reference figures."""

import gc
import hashlib
import itertools
import random
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image
from run_contents import outcome

import marl
from marl.envs.rail import maps
from marl.envs.rail.settings import RailSettings
from marl.envs.rail.track import FORWARD, STOP
from marl.envs.registry import make_environment
from marl.evaluation.drivers import ScriptedDriver
from marl.evaluation.players import open_players
from marl.evaluation.recording import Recorder
from marl.evaluation.score import play_episodes

rail = pytest.mark.rail
BRIEF = ["env.tracks=2", "env.episode_steps=30", "eval.episodes=1", "log.progress=false"]


def start(purpose, seed=0, **settings):
    env = make_environment(RailSettings(name="rail", **settings), 1, purpose)
    env.reset(np.array([seed], np.uint64))
    return env


def play(policy, seed, purpose="evaluate", **settings):
    """Name -> [time, ...], and the metrics."""
    env = make_environment(RailSettings(name="rail", **settings), 1, purpose)
    drivers = {"trains": ScriptedDriver(env, "trains", policy)}
    played = play_episodes(env, drivers, np.array([seed], np.uint64), Recorder(env, 1))
    return {name: x[0] for name, x in (played.trajectories | played.metrics).items()}


def test_a_missing_extra_gives_its_install_command(cli, monkeypatch):
    if find_spec("flatland"):
        monkeypatch.setitem(sys.modules, "flatland", None)
        for name in ("simulator", "environment"):
            monkeypatch.delitem(sys.modules, f"marl.envs.rail.{name}", raising=False)
    assert cli("config", "rail").status == 0
    result = cli("eval", "rail", "--policy", "rules")
    assert result.status == 2
    assert 'pip install ".[rail]"' in result.err


def test_random_layouts_cover_the_distribution_and_no_other_purposes_maps():
    generator = np.random.default_rng(0)
    fresh = {maps.random_layout(generator, None) for _ in range(500)}
    kept = {maps.random_layout(generator, 20) for _ in range(500)}
    benchmark = {maps.benchmark_layout(index) for index in range(50)}
    assert (len(fresh), len(kept)) == (500, 20)
    assert len({layout.seed for layout in fresh | kept | benchmark}) == 570
    assert {x.side for x in fresh} == {20, 25, 30, 35, 40, 45}
    assert {(x.cities, x.rail_pairs) for x in fresh if x.side == 20} == {(2, 1), (3, 1), (4, 1)}
    assert {x.rail_pairs for x in fresh if x.side == 45} == {2, 3, 4}


@pytest.mark.parametrize("cities", range(2, 7))
def test_cities_are_sorted_by_distance_whatever_the_ties(cities):
    for distances in itertools.product(range(4), repeat=cities):
        order = maps.nearest_first(distances)
        assert sorted(order) == list(range(cities))
        assert [distances[city] for city in order] == sorted(distances)


@rail
def test_the_benchmark_has_its_checksum():
    env, digest = start("evaluate", maps="benchmark"), hashlib.sha256()
    for _ in range(50):
        digest.update(env.episodes[0].track.grid.astype("<u2").tobytes())
        env.restart(np.ones(1, bool))
    assert digest.hexdigest().startswith("4b61cfa2cce48b6f")


@rail
@pytest.mark.parametrize(
    ("policy", "arrived", "all_arrived", "length"),
    [("greedy", 0.4425, 0.14, 337), ("expert", 1, 1, 80)],
)
def test_scripted_policies_match_their_references(policy, arrived, all_arrived, length):
    result = marl.evaluate("rail-benchmark", policies=[policy])
    means = {name: metric["mean"] for name, metric in result["metrics"].items()}
    assert result["episodes"] == 50
    assert (means["arrived"], means["all_arrived"]) == pytest.approx((arrived, all_arrived))
    assert round(means["length"]) == length


@rail
def test_the_benchmark_is_neither_trained_on_nor_repeated(cli, tmp_path):
    assert "never trained on" in cli("train", "rail-benchmark").err
    assert not list(tmp_path.iterdir())
    assert "has 50" in cli("eval", "rail-benchmark", "--policy", "rules", "--episodes", 51).err


@rail
def test_distances_are_flatlands():
    episode = start("evaluate").episodes[0]
    table = episode.simulator.env.distance_map.get()
    for train, routes in enumerate(episode.routes):
        for cell, heading in episode.track.exits:
            assert routes.distance.get((cell, heading), np.inf) == table[train][cell][heading]


@rail
def test_a_train_pays_for_each_step_until_it_is_paid_for_arriving():
    played = play("expert", 3, maps="benchmark")
    steps = (~played["scene/arrived"]).sum(0)
    np.testing.assert_allclose(played["reward/trains"].sum(0), 20 - 0.3 * steps, atol=1e-4)
    assert played["length"] == played["steps"] == steps.max()
    actions = played["action/trains"][played["observation/trains"][:-1, :, 26] == 1]
    assert played["turned"] == (actions[actions != STOP] != FORWARD).mean()


@rail
def test_stuck_trains_pay_for_the_rest_of_the_episode_and_four_end_it():
    played = play("greedy", 0, maps="benchmark", strict=True)
    stuck = (played["reward/trains"] < -1).any(0)
    assert stuck.sum() >= 4
    assert played["steps"] < played["length"] == 384
    returns = played["reward/trains"].sum(0)[stuck].astype(float).round(2)
    assert set(returns) <= {round(-0.3 * 384, 2), round(-0.3 * 384 - 10, 2)}
    assert play("greedy", 0, maps="benchmark")["steps"] == 384


@rail
def test_only_deciding_trains_have_a_choice_and_the_rules_obey_the_masks():
    env, decisions = start("train", tracks=1), 0
    view = env.views["trains"]
    while not env.done[0]:
        deciding = sum(env.decisions("trains").values())[0].astype(bool)
        valid, actions = view.valid_actions[0], env.scripted_actions("rules", "trains")
        assert (valid[~deciding].sum(-1) == 1).all()
        assert valid[range(8), actions[0]].all()
        assert set(actions[0, ~deciding]) <= {FORWARD, STOP}
        assert (view.observation[0, deciding, 24] != 0).all()
        decisions += deciding.sum()
        env.step({"trains": actions})
    assert decisions > 8
    assert env.metrics["arrived"][0] > 0


@rail
def test_old_maps_are_let_go_and_pythons_generator_is_left_alone():
    from flatland.envs.rail_env import RailEnv
    from flatland.envs.rail_grid_transition_map import RailGridTransitionMap

    def alive():
        gc.collect()
        return sum(type(x) in (RailEnv, RailGridTransitionMap) for x in gc.get_objects())

    before, env, counts = random.getstate(), start("train", tracks=None), []
    for _ in range(6):
        env.restart(np.ones(1, bool))
        for _ in range(5):
            env.step({"trains": env.scripted_actions("greedy", "trains")})
        counts.append(alive())
    assert len(set(counts)) == 1
    assert random.getstate() == before


@rail
def test_a_run_resumes_exactly_and_drives_more_trains(cli, tmp_path):
    overrides = [*BRIEF, "algorithm={workers: 1, round: 2, priming: 1}", "checkpoint.every=60"]
    whole = marl.train("rail", [*overrides, "train.steps=180"], out=tmp_path / "whole").path
    parts = tmp_path / "parts"
    marl.train("rail", [*overrides, "train.steps=180", "train.minutes=1e-9"], out=parts)
    marl.resume(parts, ["train.minutes=null"])
    assert outcome(parts) == outcome(whole)

    choices = [whole, "--env", "rail-benchmark", "env.agents=20", "env.episode_steps=9"]
    assert cli("render", *choices, "--out", "rail.gif").status == 0
    assert Image.open("rail.gif").n_frames == 10


@rail
def test_mappo_trains_here_too(tmp_path):
    overrides = [*BRIEF, "algorithm={name: mappo, rollout: 16, minibatches: 4}", "train.steps=64"]
    run = marl.train("rail", overrides, out=tmp_path / "run").path
    assert outcome(run)["rows"][-1]["learner/updates"] == 64


def test_too_many_worlds_are_refused_before_any_map_is_made(cli):
    result = cli("train", "rail", "env.worlds=1001")
    assert result.status == 2
    assert "env.worlds" in result.err
    assert "1000" in result.err.replace(",", "")


@pytest.mark.parametrize(("config", "idle"), [("rail", False), ("rail-benchmark", True)])
def test_the_benchmark_says_that_it_ignores_eval_episodes(config, idle, capsys):
    open_players(config, ["eval.episodes=2"])
    assert ("change nothing here: eval.episodes" in capsys.readouterr().err) == idle
