import numpy as np
import pytest
from scipy.integrate import solve_ivp

from marl.core.errors import UserError
from marl.envs.particle import scripted
from marl.envs.particle.settings import TagSettings
from marl.envs.registry import make_environment


def tag(worlds=1, **options):
    env = make_environment(TagSettings(name="simple_tag", **options), worlds, "evaluate")
    env.reset(np.arange(worlds, dtype=np.uint64))
    return env


def push_of(env, policy, group):
    bodies = env.members[group]
    env.controls[group].drive(env.scripted_actions(policy, group), bodies, 1.0)
    return np.stack([bodies["fx"], bodies["fy"]], -1)


def test_rusher_is_pulled_by_inverse_squares():
    push = scripted.rusher(np.zeros((1, 1, 2)), np.array([[[2.0, 0], [0, -4]]]))
    np.testing.assert_allclose(push[0, 0], [1 / 4, -1 / 16], atol=1e-4)


def test_rusher_pushes_no_harder_than_one():
    push = scripted.rusher(np.zeros((1, 1, 2)), np.array([[[0.03, 0.04]]]))
    np.testing.assert_allclose(push[0, 0], [0.6, 0.8])


def test_runner_weighs_predators_against_edges():
    push = scripted.runner(np.array([[[0.1, 0]]]), np.array([[[0.1, 2.0]]]))
    np.testing.assert_allclose(push[0, 0], [1 / 1.1**2 - 1 / 0.9**2, -1 / 4], atol=1e-4)


@pytest.mark.parametrize("x", [1.0, 1.3, -1.0, -5.0])
def test_a_runner_on_or_past_the_edge_comes_back(x):
    push = scripted.runner(np.array([[[x, 0]]]), np.array([[[0.8 * x, 0]]]))
    np.testing.assert_allclose(push[0, 0], [-np.sign(x), 0])


def test_groups_are_driven_by_role():
    env = tag(predators=1)
    env.agents["x"], env.agents["y"] = 0, [-0.2, 0]
    np.testing.assert_allclose(push_of(env, "rusher", "adversary")[0, 0], [0, 1])
    np.testing.assert_allclose(push_of(env, "runner", "agent")[0, 0], [0, 1])
    with pytest.raises(UserError, match="'runner' cannot drive the group 'adversary'"):
        env.scripted_actions("runner", "adversary")


def test_runner_noise_has_the_variance_asked_for():
    env = tag(2000, predators=1, runner_variance=0.01)
    env.agents["x"], env.agents["y"] = 0, [-100, 0]
    assert push_of(env, "runner", "agent").var(axis=0) == pytest.approx(0.01, rel=0.1)


def test_pendulum_follows_the_textbook_equations():
    def slope(_, state):
        a, da, b, db = state
        d, g = a - b, 3
        below = 3 - np.cos(2 * d)
        dda = (
            -3 * g * np.sin(a) - g * np.sin(a - 2 * b) - 2 * np.sin(d) * (db**2 + da**2 * np.cos(d))
        )
        ddb = 2 * np.sin(d) * (2 * da**2 + 2 * g * np.cos(a) + db**2 * np.cos(d))
        return da, dda / below, db, ddb / below

    times = 0.05 * np.arange(41)
    start = np.radians([120, 120, 100, -50])
    _, da, _, db = solve_ivp(slope, (0, 2), start, t_eval=times, rtol=1e-9, atol=1e-9).y
    expected = 100 * np.diff([np.sin(da) + np.sin(db), -np.cos(da) - np.cos(db)]).T
    np.testing.assert_allclose(scripted.pendulum(np.arange(40), 1)[:, 0], expected, atol=0.01)
    np.testing.assert_allclose(scripted.pendulum(np.array([1999]), 1)[0, 0], expected[0], atol=0.01)


def test_pendulum_plays_on_across_episodes():
    env = tag(episode_steps=2)
    for _ in range(5):
        env.step({group: env.scripted_actions("pendulum", group) for group in env.groups})
        env.restart(env.done)
    expected = scripted.pendulum(np.array([5]), 1).clip(-1, 1)
    np.testing.assert_allclose(push_of(env, "pendulum", "agent"), expected, atol=1e-6)
