"""The coordination tasks against values worked out by hand."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from marl.core.plane import points
from marl.envs.registry import ENVIRONMENTS, make_environment

FAR = [(0.9, 0.9), (-0.9, 0.9), (0.9, -0.9)]


def task(name, agents=None, landmarks=None, worlds=1, **options):
    name = f"coord_{name}"
    env = make_environment(ENVIRONMENTS.settings(name)(name=name, **options), worlds, "train")
    env.reset(np.arange(worlds, dtype=np.uint64))
    for bodies, places in ((env.agents, agents), (env.landmarks, landmarks)):
        if places is not None:
            bodies["x"], bodies["y"] = np.transpose(places)
    return env


def step(env, *actions):
    """One action for each agent, or none to idle. Returns the group's view."""
    ((name, group),) = env.groups.items()
    actions = np.array([actions or [(0, 0)] * group.size], int if group.discrete else np.float32)
    env.step({name: actions})
    return env.views[name]


def test_velocity_is_damped_pushed_and_capped_before_it_moves_a_body():
    env = task("spread", [(0, 0), (0.5, 0), (0, 0.98)], FAR)
    env.agents["vx"], env.agents["vy"] = [0.5, 0, 0], [0, -1, 0.5]
    seen = step(env, (1, -0.5), (-1, -1), (0, 0)).observation[0, :, :4]
    assert seen[0] == approx([0.55, -0.05, 0.055, -0.005])
    vx, vy = np.array([-0.1, -1]) / math.hypot(0.1, 1)
    assert seen[1] == approx([vx, vy, 0.5 + vx / 10, vy / 10])
    assert seen[2] == approx([0, 0.45, 0, 1])  # the wall stops it and leaves its velocity


@pytest.mark.parametrize(
    ("options", "actions", "pushes"),
    [
        ({"continuous_actions": False}, (0, 1, 2), [[0, 0], [1, 0], [-1, 0]]),
        ({"continuous_actions": False}, (3, 4, 0), [[0, 1], [0, -1], [0, 0]]),
        (
            {"continuous_actions": False, "use_max_speed": True},
            (0, 1, 3),
            [[1, 0], [-1, 0], [0, -1]],
        ),
        ({"use_max_speed": True}, ((0.03, 0.04), (0, 0), (-1, 0)), [[0.6, 0.8], [0, 0], [-1, 0]]),
    ],
)
def test_actions_push_the_right_way(options, actions, pushes):
    seen = step(task("spread", FAR, FAR, **options), *actions).observation[0]
    assert 10 * seen[:, :2] == approx(np.array(pushes), abs=1e-5)


def test_a_force_that_is_too_strong_keeps_its_direction():
    assert task("spread").action_for("agent", (3, -1.5))[0].tolist() == [[1, -0.5]] * 3


@pytest.mark.parametrize(("gap", "force"), [(0.06, 100 * 0.04), (0.0005, 100 * 0.099 / 2), (0, 0)])
def test_contact_repels_with_the_distance_floored(gap, force):
    seen = step(task("spread", [(0, 0), (gap, 0), (0.5, 0.5)], FAR)).observation[0]
    assert seen[:, 0] == approx([-force / 10, force / 10, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "reward"),
    [
        ({}, 2),
        ({"use_dense_rewards": True}, 2 - 0.1 * (0.09 + 0 + 0.12)),
        ({"small_agents": False}, 3),
    ],
)
def test_spread_pays_all_for_each_covered_landmark(options, reward):
    env = task(
        "spread", [(0, 0), (0.5, 0), (0, -0.5)], [(0.09, 0), (0.5, 0), (0, -0.62)], **options
    )
    view = step(env)
    assert view.reward[0] == approx([reward] * 3)
    assert view.observation[0, 1, 4:] == approx([-0.41, 0, 0, 0, -0.5, -0.62, -0.5, 0, -0.5, -0.5])


def test_spread_charges_all_for_each_touching_pair():
    assert step(task("spread", [(0, 0), (0, 0), (0, 0)], FAR)).reward.tolist() == [[-3] * 3]


def test_shuffled_landmarks_have_an_order_for_each_agent_that_holds_through_the_episode():
    env = task("spread", worlds=100, shuffle_landmarks=True)

    def orders():
        seen = env.views["agent"].observation
        places = seen[..., None, 2:4] + seen[..., 4:10].reshape(100, 3, 3, 2)
        offsets = places[..., None, :] - points(env.landmarks)[:, None, None]
        return np.linalg.norm(offsets, axis=-1).argmin(-1)

    first = orders()
    env.step({"agent": np.ones((100, 3, 2), np.float32)})
    assert (orders() == first).all()
    assert (np.sort(first) == [0, 1, 2]).all()
    assert len(np.unique(first[:, 0], axis=0)) == 6
    assert (first[:, 0] != first[:, 1]).any()


@pytest.mark.parametrize(
    ("name", "gap", "force"),
    [("bounce", 0.49, 0), ("bounce", 0.6, 1.2), ("compromise", 0.29, 0), ("compromise", 0.4, 4)],
)
def test_a_taut_spring_pulls_by_the_whole_separation(name, gap, force):
    seen = step(task(name, [(0, 0), (gap, 0)], FAR[:2])).observation[0]
    assert seen[:, 0] == approx([force / 10, -force / 10])


