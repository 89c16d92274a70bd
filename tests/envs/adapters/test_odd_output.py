"""Whatever an environment gives, at whatever moment, is read rightly or named in an error."""

import foreign_envs
import numpy as np
import pytest
from gymnasium import spaces
from outside import start, zeros

from marl.core.errors import RunError, UserError
from marl.envs.adapters import survey
from marl.envs.adapters.observations import flatten

ODD = ("pettingzoo", "foreign_envs:Odd")
PARTS = ("observations", "rewards", "terminations", "truncations", "infos")
GONE = object()


@pytest.fixture
def odd(monkeypatch):
    """Makes `Cued` with some attributes, and with `a_1`'s parts of one step changed or GONE."""

    def make(at=1, attributes=(), agents=None, keys=(), **changes):
        def step(self, actions):
            self.given = dict(actions)
            outcome = dict(zip(PARTS, foreign_envs.Cued.step(self, actions), strict=True))
            for part, value in changes.items() if self.time == at else ():
                outcome[part]["a_1"] = value
                if value is GONE:
                    del outcome[part]["a_1"]
            if self.time == at and agents is not None:
                self.agents = agents
            return tuple(outcome.values())

        kind = type("Odd", (foreign_envs.Cued,), {"step": step, **dict(attributes)})
        monkeypatch.setattr(foreign_envs, "Odd", kind, raising=False)
        return start(*ODD, worlds=1, **dict(keys))

    return make


def stepped(env, times=1):
    for _ in range(times):
        env.step(zeros(env))
    return env.views["a"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": np.ones(2)}, "reward of 'a_1' is array.*one number"),
        ({"rewards": None}, "reward of 'a_1' is None"),
        ({"rewards": {"task": 1}}, "reward of 'a_1'"),
        ({"rewards": 1j}, "reward of 'a_1'"),
        ({"observations": np.ones(3)}, r"observation of 'a_1'.*shape \(3,\), and its space \(1,\)"),
        ({"observations": "left"}, "observation of 'a_1' is 'left'"),
        ({"observations": {"x": 1}}, "observation of 'a_1'.*does not fit Box"),
        ({"observations": [None]}, "observation of 'a_1'"),
        ({"terminations": [False, False]}, "termination of 'a_1'.*one True or False"),
        ({"infos": {"action_mask": [0, 2]}}, "action mask of 'a_1'.*should have 3 flags"),
        ({"infos": {"action_mask": 1}}, "action mask of 'a_1'.*should have 3 flags"),
        ({"infos": {"action_mask": [0, -np.inf, 0]}}, "1 for a valid choice"),
        ({"infos": {"action_mask": {0, 1, 2}}}, "array of numbers"),
        ({"agents": ["a_0", "a_7"]}, "agents include 'a_7', which is not among"),
        ({"attributes": {"step": lambda self, _: ({}, {}, {})}}, r"step\(\) should return"),
        ({"attributes": {"step": lambda self, _: ({}, 1.0, {}, {}, {})}}, "rewards.*dictionary"),
        ({"attributes": {"step": lambda self, _: ({}, {0: 1}, {}, {}, {})}}, "rewards include 0"),
        ({"attributes": {"reset": lambda self, seed: None}}, r"reset\(\) should return"),
        ({"attributes": {"reset": lambda self, seed: ({}, {})}}, "no agent is both"),
        ({"attributes": {"action_space": spaces.Discrete(3)}}, "methods that take an agent"),
        ({"attributes": {"possible_agents": (1, "1")}}, "Two of the.* agents are named '1'"),
    ],
)
def test_what_cannot_be_read_is_refused_at_the_start(odd, changes, message):
    with pytest.raises(UserError, match=message):
        odd(**changes)


def test_what_cannot_be_read_later_stops_the_run_with_the_same_message(odd):
    with odd(at=4, rewards=[1, 2], keys={"action_masks": "always"}) as env:
        stepped(env, 3)
        with pytest.raises(RunError, match=r"reward of 'a_1' is \[1, 2\]"):
            stepped(env)


