import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest

from marl.core.errors import RunError, UserError
from marl.envs.registry import ENVIRONMENTS, make_environment

COUNTER = ("gymnasium", "foreign_envs:Counter-v0")
RELAY = ("pettingzoo", "foreign_envs:Relay")


def settings(name, id, workers=0, **options):
    return ENVIRONMENTS.settings(name)(name=name, id=id, workers=workers, options=options)


def start(*names, worlds=5, **options):
    env = make_environment(settings(*names, **options), worlds, "train")
    env.reset(np.arange(worlds, dtype=np.uint64))
    return closing(env)


def zeros(env):
    return {
        name: np.zeros_like([[group.action_space.sample()] * group.size] * env.worlds)
        for name, group in env.groups.items()
    }


def counted_lengths(names, workers):
    """Each world's episode lengths, checking on the way that every step counts up by one."""
    with start(*names, workers=workers) as env:
        view = next(iter(env.views.values()))
        lengths = [[] for _ in range(env.worlds)]
        for _ in range(25):
            before, active = view.observation.copy(), view.active.copy()
            env.step(zeros(env))
            np.testing.assert_array_equal(view.observation[active], before[active] + 1)
            for world in np.flatnonzero(env.done):
                lengths[world].append(view.observation[world].max())
            env.restart(env.done)
            assert not view.observation[env.done].any()
    return lengths


@pytest.mark.parametrize("names", [COUNTER, RELAY])
def test_the_final_observation_is_kept_and_worlds_end_apart_with_or_without_workers(names):
    lengths = counted_lengths(names, workers=0)
    assert len({tuple(world) for world in lengths}) == 5
    assert any(len(set(world)) > 1 for world in lengths)
    assert counted_lengths(names, workers=2) == lengths
    assert not multiprocessing.active_children()


def test_pendulum_is_the_real_one_and_its_time_limit_is_not_terminal():
    real = gymnasium.make("Pendulum-v1")
    real.reset(seed=1)
    with start("gymnasium", "Pendulum-v1", worlds=2) as env:
        view = env.views["agent"]
        for torque in np.linspace(-2, 2, 200, dtype=np.float32):
            assert not env.done.any()
            env.step({"agent": np.array([[[0]], [[torque]]], np.float32)})
            seen, reward, *_ = real.step(np.array([torque]))
            np.testing.assert_array_equal(view.observation[1, 0], seen)
            assert view.reward[1, 0] == pytest.approx(reward)
        assert env.done.all()
        assert not view.terminated.any()


def test_agents_that_leave_early_or_join_late_are_masked():
    with start(*RELAY, worlds=1) as env:
        red, blue = env.views["red"], env.views["blue"]

        def read(field):
            return [*getattr(red, field)[0], *getattr(blue, field)[0]]

        def step():
            env.step(zeros(env))
            return read("reward"), read("active")

        assert read("active") == [1, 1, 0]
        assert step() == ([1, 1, 0], [1, 1, 1])
        assert blue.valid_actions[0, 0].tolist() == [False, True]
        assert step() == ([1, 1, 1], [0, 1, 1])
        assert read("terminated") == [1, 0, 0]
        assert step() == ([0, 1, 1], [0, 1, 0])
        assert read("terminated") == [1, 0, 0]  # blue was only cut off
        while not env.done[0]:
            assert step() == ([0, 1, 0], [0, 1, 0])
        assert not red.terminated[0, 1]
        env.restart(env.done)
        assert read("active") == [1, 1, 0]


def test_an_action_mask_may_come_in_the_info():
    taxi = next(id for id in gymnasium.registry if id.startswith("Taxi"))
    state, info = gymnasium.make(taxi).reset(seed=0)
    with start("gymnasium", taxi, worlds=1) as env:
        view = env.views["agent"]
        np.testing.assert_array_equal(view.valid_actions[0, 0], info["action_mask"])
        np.testing.assert_array_equal(view.observation[0, 0], np.eye(500)[state])


