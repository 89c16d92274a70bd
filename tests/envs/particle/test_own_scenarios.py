"""What the engine promises a user's scenario: actions for forces, independent worlds, resuming."""

from pathlib import Path

import numpy as np
import pytest
from sandbox import Sandbox

from marl.envs.particle import sized
from marl.envs.registry import ENVIRONMENTS, make_environment
from marl.particle import Agents, Walls, kernel, normal, see


def forces(env):
    return np.stack([env.agents["fx"], env.agents["fy"]], -1)


@pytest.mark.parametrize("bounds", [(0, 1), (-1, 1), (-0.2, 0.8), (0.5, 1.5), (-2, -1)])
def test_a_continuous_action_gives_the_force_or_its_direction(bounds):
    env = Sandbox([Agents("a", 3, accel=2.0, action_range=bounds)], worlds=50)
    wanted, most = np.random.default_rng(0).normal(0, 3, (50, 3, 2)), 2 * (bounds[1] - bounds[0])
    actions = env.action_for("a", wanted)
    assert all(action in env.groups["a"].action_space for action in actions.reshape(-1, 5))
    env.step({"a": actions})
    excess = np.maximum(abs(wanted).max(-1, keepdims=True) / most, 1)
    np.testing.assert_allclose(forces(env), wanted / excess, atol=1e-5)


def test_a_discrete_action_is_the_full_push_that_points_most_that_way():
    env = Sandbox([Agents("a", 5)], continuous=False)
    env.push([[(0, 0), (-0.2, 0.1), (9, -8), (1, -2), (0, 1e-3)]])
    np.testing.assert_array_equal(forces(env)[0], [(0, 0), (-5, 0), (5, 0), (0, -5), (0, 5)])


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize("moves", [True, False])
def test_a_script_can_speak(continuous, moves):
    env = Sandbox([Agents("a", 2, symbols=3, moves=moves)], continuous=continuous)
    env.step({"a": env.action_for("a", (0, 5), [[2, 1]])})
    np.testing.assert_array_equal(env.said[0], [[0, 0, 1], [0, 1, 0]])
    np.testing.assert_array_equal(forces(env)[0], [(0, 5 * moves)] * 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([(np.nan, 0)], "NaN"), ([np.zeros((2, 2))], "world, agent, 2"), ([(0, 0), 3], "3 symbols")],
)
def test_a_script_is_told_of_a_mistake(arguments, message):
    with pytest.raises(ValueError, match=message):
        Sandbox([Agents("a", 2, symbols=3)], worlds=2).action_for("a", *arguments)


class Noisy(Sandbox):
    def observe(self):
        noise(self.agents, self.generators, self.observations)

    def score(self):
        self.ended[:] = self.observations[:, 0, 0] > 0.5


@kernel
def noise(agents, generators, observations):
    for world in range(len(agents)):
        see(agents[world, 0], observations[world, 0], (normal(generators, world),))


def test_noise_in_observe_does_not_depend_on_when_other_worlds_restart():
    def seen(worlds):
        env, history = Noisy([Agents("a")], worlds=worlds), []
        for _ in range(30):
            env.push()
            env.restart(env.done)
            history.append(env.observations[0, 0, 0])
        return history

    assert seen(1) == seen(6)
    assert len(set(seen(1))) == 30


def test_an_observation_that_changes_its_length_gets_a_notice(capsys):
    class Fickle(Sandbox):
        def observe(self):
            for _ in range(1 + self.steps[0]):
                super().observe()

    env = Fickle([Agents("a")])
    assert not capsys.readouterr().err
    env.push()
    assert "changes its length" in capsys.readouterr().err


def test_only_a_scenario_with_substeps_or_sight_has_their_arrays():
    names = "walls", "masses", "lidar", "visible"
    assert not any(hasattr(Sandbox([Agents("a")]), name) for name in names)
    assert all(hasattr(Sandbox([Agents("a", sight=1)], substeps=1), name) for name in names)


def test_the_true_state_ends_with_the_masses_and_the_walls():
    class Revealing(Sandbox):
        reveals_state = True

    env = Revealing([Agents("a", mass=3.0)], walls=[Walls([(2, 4), (5, 6)])])
    env.privileged_is_read = True
    env.push()
    np.testing.assert_array_equal(env.views["a"].privileged[0, 0, 4:], [3, 2, 4, 5, 6])


@pytest.fixture
def football(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples")
    settings = ENVIRONMENTS.settings("football:Football")(name="football:Football")

    def make(*seeds):
        env = make_environment(settings, len(seeds), "train")
        env.reset(np.uint64(seeds))
        return env

    return make


def play(env, steps=80):
    """The last world's observations and rewards, as strikers score against idle rivals."""
    history = []
    for _ in range(steps):
        env.step({"red": env.scripted_actions("striker", "red"), "blue": env.action_for("blue")})
        history.append(np.append(env.observations[-1], env.agents["reward"][-1]))
        env.restart(env.done)
    return np.array(history)


def test_the_examples_worlds_depend_on_their_own_seeds_alone(football, monkeypatch):
    alone, used = play(football(7)), football(1, 2, 3)
    assert alone[:, -4].max() > 5  # a goal, and so a restart
    play(used, 30)
    used.reset(np.uint64([5, 6, 7]))
    monkeypatch.setattr(sized, "MANY_WORLDS", 3)
    np.testing.assert_array_equal(play(used), alone)


def test_the_example_carries_on_exactly_from_its_state(football):
    original, copy = football(1, 2), football(3, 4)
    play(original, 10)
    for name, array in original.state().items():
        copy.state()[name][...] = array
    np.testing.assert_array_equal(copy.lidar, original.lidar)
    np.testing.assert_array_equal(play(copy), play(original))