@pytest.mark.parametrize(
    ("reward", "read"),
    [(np.array([[2]]), 2), ([2.5], 2.5), (np.float16(2), 2), (True, 1), (np.True_, 1), (GONE, 0)],
)
def test_a_reward_is_one_number_in_any_wrapping(odd, reward, read):
    with odd(rewards=reward) as env:
        assert stepped(env).reward[0, 1] == read


@pytest.mark.parametrize(
    "seen", [0.25, [0.25], np.array([[0.25]]), {"observation": (0.25,), "action_mask": None}]
)
def test_an_observation_keeps_its_fraction_in_any_wrapping(odd, seen):
    with odd(observations=seen, attributes={"sees": spaces.Box(0, 1, (1,), int)}) as env:
        assert stepped(env).observation[0, 1] == 0.25


def test_nested_observations_are_flattened_as_gymnasium_does():
    inner = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary((2, 2))])
    digits = spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [0, 5]])
    space = spaces.Dict([("z", inner), ("a", digits), ("m", spaces.Box(-1, 1, (2, 3)))], seed=0)
    for value in (space.sample() for _ in range(10)):
        np.testing.assert_array_equal(flatten(space, value), spaces.flatten(space, value))


@pytest.mark.parametrize("value", [-1, 3, 0.5, np.nan])
def test_a_discrete_observation_must_be_in_its_space(value):
    with pytest.raises(ValueError, match="not a whole number from 0 to 2"):
        flatten(spaces.Discrete(3), value)


@pytest.mark.parametrize("junk", [None, GONE, np.array([np.nan]), np.zeros(0)])
def test_junk_after_termination_does_no_harm(odd, junk):
    with odd(observations=junk, terminations=np.array([True])) as env:
        before = env.views["a"].observation[0, 1].copy()
        view = stepped(env)
        assert (view.observation[0, 1], view.terminated[0, 1]) == (before, True)


@pytest.mark.parametrize(
    "changes",
    [
        {"infos": {"action_mask": [False, True, False]}},
        {"observations": {"observation": [0], "action_mask": np.array([[0.0, 1, 0]])}},
    ],
)
def test_a_mask_may_come_to_one_agent_in_one_step_and_go_again(odd, changes):
    with odd(at=2, **changes) as env:
        masks = [stepped(env).valid_actions[0].tolist() for _ in range(3)]
    free = [True] * 3
    assert masks == [[free, free], [free, [False, True, False]], [free, free]]


def test_a_mask_that_allows_nothing_allows_the_first_action(odd):
    with odd(infos={"action_mask": [0, 0, 0]}) as env:
        assert stepped(env).valid_actions[0, 1].tolist() == [True, False, False]


def test_a_mask_that_the_trial_missed_is_shown_to_the_policy(odd, monkeypatch):
    monkeypatch.setattr(survey, "TRIAL_STEPS", 1)
    with odd(at=4, infos={"action_mask": [0, 0, 1]}) as env:
        assert env.groups["a"].masks_unseen
        assert stepped(env, 4).valid_actions[0, 1].tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("choice", "infos", "unseen"),
    [("auto", {}, True), ("always", {}, False), ("auto", {"action_mask": [1, 0, 1]}, False)],
)
def test_masks_are_expected_if_some_are_found_or_promised(odd, choice, infos, unseen):
    with odd(at=2, infos=infos, keys={"action_masks": choice}) as env:
        assert (env.groups["a"].masks_actions, env.groups["a"].masks_unseen) == (True, unseen)


@pytest.mark.parametrize(
    ("acts", "mask", "valid"),
    [
        (spaces.MultiDiscrete([3, 2]), ([1, 0, 1], np.array([0, 1])), [1, 5]),
        (spaces.MultiDiscrete([3, 2]), [1, 0, 1, 0, 1], [1, 5]),
        (spaces.MultiBinary(3), np.array([1, 2, 0], np.int8), [4, 6]),
        (spaces.MultiBinary(4), [1, 2, 0, 2], [1, 2, 3, 4, 6, 7]),
    ],
)
def test_masks_of_several_choices_follow_gymnasium_or_sb3(odd, acts, mask, valid):
    attributes = {"acts": acts, "pay": lambda *_: 0}
    with odd(infos={"action_mask": mask}, attributes=attributes) as env:
        assert np.flatnonzero(stepped(env).valid_actions[0, 1]).tolist() == valid