@pytest.mark.parametrize(
    ("space", "action", "total"), [("discrete", 0, -1), ("matrix", [0.3, 7, 1, 0], 8.3)]
)
def test_actions_arrive_in_the_environments_own_form(space, action, total):
    with start(*COUNTER, worlds=1, actions=space) as env:
        env.step({"agent": np.array([[action]], env.groups["agent"].action_space.dtype)})
        assert env.views["agent"].reward[0, 0] == pytest.approx(total)


def test_namesakes_with_unlike_spaces_are_separate_groups():
    with start("pettingzoo", "foreign_envs:Unlike") as env:
        assert list(env.groups) == ["red_0", "red_1", "blue"]


@pytest.mark.parametrize("id", ["simple_spread_v4", "simple_crypto_v3", "simple_world_comm_v3"])
def test_mpe2_has_the_same_groups_as_our_own_scenarios(id):
    name = id.rpartition("_")[0]
    ours = make_environment(ENVIRONMENTS.settings(name)(name=name), 1, "train")
    with start("pettingzoo", f"mpe/{id}", worlds=1, continuous_actions=True) as theirs:
        assert list(theirs.groups.items()) == list(ours.groups.items())


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (COUNTER, {"actions": "unbounded"}, "action space of 'agent_0' is Box.*finite bounds"),
        (COUNTER, {"actions": "integers"}, "Box of floats"),
        (COUNTER, {"actions": "multi"}, "is MultiDiscrete"),
        (COUNTER, {"actions": "multi", "workers": 1}, "is MultiDiscrete"),
        (COUNTER, {"observations": "image"}, "no networks for images"),
        (COUNTER, {"observations": "sequence"}, "fixed count"),
        (COUNTER, {"colour": 1}, "unexpected keyword argument 'colour'"),
        (("gymnasium", "Pendulm-v1"), {}, "Did you mean: `Pendulum`"),
        (("gymnasium", "absent_module:Thing-v0"), {}, "No module named 'absent_module'"),
        (("pettingzoo", "mpe/simple_sprad_v4"), {}, "simple_spread"),
        (("pettingzoo", "absent_module"), {}, "No module named 'absent_module'"),
        (("pettingzoo", "foreign_envs"), {}, "has no attribute 'parallel_env'"),
        (("pettingzoo", "mpe2.simple_v3:env"), {}, "not a PettingZoo ParallelEnv"),
    ],
)
def test_what_cannot_be_used_is_explained(names, options, message):
    with pytest.raises(UserError, match=message):
        start(*names, **options)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("fault", "message"), [("exit", "died, with exit code 7"), ("raise", "a bug of the user's")]
)
def test_a_workers_failure_is_explained(fault, message):
    with start(*COUNTER, workers=2, fault=fault) as env, pytest.raises(RunError, match=message):
        env.step(zeros(env))
    assert not multiprocessing.active_children()


def test_workers_outlast_the_signals_that_make_the_trainer_save():
    with start(*COUNTER, workers=1) as env:
        for number in (signal.SIGINT, signal.SIGTERM):
            os.kill(env.pool.workers[0].process.pid, number)
        env.step(zeros(env))
        assert (env.views["agent"].observation == 1).all()


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"], ids=["forgets to close", "dies"])
def test_workers_end_with_their_trainer(ending):
    script = f"""
import os
from marl.envs.registry import GymnasiumSettings, make_environment
env = make_environment(GymnasiumSettings(name="gymnasium", id="Pendulum-v1", workers=2), 2, "train")
print(len(env.pool.workers), flush=True)
{ending}"""
    # Workers share its output, which therefore ends only when they all have.
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (result.stdout.strip(), result.stderr) == (b"2", b"")


@pytest.mark.parametrize(
    ("names", "module"),
    [
        (("gymnasium", "Pendulum-v1"), None),
        (COUNTER, "foreign_envs"),
        (("pettingzoo", "mpe2.simple_spread_v4"), None),
        (("pettingzoo", "mpe/simple_spread_v4"), None),
        (("pettingzoo", "mpe2.simple_spread_v4:raw_env"), "mpe2.simple_spread_v4"),
        (("pettingzoo", "mpe2_extras.simple_v3"), "mpe2_extras.simple_v3"),
        (RELAY, "foreign_envs"),
    ],
)
def test_outside_code_is_named(names, module):
    assert settings(*names).outside_code() == module
