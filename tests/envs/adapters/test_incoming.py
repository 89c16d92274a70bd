import multiprocessing
import pickle
import re
from contextlib import closing
from dataclasses import replace

import foreign_envs
import gymnasium
import numpy as np
import pytest
from outside import COUNTER, RELAY, settings, start, zeros

from marl.config.load import validate
from marl.core.errors import RunError, UserError
from marl.envs.registry import ENVIRONMENTS, make_environment

CLIFF = max(name for name in gymnasium.registry if name.startswith("CliffWalking-"))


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
    ("space", "action", "total"),
    [
        ("discrete", 0, -1),
        ("matrix", [0.3, 7, 1, 0], 8.3),
        ("scalar", [0.5], 0.5),
        ("multi", 5, 1 + 2),
        ("bits", 6, 2),
        ("integers", np.eye(6)[[5, 4]].ravel(), 5 + 4),
        ("many", np.eye(9)[[8, 0, 0, 1]].ravel(), 8 + 1 + 2 + 4),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Casting input")
def test_actions_arrive_in_the_environments_own_form(space, action, total):
    with start(*COUNTER, worlds=1, actions=space) as env:
        env.step({"agent": np.array([[action]], env.groups["agent"].action_space.dtype)})
        assert env.views["agent"].reward[0, 0] == pytest.approx(total)


@pytest.mark.parametrize(
    ("space", "low"), [("unbounded", -2.5), ("largest", -2.5), ("wide", -2.5), ("half", 0)]
)
def test_the_action_limit_is_obeyed(space, low):
    with start(*COUNTER, worlds=1, actions=space, action_limit=2.5) as env:
        assert env.groups["agent"].action_space == gymnasium.spaces.Box(low, 2.5, (2,))
        env.step({"agent": np.array([[[9, 1]]], np.float32)})
        assert env.views["agent"].reward[0, 0] == 3.5


def test_a_policys_bounds_lie_within_bounds_that_float32_cannot_hold():
    with start(*COUNTER, actions="matrix") as env:
        assert 0.2999999 < float(env.groups["agent"].action_space.high[0]) <= 0.3


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"actions": "wide"}, "range up to 1e+09"), ({"action_limit": 1}, "has no effect")],
)
def test_doubtful_bounds_get_a_notice(keys, message, capsys):
    with start(*COUNTER, **keys):
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("workers", [0, 1])
def test_an_endless_episode_is_cut_off_with_one_notice(workers, capsys):
    cliff = settings("gymnasium", CLIFF, episode_steps=7, workers=workers)
    for _ in range(2 - workers):
        with closing(make_environment(cliff, 2, "evaluate")) as env:
            env.reset(np.zeros(2, np.uint64))
            for _ in range(7):
                assert not env.done.any()
                env.step(zeros(env))
            assert env.done.all()
            assert not env.views["agent"].terminated.any()
    assert capsys.readouterr().err.count("cut off after 7 steps") == 1


@pytest.mark.parametrize(("keys", "steps"), [({}, 1000), ({"max_episode_steps": 1002}, 1002)])
def test_by_default_an_episode_ends_but_not_before_its_declared_limit(keys, steps, capsys):
    with start("gymnasium", CLIFF, worlds=1, **keys) as env:
        up, taken = zeros(env), 0
        while not env.done[0]:
            env.step(up)
            taken += 1
    assert taken == steps
    assert ("cut off" in capsys.readouterr().err) == (not keys)


@pytest.mark.parametrize("workers", [0, 1])
def test_an_exception_names_the_users_own_line(workers):
    with pytest.raises(RunError) as caught:
        start(*COUNTER, fault="raise", workers=workers)
    first, place = str(caught.value).splitlines()
    assert first == f"The environment '{COUNTER[1]}' raised KeyError: \"a bug of the user's\""
    assert re.search(r"foreign_envs.py, line \d+, in step: raise KeyError", place)


@pytest.mark.parametrize("kind", ["numpy", "random", "torch"])
def test_a_world_that_seeds_a_global_generator_is_disturbed_by_no_other(kind):
    names = "pettingzoo", "foreign_envs:GlobalGenerator"
    outside = foreign_envs.GlobalGenerator(kind)

    def draws(worlds, evaluating):
        seen = []
        with start(*names, worlds=worlds, kind=kind) as env:
            for _ in range(12):
                env.step(zeros(env))
                env.restart(env.done)
                seen.append(env.views["a"].observation[0, 0, 0])
                if evaluating:
                    with start(*names, worlds=1, purpose="evaluate", kind=kind):
                        pass
        return seen

    outside.seed(5)
    first = outside.draw()
    outside.seed(5)
    alone = draws(1, evaluating=False)
    assert draws(3, evaluating=True) == alone
    assert len(set(alone)) == 12
    assert outside.draw() == first


@pytest.mark.parametrize(
    ("algorithm", "space"),
    [
        ("masac", gymnasium.spaces.Box(-1, 1, (20,))),
        ("qmix", gymnasium.spaces.Discrete(1024)),
        ("a3c", gymnasium.spaces.Discrete(1024)),
    ],
)
def test_choices_are_combined_for_the_algorithms_that_need_one(algorithm, space):
    env = {"name": "pettingzoo", "id": "foreign_envs:Switches"}
    experiment = validate({"name": "two", "env": env, "algorithm": {"name": algorithm}})
    with closing(make_environment(pickle.loads(pickle.dumps(experiment.env)), 1, "train")) as env:
        assert env.groups["a"].action_space == space


