"""A user's own Environment is held to the contract."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete

import marl
from marl.envs.checks import build_checked

SETTINGS = marl.EnvSettings(name="mine:Own")
GROUP = {"agents": ("a_0", "a_1"), "observation_size": 1, "action_space": Discrete(2)}


class Own(marl.Environment):
    def __init__(self, worlds, **group):
        super().__init__({"a": marl.Group(**GROUP | group)}, worlds)

    def seed(self, seeds):
        np.random.seed(int(seeds[0]))

    def restart(self, which):
        self.done[which] = False
        self.views["a"].observation[which] = np.random.rand()

    def step(self, actions):
        self.done[:] = True


def make(purpose="train", step=None, **group):
    kind = type("Own", (Own,), {"step": step}) if step else Own
    return build_checked(lambda _, worlds, __: kind(worlds, **group), SETTINGS, 3, purpose)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"agents": (0, 1)}, "`agents` should be a tuple of names"),
        ({"agents": "boat"}, "`agents` should be a tuple of names"),
        ({"agents": ()}, "`agents` should be a tuple of names"),
        ({"observation_size": 0}, "`observation_size` should be 1 or more"),
        ({"entities": (marl.Entities("others", 2, 1),)}, "more than the whole observation"),
        ({"action_space": Discrete(2, start=1)}, "Discrete that starts at 0"),
        ({"action_space": MultiDiscrete([2, 2])}, "is MultiDiscrete"),
        ({"action_space": Box(-np.inf, np.inf, (1,))}, "finite bounds"),
        ({"action_space": Box(-1, 1, (2, 2))}, "flat Box"),
        ({"action_space": Box(-1, 1, (2,), float)}, "of float32"),
    ],
)
def test_a_group_that_cannot_be_trained_is_refused(group, message):
    with pytest.raises(marl.UserError, match=f"'mine:Own': in the group 'a', .*{message}"):
        make(**group)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda *_: Own(128), "asked for 3 worlds, and made 128"),
        (lambda *_: object(), r"call super\(\).__init__"),
        (lambda *_: Own(3, observation_size=(2,)), "`observation_size` of 'a' should be one whole"),
        (lambda settings: None, r"as Class\(settings, worlds, purpose\): TypeError"),
        (lambda *_: {}["depth"], r"KeyError: 'depth'\n  at .*test_checks.py, line"),
    ],
)
def test_a_mistake_in_the_constructor_is_explained(build, message):
    with pytest.raises(marl.UserError, match=message):
        build_checked(build, SETTINGS, 3, "train")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda env, _: setattr(env, "done", np.ones(3, int)), r"done is int64 \(3,\)"),
        (lambda env, _: setattr(env, "done", True), "done is a bool"),
        (lambda env, _: setattr(env.views["a"], "reward", np.ones(3)), r"reward.*numbers \(3, 2\)"),
        (lambda env, _: setattr(env.views["a"], "observation", np.ones((3, 2, 1))), "of float32"),
        (lambda env, _: env.metrics.update(success=1.0), r"metrics\['success'\] is a float"),
    ],
)
def test_a_mistake_in_a_step_is_explained(step, message):
    with pytest.raises(marl.RunError, match=message):
        make(step=step).step({})


def test_an_exception_in_a_drawing_names_its_line(monkeypatch):
    monkeypatch.setattr(Own, "scene", lambda _: 1 / 0)
    with pytest.raises(marl.RunError, match=r"raised ZeroDivisionError.*\n  at .*test_checks.py"):
        make().scene()


def test_clearing_done_does_not_clear_the_mask_of_a_restart():
    env = make()
    env.step({})
    env.restart(env.done)
    assert env.views["a"].observation.all()


def test_an_evaluation_does_not_rewind_a_global_generator():
    training, starts = make(), set()
    training.seed(np.ones(3, np.uint64))
    for _ in range(5):
        training.restart(np.ones(3, bool))
        starts.add(training.views["a"].observation[0, 0, 0])
        make("evaluate").reset(np.zeros(3, np.uint64))
    assert len(starts) == 5


def test_what_is_probably_a_mistake_gets_a_notice(capsys, monkeypatch):
    monkeypatch.setattr("marl.envs.checks.LONG_EPISODE", 2)

    def step(env, _):
        env.views["a"].valid_actions[0] = False

    env = make(step=step, agents=("twin", "twin"), masks_actions=True)
    for _ in range(3):
        env.step({})
    notices = capsys.readouterr().err
    for doubt in ("several agents are named 'twin'", "no valid action", "no episode has ended"):
        assert notices.count(doubt) == 1


@pytest.mark.parametrize("state", [np.zeros(3), {"steps": 3}])
def test_a_state_that_cannot_be_saved_is_refused(state, monkeypatch):
    monkeypatch.setattr(Own, "state", lambda _: state)
    with pytest.raises(marl.UserError, match=r"state\(\) should give the arrays"):
        make()


def test_a_state_that_cannot_be_restored_gets_a_notice(monkeypatch, capsys):
    monkeypatch.setattr(Own, "state", lambda env: {"live": env.done[:], "stale": env.done.copy()})
    make()
    (notice,) = capsys.readouterr().err.splitlines()
    assert "a copy of 'stale'" in notice
