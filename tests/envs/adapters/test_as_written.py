"""Environments as people really write them: old APIs, stray generators, late and hidden rewards."""

import random
import sys
from types import ModuleType, SimpleNamespace

import foreign_envs
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from outside import settings, start, zeros
from pettingzoo import ParallelEnv
from pettingzoo.utils import wrappers

import marl
from marl.config.load import validate
from marl.evaluation.players import Players
from marl.evaluation.score import play_with

LINE = spaces.Box(-1e4, 1e4, (1,))


@pytest.fixture
def named(monkeypatch):
    """The id of a class or function."""

    def named(factory, kind="gymnasium"):
        monkeypatch.setattr(foreign_envs, "Written", factory, raising=False)
        return kind, "foreign_envs:Written"

    return named


def played(names, episodes=40, seed=0, policy="random", **keys):
    env = settings(*names, **keys).model_dump()
    players = Players(validate({"name": "x", "env": env}), {}, chosen=(policy,))
    return play_with(players, episodes, seed, record=True)


def config(tmp_path, names):
    (path := tmp_path / "c.yaml").write_text(f"env: {{name: {names[0]}, id: '{names[1]}'}}")
    return path


class Drawn(gymnasium.Env):
    """One step, which pays the number that was drawn."""

    observation_space, action_space = LINE, spaces.Discrete(2)

    def draw(self):
        return self.np_random.random()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.number = self.draw()
        return np.array([self.number]), {}

    def step(self, action):
        return np.array([self.number]), self.number, True, False, {}


