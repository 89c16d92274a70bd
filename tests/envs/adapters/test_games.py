"""Gymnasium's Tuples of agents, and PettingZoo's turn-based games."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from outside import start

PAIR = ("gymnasium", "foreign_envs:Pair")
NIM = ("pettingzoo", "foreign_envs:Nim")


def step(env, *actions):
    env.step({"agent": np.array([actions])})
    return env.views["agent"]


@pytest.mark.parametrize(
    ("keys", "paid"),
    [
        ({}, [1, 2]),
        ({"team_reward": True}, [3, 3]),
        ({"one_reward": True}, [3, 3]),
        ({"one_reward": True, "team_reward": True}, [3, 3]),
    ],
)
def test_the_team_return_is_the_sum_of_the_original_rewards(keys, paid):
    with start(*PAIR, worlds=1, **keys) as env:
        for _ in range(2):
            for time in (1, 2, 3):
                view = step(env, 1, 2)
                assert view.observation.ravel().tolist() == [time, 10 + time]
                assert view.reward[0].tolist() == paid
            assert env.done[0]
            assert env.metrics["team_return"][0] == 9
            env.restart(env.done)


def test_agents_of_a_tuple_may_have_their_own_masks_and_ends():
    with start(*PAIR, worlds=1, apart=True, masks=True) as env:
        assert env.views["agent"].valid_actions.tolist() == [[[1, 1, 0], [0, 1, 1]]]
        assert step(env, 0, 1).active.tolist() == [[False, True]]
        step(env, 0, 1)
        assert not env.done[0]
        assert step(env, 0, 1).terminated.all()
        assert env.done[0]


def test_a_tuple_of_observations_alone_is_one_agent():
    with start("gymnasium", "Blackjack-v1") as env:
        assert (env.groups["agent"].size, env.groups["agent"].observation_size) == (1, 32 + 11 + 2)


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("lbforaging:Foraging-5x5-4p-1f-v3", {}),
        ("rware:rware-tiny-2ag-v2", {"max_steps": 30}),
        ("rware:rware-tiny-2ag-v2", {"max_steps": 30, "msg_bits": 1}),
    ],
)
def test_foraging_and_warehouse_are_the_real_ones(id, options):
    real = gymnasium.make(id, disable_env_checker=True, **options)
    seen, _ = real.reset(seed=0)
    generator, total, over = np.random.default_rng(3), 0, False
    with start("gymnasium", id, worlds=1, **options) as env:
        view = env.views["agent"]
        while not over:
            np.testing.assert_array_equal(view.observation[0], seen)
            actions = generator.integers(env.groups["agent"].action_size, size=len(seen)).tolist()
            own = [divmod(x, 2) for x in actions] if "msg_bits" in options else actions
            seen, rewards, over, *_ = real.step(own)
            assert step(env, *actions).reward[0] == pytest.approx(rewards)
            assert env.done[0] == over
            total += sum(rewards)
        assert env.metrics["team_return"][0] == pytest.approx(total)
        assert total > 0 or "rware" in id


def test_a_waiting_player_keeps_its_observation_and_is_held_to_its_move():
    with start(*NIM, worlds=1, pile=4) as env:
        views = env.views["player_0"], env.views["player_1"]

        def read(field):
            return [getattr(view, field)[0, 0].tolist() for view in views]

        def move(first, second):
            env.step({"player_0": np.array([[first]]), "player_1": np.array([[second]])})
            return np.argmax(read("observation"), 1).tolist(), read("valid_actions")

        assert read("active") == [True, False]
        assert move(0, 1) == ([4, 3], [[True, False], [True, True]])
        assert read("active") == [True, True]
        assert move(0, 1) == ([1, 3], [[True, False], [False, True]])
        assert read("reward") == [0, 0]
        move(0, 1)
        assert (read("reward"), read("terminated"), env.done[0]) == ([1, -1], [True, True], True)
        assert (env.metrics["won/player_0"], env.metrics["won/player_1"]) == (1, 0)


@pytest.mark.parametrize("id", ["classic/tictactoe_v3", "pettingzoo.classic.tictactoe_v3"])
def test_tictactoe_is_the_real_one(id):
    real, generator = pettingzoo.make("aec", "classic/tictactoe_v3"), np.random.default_rng(0)
    real.reset()
    groups = {"crosses": ["player_1"], "noughts": ["player_2"]}
    with start("pettingzoo", id, worlds=1, groups=groups) as env:
        views = dict(zip(real.possible_agents, env.views.values(), strict=True))
        for agent in real.agent_iter():
            seen, reward, terminated, *_ = real.last()
            assert (views[agent].reward[0, 0], env.done[0]) == (reward, terminated)
            action = None if terminated else generator.choice(np.flatnonzero(seen["action_mask"]))
            if not terminated:
                np.testing.assert_equal(views[agent].observation[0, 0], seen["observation"].ravel())
                np.testing.assert_equal(views[agent].valid_actions[0, 0], seen["action_mask"])
                env.step(dict.fromkeys(groups, np.array([[action]])))
            real.step(action)
        assert env.done[0]


def test_continuous_agents_that_only_seem_to_take_turns_act_together():
    with start("pettingzoo", "mpe2.simple_spread_v4:env", continuous_actions=True) as env:
        assert env.views["agent"].active.shape == (5, 3)
        assert env.views["agent"].active.all()
