import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from marl.core.errors import UserError
from marl.envs.adapters.parallel import parallel_env
from marl.envs.registry import ENVIRONMENTS

TRACKING = "marl.gym:marl/Tracking-v0"
SCENARIOS = [name for name in ENVIRONMENTS.entries if name.startswith("simple")]
CASES = [
    *((name, {"continuous_actions": mode}) for name in SCENARIOS for mode in (True, False)),
    ("tracking", {}),
    ("tracking", {"agents": 3, "targets": 2}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "settings"), CASES, ids=str)
def test_pettingzoos_own_checks_pass(name, settings):
    env = parallel_env(name, **settings)
    assert isinstance(env, pettingzoo.ParallelEnv)
    parallel_api_test(env, num_cycles=250)
    parallel_seed_test(lambda: parallel_env(name, **settings))


@pytest.mark.filterwarnings("error")
def test_agents_that_come_and_go_pass_too():
    parallel_api_test(parallel_env("pettingzoo", id="foreign_envs:Relay"))


@pytest.mark.filterwarnings("ignore:.*Box observation space m.* is -?infinity")
def test_gymnasiums_own_checks_pass():
    check_env(gymnasium.make(TRACKING, render_mode="rgb_array").unwrapped)


def test_gymnasium_episodes_are_cut_off_with_their_metrics():
    env = gymnasium.make(TRACKING, episode_steps=3)
    env.reset(seed=1)
    steps = [env.step(np.zeros(1, np.float32)) for _ in range(3)]
    assert [step[2:4] for step in steps] == [(False, False), (False, False), (False, True)]
    assert ["lost" in step[4] for step in steps] == [False, False, True]
    assert not np.array_equal(steps[0][0], steps[1][0])  # each is a copy


def test_gymnasium_refuses_a_fleet():
    with pytest.raises(UserError, match="parallel_env"):
        gymnasium.make(TRACKING, agents=2)


def test_each_agent_gets_its_own_action_and_observation():
    env = parallel_env("simple_adversary", continuous_actions=False)
    env.reset(seed=0)
    for _ in range(2):
        before = env.state()
        seen, *_ = env.step({"adversary_0": 0, "agent_0": 2, "agent_1": 3})
    moved = seen["adversary_0"][4:] - before[4:8]
    np.testing.assert_allclose(moved, [0.05, 0, 0, -0.05], atol=1e-6)


def test_rewards_hold_a_hint_for_training_only_if_it_is_asked_for():
    def leaving(**hint):
        env = parallel_env("Simple_Tag_Guided", continuous_actions=False, **hint)
        env.reset(seed=0)
        while env.agents:
            rewards = env.step({"predator_0": 0, "prey_0": 1})[1]
        return rewards["prey_0"]

    def first(**hint):
        env = gymnasium.make(TRACKING, max_start_distance=400, **hint)
        env.reset(seed=0)
        return sum(env.step(np.ones(1, np.float32))[1] for _ in range(20))

    assert leaving() == leaving(exit_penalty=0) == pytest.approx(leaving(exit_penalty=7) + 7)
    assert first(shaping={"precision_bonus": 1}) > first()


def test_unseeded_worlds_differ():
    first, second = (parallel_env("simple").reset()[0]["agent_0"] for _ in range(2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agnts": 2}, "agnts: unknown key. Did you mean 'agents'"),
        ({"agents": 0}, "agents: .*greater than or equal to 1"),
        ({"worlds": 8}, "one world"),
        ({"render_mode": "human"}, "rgb_array"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(UserError, match=message):
        parallel_env("simple_spread", **settings)


@pytest.mark.parametrize(
    ("continuous", "action"),
    [(True, 1), (True, [np.nan] * 5), (True, None), (False, -1), (False, 5)],
)
def test_bad_actions_are_explained(continuous, action):
    env = parallel_env("simple", continuous_actions=continuous)
    with pytest.raises(UserError, match="Call reset"):
        env.step({"agent_0": action})
    env.reset()
    with pytest.raises(UserError, match="no action for 'agent_0'"):
        env.step({})
    with pytest.raises(UserError, match="action of 'agent_0'"):
        env.step({"agent_0": action})


def test_importing_marl_and_checking_settings_load_nothing_heavy():
    script = "import sys, marl.envs.registry; print({'gymnasium', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