@pytest.mark.parametrize(
    "make", [np.random.default_rng, np.random.RandomState, random.Random], ids=lambda x: x.__name__
)
@pytest.mark.parametrize("fixed", [42, None])
def test_a_generator_that_reset_never_seeds_still_follows_the_seed(named, make, fixed):
    class Own(Drawn):
        def __init__(self):
            self.parts = [SimpleNamespace(generator=make(fixed))]

        def draw(self):
            return self.parts[0].generator.random()

    first, again, other = (played(named(Own), seed=x).metrics["return"] for x in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert len({*first, *other}) == 80


@pytest.mark.parametrize("workers", [0, 2])
def test_copies_that_go_through_one_list_of_levels_are_not_counted_twice(workers):
    returns = played(("gymnasium", "foreign_envs:Levels"), workers=workers).metrics["return"]
    assert returns.tolist() == list(range(1, 41))


class Levelled(Drawn):
    """Its start follows the seed, and its level the count. The level is paid at step 5."""

    count = -1

    def reset(self, seed=None, options=None):
        self.count, self.time = self.count + 1, 0
        return super().reset(seed)

    def step(self, action):
        self.time += 1
        return np.zeros(1), (self.time == 5) * (self.count % 4), self.time == 5, False, {}


def test_levels_that_show_late_are_all_played_though_the_starts_are_seeded(named):
    assert played(named(Levelled), 16).metrics["return"].tolist() == [0, 1, 2, 3] * 4


class Smooth(gymnasium.Wrapper):
    last = 0

    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        cost, self.last = abs(action + 1 - self.last), action + 1
        return seen, reward - cost, *rest


def test_a_wrapper_that_only_keeps_its_last_action_is_not_refused(named):
    with start(*named(lambda: Smooth(Drawn()))) as env:
        assert env.flaw == ""


def test_scaled_rewards_are_refused_even_if_random_play_earns_none(named):
    def lake():
        return gymnasium.wrappers.NormalizeReward(gymnasium.make("FrozenLake-v1"))

    with start(*named(lake)) as env:
        assert "NormalizeReward keeps statistics" in env.flaw


def test_foraging_starts_do_not_depend_on_the_episode_before():
    id = "lbforaging:Foraging-5x5-4p-1f-v3"
    few, many = (played(("gymnasium", id), 48, worlds=x).trajectories for x in (2, 48))
    np.testing.assert_array_equal(few["observation/agent"][:, 0], many["observation/agent"][:, 0])


@pytest.mark.parametrize(
    ("id", "options"),
    [("lbforaging:Foraging-8x8-2p-2f-coop-v3", {}), ("rware:rware-tiny-2ag-v2", {"max_steps": 9})],
)
def test_the_benchmarks_time_limits_are_not_terminations(id, options):
    with start("gymnasium", id, worlds=1, **options) as env:
        while not env.done[0]:
            env.step(zeros(env))
        assert not env.views["agent"].terminated.any()


def test_foraging_still_terminates_when_the_food_is_gone():
    with start("gymnasium", "lbforaging:Foraging-8x8-2p-2f-coop-v3", worlds=1) as env:
        env.games[0].env.unwrapped.field[:] = 0
        env.step(zeros(env))
        assert env.views["agent"].terminated.all()


class Centred(gymnasium.RewardWrapper):
    total = steps = 0

    def reward(self, reward):
        self.total, self.steps = self.total + reward, self.steps + 1
        return reward - self.total / (self.steps + 1)


def frozen(env):
    env = gymnasium.wrappers.NormalizeObservation(env)
    env.update_running_mean = False
    return env


@pytest.mark.parametrize(
    "wrapper",
    [gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward, Centred],
)
def test_running_statistics_are_refused_before_a_run_is_made(named, wrapper, tmp_path):
    names = named(lambda: gymnasium.wrappers.RecordEpisodeStatistics(wrapper(Drawn())))
    with pytest.raises(marl.UserError, match=f"{wrapper.__name__} keeps statistics"):
        marl.train(config(tmp_path, names), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_stored_run_behind_them_still_resumes_and_frozen_ones_are_fine(named, tmp_path, capsys):
    path = config(tmp_path, named(lambda: frozen(Drawn())))
    marl.train(path, ["train.steps=32", "eval.episodes=2"], out=tmp_path / "run")
    assert "statistics" not in capsys.readouterr().err
    named(lambda: gymnasium.wrappers.NormalizeObservation(Drawn()))
    assert marl.resume(tmp_path / "run", ["train.steps=64"], trust=True).finished
    assert "keeps statistics" in capsys.readouterr().err


@pytest.fixture
def gym(monkeypatch):
    """Stands in for the old package's spaces, which are no subclasses of Gymnasium's."""
    monkeypatch.setitem(sys.modules, "gym.spaces", ModuleType("gym.spaces"))
    return lambda kind, **values: type(kind, (), {"__module__": "gym.spaces", **values})()


class Old:
    """It extends nothing. It pays its action, and its time limit is three steps."""

    observation_space, action_space = LINE, spaces.Discrete(2)

    def seed(self, seed):
        self.offset = seed % 1000

    def reset(self):
        self.time = 0
        return np.array([self.offset])

    def step(self, action):
        self.time += 1
        info = {"TimeLimit.truncated": not action}
        return np.array([self.offset + self.time]), action, self.time == 3, info

    def render(self, mode="human"):
        return np.full((2, 2, 3), self.time, np.uint8) if mode == "rgb_array" else None


@pytest.mark.parametrize("action", [0, 1])
def test_an_old_class_is_seeded_stepped_and_drawn(named, gym, action):
    box = gym("Box", low=LINE.low, high=LINE.high, shape=(1,), dtype=np.float32)
    own = type("Own", (Old,), {"observation_space": box, "action_space": gym("Discrete", n=2)})
    with start(*named(own), worlds=3, purpose="draw") as env:
        for _ in range(3):
            env.step({"agent": np.full((3, 1), action)})
        view = env.views["agent"]
        assert view.observation.ravel().tolist() == [3, 4, 5]
        assert env.done.all()
        assert view.terminated.ravel().tolist() == [bool(action)] * 3
        assert view.reward.ravel().tolist() == [action] * 3
        assert (env.scene()["frame"] == 3).all()


def test_an_id_registered_with_gym_keeps_its_time_limit(monkeypatch):
    spec = SimpleNamespace(entry_point=Old, kwargs={}, max_episode_steps=2)
    registry = SimpleNamespace(registry={"Old-v0": spec})
    monkeypatch.setitem(sys.modules, "gym.envs.registration", registry)
    assert played(("gymnasium", "foreign_envs:Old-v0"), 3).steps.tolist() == [2] * 3


def test_an_old_class_may_come_in_gymnasiums_time_limit(named):
    own = type("Own", (Old, gymnasium.Env), {})
    names = named(lambda: gymnasium.wrappers.TimeLimit(own(), 2))
    assert played(names, 3).steps.tolist() == [2] * 3


def test_two_agents_dictionaries_are_not_an_observation_and_an_info(named):
    class Pair(Old):
        observation_space, action_space = [spaces.Dict(x=LINE)] * 2, [spaces.Discrete(2)] * 2

        def reset(self):
            return {"x": [1]}, {"x": [2]}

        def step(self, actions):
            return self.reset(), [0, 0], True, {}

    with start(*named(Pair), worlds=1) as env:
        assert env.views["agent"].observation.ravel().tolist() == [1, 2]


def test_old_lists_of_spaces_are_agents(named):
    class Pair(Old):
        observation_space, action_space = [LINE] * 2, [spaces.Discrete(2)] * 2

        def reset(self):
            return [np.array([1]), np.array([2])]

        def step(self, actions):
            return self.reset(), [5, 7], [True, True], {}

    metrics = played(named(Pair), 2).metrics
    assert (metrics["return"].tolist(), metrics["team_return"].tolist()) == ([6, 6], [12, 12])


def test_an_old_pettingzoo_game_runs(named):
    class Early(foreign_envs.Cued):
        def reset(self):
            return super().reset(0)[0]

        def step(self, actions):
            seen, rewards, done, _, infos = super().step(actions)
            return seen, rewards, done, infos

    assert played(named(Early, "pettingzoo"), 3).steps.tolist() == [4] * 3


@pytest.mark.parametrize("kind", ["gymnasium", "pettingzoo"])
def test_a_scenario_of_the_first_particle_engine_is_sent_to_the_built_in_ones(named, kind):
    with pytest.raises(marl.UserError, match=r"first particle engine\..*built in"):
        start(*named(type("Scenario", (), {"make_world": None}), kind))


def test_an_index_above_its_space_is_kept_apart_from_the_others(named, capsys):
    class Board(Drawn):
        observation_space = spaces.MultiDiscrete([3, 3])

        def reset(self, seed=None, options=None):
            return {"observation": (0, 4), "action_mask": [0, 1]}, {}

        def step(self, action):
            return {"observation": (1, 2)}, 0, True, False, {}

    with start(*named(Board), worlds=1) as env:
        assert env.views["agent"].observation.ravel().tolist() == [1, 0, 0, 0, 0, 3]
    assert "above its space's largest" in capsys.readouterr().err


class Cars(ParallelEnv):
    """Two of five cars drive for six steps, and earn 1 at each step in which they act."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("car_0", "car_1", "car_2", "van_0", "van_1")

    def __init__(self, crashes=()):
        self.crashes = crashes

    def observation_space(self, agent):
        return LINE

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, ["car_0", "car_1"]
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        self.time += 1
        ends = {"car_0": self.time == 6, "car_1": self.time in (6, *self.crashes)}
        rewards = {agent: float(agent in actions) for agent in self.possible_agents}
        return dict.fromkeys(self.agents, self.time), rewards, ends, {}, {}


@pytest.mark.parametrize("crashes", [[], [2], [2, 3, 5]])
def test_only_agents_that_play_count_and_one_that_is_reborn_misses_no_step(named, crashes):
    metrics = played(named(Cars, "pettingzoo"), 4, worlds=2, crashes=crashes).metrics
    assert metrics["return"].tolist() == metrics["return/car"].tolist() == [6] * 4
    assert np.isnan(metrics["return/van"]).all()


def test_an_agent_that_stays_listed_and_dead_gets_no_action(named):
    class Race(Cars):
        def step(self, actions):
            self.time += 1
            ends = {agent: self.time >= (6 if agent == "car_0" else 2) for agent in actions}
            rewards = {agent: float(end) for agent, end in ends.items()}
            return dict.fromkeys(actions, 0), rewards, ends | {"__all__": self.time == 6}, {}, {}

    assert played(named(Race, "pettingzoo"), 4).metrics["return"].tolist() == [1] * 4


def test_each_life_is_learned_from_its_first_step(named):
    with start(*named(Cars, "pettingzoo"), worlds=1, crashes=[1, 4]) as env:
        view, seen = env.views["car"], []
        while not env.done[0]:
            env.step(zeros(env))
            seen.append((view.observation[0, 1, 0], view.active[0, 1], view.terminated[0, 1]))
    assert seen[:5] == [(time, True, time in (1, 4)) for time in range(1, 6)]
    assert len(seen) == 6


def test_a_group_that_never_plays_does_not_stop_a_run(named, tmp_path):
    path, steps = config(tmp_path, named(Cars, "pettingzoo")), ["train.steps=64", "eval.episodes=4"]
    result = marl.train(path, steps, out=tmp_path / "run")
    assert (result.best_score, list(result.verdicts)) == (6, ["car"])


class Talk(foreign_envs.Nim):
    """Four moves, after each of which the mover earns the move's number and the other loses 0.5."""

    def __init__(self, shown=True, summed=True, cleared=True, truncates=False):
        super().__init__(pile=9)
        self.shown, self.summed, self.cleared, self.truncates = shown, summed, cleared, truncates

    def observe(self, agent):
        return self.pile

    def step(self, action):
        mover = self.agent_selection
        (self.agent_selection,) = set(self.agents) - {mover}
        self.pile -= 1
        self._cumulative_rewards[mover] *= not self.cleared
        self.rewards = {mover: 9 - self.pile, self.agent_selection: -0.5}
        if self.summed:
            self._accumulate_rewards()
        if not self.shown:
            self._clear_rewards()
        ends = self.truncations if self.truncates else self.terminations
        ends |= dict.fromkeys(self.agents, self.pile == 5)


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("style", [{}, {"shown": False}, {"summed": False}, {"cleared": False}])
def test_a_turn_based_games_rewards_are_read_once_wherever_they_show(named, style, wrapped):
    wrap = wrappers.OrderEnforcingWrapper if wrapped else lambda env: env
    metrics = played(named(lambda: wrap(Talk(**style)), "pettingzoo"), 2, worlds=1).metrics
    assert metrics["return/player_0"].tolist() == [1 + 3 - 1] * 2
    assert metrics["return/player_1"].tolist() == [2 + 4 - 1] * 2


@pytest.mark.parametrize(("keys", "pile"), [({"truncates": True}, 5), ({"episode_steps": 2}, 7)])
def test_at_a_time_limit_every_player_sees_the_board_after_the_last_move(named, keys, pile):
    with start(*named(Talk, "pettingzoo"), worlds=1, **keys) as env:
        while not env.done[0]:
            env.step(zeros(env))
        for view in env.views.values():
            assert (view.observation.argmax(), view.terminated.any()) == (pile, False)