@pytest.mark.parametrize(("name", "length", "top"), [("bounce", 0.5, 0.5), ("compromise", 0.3, 1)])
def test_a_pair_starts_with_its_spring_slack(name, length, top):
    places = points(task(name, worlds=500).agents)
    assert length - 0.02 < np.linalg.norm(places[:, 0] - places[:, 1], axis=1).max() <= length
    assert top - 0.05 < places[..., 1].max() <= top


def test_the_ball_falls_after_half_the_episode_and_a_miss_pays_nothing():
    env = task("bounce", [(0.5, 0.5), (0.8, 0.5)])
    assert env.landmarks["y"].tolist() == [[0.85, 0.85]]
    env.landmarks["x"] = -0.5
    for time in range(1, 101):
        view = step(env, (0, 1), (0, 1))
        ball = 0.85 - 0.05 * max(0, time - 50)
        expected = [0.5, 0.5, -1, ball - 0.5, -1, 0.35, 0.3, 0, (time - 1) / 100]
        assert view.observation[0, 0, 2:] == approx(expected, abs=1e-6)
        assert (view.reward.any(), view.terminated.any(), env.done[0]) == (
            False,
            False,
            time == 100,
        )


@pytest.mark.parametrize(
    ("tilt", "target_x", "reward"),
    [
        (0, 0.5, 0.3),  # straight up, through the top
        (0, 0.19, 10.3),
        (-15, 0.85 * math.tan(math.radians(30)), 10.3),  # 30° to the right of up
        (-15, -0.5, 0.3),
        (-30, 0.5, 0.2),  # 60° to the right, so through a side
        (80, 0.3, 0.1),  # onwards and down, away from the target on its line
    ],
)
def test_a_bounce_is_paid_by_where_the_ball_would_go_and_ends_the_episode(tilt, target_x, reward):
    end = 0.2 * np.array([math.cos(math.radians(tilt)), math.sin(math.radians(tilt))])
    env = task("bounce", [-end, end], [(0, 0), (target_x, 0.85)])
    env.landmarks["vy"][0, 0] = -0.5
    view = step(env)
    assert view.reward[0] == approx([reward] * 2)
    assert view.terminated.all()
    assert env.metrics["on_target"] == (reward > 10)


@pytest.mark.parametrize(("height", "hit"), [(0.031, True), (0.032, False)])
def test_a_hit_is_within_an_ellipse_round_the_spring(height, hit):
    """Its half-height is √(0.2025² − 0.2²) = 0.0317."""
    env = task("bounce", [(-0.2, 0), (0.2, 0)], [(0, height), (0.9, 0.85)])
    env.landmarks["vy"][0, 0] = -0.5
    assert step(env).terminated.all() == hit


@pytest.mark.parametrize(("dense", "rewards"), [(False, [10, 0]), (True, [10 - 0.009, -0.02])])
def test_compromise_pays_each_for_its_own_landmark_which_then_moves(dense, rewards):
    env = task("compromise", [(0, 0), (0.2, 0)], [(0.09, 0), (0, 0)], use_dense_rewards=dense)
    view = step(env)
    assert view.reward[0] == approx(rewards)
    assert view.observation[0, :, 4:] == approx(
        np.array([[0.09, 0, 0, 0, 0.2, 0], [-0.2, 0, -0.11, 0, -0.2, 0]])
    )
    seen = step(env).observation[0, 0]
    assert seen[4:6] != approx([0.09, 0], abs=0.01)
    assert seen[6:8].tolist() == [0, 0]


def test_the_prey_flees_half_again_as_hard_and_fast_as_a_predator():
    env = task("chase", [(-0.5, 0), (-0.3, 0)], [(0, 0)])
    assert step(env).observation[0, 0, 4:] == approx([0.2, 0, 0.515, 0, 0.15, 0], abs=1e-6)
    env.landmarks["vx"] = 3
    assert step(env).observation[0, 0, 8] == approx(1.5)


@pytest.mark.parametrize(
    ("options", "rewards"),
    [
        ({}, [10, 10]),
        ({"individual_reward": True}, [10, 0]),
        ({"use_dense_rewards": True}, [9.95, 9.95]),
        ({"use_dense_rewards": True, "individual_reward": True}, [10, -0.05]),
    ],
)
def test_chase_pays_for_each_touch(options, rewards):
    env = task("chase", [(1, 1), (0.5, 1)], [(1, 1)], **options)
    env.agents["vx"][0, 0] = env.agents["vy"][0, 0] = 1  # both stay pressed into the corner
    env.landmarks["vx"] = env.landmarks["vy"] = 1
    assert step(env).reward[0] == approx(rewards)


def test_a_chase_starts_with_the_predators_inside_and_clear_of_the_prey():
    env = task("chase", worlds=2000)
    assert 0.79 < abs(points(env.agents)).max() <= 0.8
    assert 0.135 <= env.gaps().min() < 0.14


def test_a_drawing_colours_agents_by_their_mask():
    env = task("spread", [(0, 0), (0.5, 0), (0, -0.5)], FAR, color_objects=True)
    scenes = env.scene()  # the one world stands for one time
    red, _, blue = env.draw(scenes, 0)[300, 300]
    assert red > blue
    red, _, blue = env.draw({**scenes, "mask/agent": np.eye(4)[None, :3]}, 0)[300, 300]
    assert blue > red