def test_a_gymnasium_environment_may_give_masks_by_sb3s_method(monkeypatch):
    masks = lambda self: [False, self.count[0] == 0, True]  # noqa: E731
    monkeypatch.setattr(foreign_envs.Counter, "action_masks", masks, raising=False)
    with start("gymnasium", "foreign_envs:Counter-v0", worlds=1) as env:
        assert env.views["agent"].valid_actions.tolist() == [[[False, True, True]]]
        env.step({"agent": np.array([[2]])})
        assert env.views["agent"].valid_actions.tolist() == [[[False, False, True]]]


@pytest.mark.parametrize(
    ("changes", "terminated"),
    [({}, False), ({"observations": GONE, "terminations": GONE, "truncations": GONE}, True)],
)
def test_an_agent_may_vanish_without_a_flag(odd, changes, terminated):
    with odd(agents=["a_0"], **changes) as env:
        view = stepped(env)
        assert (view.active[0].tolist(), view.terminated[0, 1]) == ([True, False], terminated)
        stepped(env)
        assert list(env.games[0].env.given) == ["a_0"]


def test_an_agent_comes_back_only_if_the_environment_says_so(odd):
    with odd(terminations=True) as env:  # and at the next step, it is no longer terminated
        assert [stepped(env).active[0, 1] for _ in range(2)] == [True, True]
    with odd(terminations=True, keys={"action_masks": "always"}) as env:  # no trial
        assert [stepped(env).active[0, 1] for _ in range(2)] == [False, True]

    def step(self, actions):
        over = {agent: agent == "a_1" for agent in actions}
        return self.show(), {}, over, {}, {}

    with odd(attributes={"step": step}) as env:
        assert [stepped(env).active[0, 1] for _ in range(3)] == [False] * 3


def test_a_reward_after_an_agents_end_counts(odd):
    def step(self, actions):
        self.agents = ["a_0"]
        return self.show(), self.each(1), {"a_1": True}, {}, {}

    with odd(attributes={"step": step}) as env:
        assert stepped(env).reward[0, 1] == 1
        assert stepped(env).reward[0, 1] == 1


@pytest.mark.parametrize("terminated", [True, False])
def test_rllibs_key_ends_the_episode_and_a_strangers_reward_gets_a_notice(odd, terminated, capsys):
    def step(self, actions):
        ends = {"__all__": terminated}, {"__all__": not terminated}
        return self.show(), {"a_0": 1, "team": 5}, *ends, {"success": True, "big": 10**400}

    with odd(attributes={"step": step}) as env:
        assert stepped(env).terminated.tolist() == [[terminated] * 2]
        assert env.done[0]
        assert env.metrics == {"team_return": 1, "success": 1}
    assert "rewards include 'team'" in capsys.readouterr().err


def test_an_agent_without_a_first_observation_acts_with_a_notice(odd, capsys):
    def show(self):
        return {"a_0": foreign_envs.Cued.show(self)["a_0"]}

    with odd(attributes={"show": show}) as env:
        assert stepped(env).active.all()
    assert "'a_1' had to act before it had any observation" in capsys.readouterr().err


@pytest.mark.parametrize(
    "render",
    [lambda env: np.zeros((4, 4, 3)), lambda env: np.zeros((4 + env.time, 4, 3), np.uint8)],
    ids=["floats", "growing"],
)
def test_frames_that_make_no_film_are_refused(odd, render):
    attributes = {"__init__": lambda self, render_mode=None: None, "render": render}

    def film(env):
        env.scene()
        stepped(env)
        env.scene()

    with (
        odd(attributes=attributes, keys={"purpose": "draw"}) as env,
        pytest.raises(RunError, match=r"render\(\) gave"),
    ):
        film(env)


def test_a_users_endless_episode_has_ten_thousand_steps(odd):
    with odd(attributes={"step": lambda self, _: (self.each(np.zeros(1)), {}, {}, {}, {})}) as env:
        actions, steps = zeros(env), 0
        while not env.done[0]:
            env.step(actions)
            steps += 1
    assert steps == 10_000