def test_the_user_may_name_the_groups():
    with start(*RELAY, groups={"late": ["blue_0"], "leader": ["red_1"]}) as env:
        agents = {name: group.agents for name, group in env.groups.items()}
    assert agents == {"late": ("blue_0",), "leader": ("red_1",), "red": ("red_0",)}


@pytest.mark.parametrize("workers", [0, 2])
def test_the_state_is_privileged_and_the_last_infos_are_metrics(workers):
    with start("pettingzoo", "foreign_envs:Hidden", worlds=8, workers=workers) as env:
        view = env.views["a"]
        for time in range(4):
            assert (view.privileged[..., 0] == time).all()
            np.testing.assert_array_equal(view.privileged[..., 1], view.observation[..., 0])
            env.step(zeros(env))
        cues = view.observation[:, 0, 0]
        assert set(cues) == {0, 1}
        expected = {
            "team_return": np.zeros(8),
            "success": cues,
            "info/length": np.full(8, 7),
            "rare": np.where(cues, 2.5, np.nan),
        }
        np.testing.assert_equal(env.metrics, expected)


def test_a_state_that_no_critic_reads_is_not_asked_for():
    with start("pettingzoo", "foreign_envs:Hidden", purpose="evaluate") as env:
        env.step(zeros(env))
        assert env.views["a"].privileged.shape == (5, 2, 2)
        assert not env.views["a"].privileged.any()


def test_namesakes_with_unlike_spaces_are_separate_groups():
    with start("pettingzoo", "foreign_envs:Unlike") as env:
        assert list(env.groups) == ["red_0", "red_1", "blue"]


@pytest.mark.parametrize("id", ["simple_spread_v4", "simple_crypto_v3", "simple_world_comm_v3"])
def test_mpe2_has_the_same_groups_as_our_own_scenarios(id):
    name = id.rpartition("_")[0]
    ours = make_environment(ENVIRONMENTS.settings(name)(name=name), 1, "train")
    with start("pettingzoo", f"mpe/{id}", worlds=1, continuous_actions=True) as theirs:
        assert list(theirs.groups) == list(ours.groups)
        for name, group in ours.groups.items():
            assert replace(theirs.groups[name], privileged_size=group.privileged_size) == group


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (COUNTER, {"actions": "unbounded"}, "of 'agent_0' is Box.*Set env.action_limit"),
        (COUNTER, {"actions": "largest"}, "Set env.action_limit"),
        (COUNTER, {"actions": "matrix", "action_limit": 0.05}, "no action of 'agent_0'"),
        (COUNTER, {"actions": "countless"}, "over 10,000 choices"),
        (COUNTER, {"actions": "empty"}, "not empty"),
        (COUNTER, {"actions": "parts"}, "of 'agent_0' is Dict.*must be a Discrete"),
        (COUNTER, {"actions": "parts", "workers": 1}, "of 'agent_0' is Dict"),
        (COUNTER, {"observations": "image"}, "no networks for images"),
        (COUNTER, {"observations": "sequence"}, "fixed count"),
        (COUNTER, {"colour": 1}, "unexpected keyword argument 'colour'"),
        (("gymnasium", "Pendulm-v1"), {}, "Did you mean: `Pendulum`"),
        (("gymnasium", "absent_module:Thing-v0"), {}, "No module named 'absent_module'"),
        (("pettingzoo", "mpe/simple_sprad_v4"), {}, "simple_spread"),
        (("pettingzoo", "absent_module"), {}, "No module named 'absent_module'"),
        (("pettingzoo", "foreign_envs"), {}, "has no `parallel_env` or `env`"),
        (("pettingzoo", "foreign_envs:Pair"), {}, "Use env.name=gymnasium"),
        (("gymnasium", "foreign_envs:Relay"), {}, "Use env.name=pettingzoo"),
        (("pettingzoo", "foreign_envs:Nim"), {"actions": "number"}, "'player_0'.*turn-based"),
        (RELAY, {"groups": {"us": ["red_2"]}}, "no agent 'red_2'. Did you mean 'red_1'"),
        (RELAY, {"groups": {"us": ["red_0"], "we": ["red_0"]}}, "'red_0' is listed twice"),
        (RELAY, {"groups": {"us": ["red_0", "blue_0"]}}, "'red_0' and 'blue_0' have different"),
        (RELAY, {"groups": {"blue": ["red_0"]}}, "Two groups would be named 'blue'"),
    ],
)
def test_what_cannot_be_used_is_explained(names, options, message):
    with pytest.raises(UserError, match=message):
        start(*names, **options)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("names", "outside"),
    [
        (("gymnasium", "Pendulum-v1"), False),
        (COUNTER, True),
        (("pettingzoo", "mpe2.simple_spread_v4"), False),
        (("pettingzoo", "mpe/simple_spread_v4"), False),
        (("pettingzoo", "mpe2.simple_spread_v4:raw_env"), True),
        (("pettingzoo", "mpe2_extras.simple_v3"), True),
        (RELAY, True),
        (("pettingzoo", "classic/tictactoe_v3"), False),
        (("gymnasium", "lbforaging:Foraging-8x8-2p-2f-coop-v3"), False),
        (("gymnasium", "lbforaging:foraging"), True),
    ],
)
def test_outside_code_is_named(names, outside):
    assert settings(*names).outside_code() == (names[1] if outside else None)
