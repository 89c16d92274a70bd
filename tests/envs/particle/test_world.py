"""The engine, and the scenario that mpe2 does not have, against hand arithmetic."""

import math

import numpy as np
import pytest

from marl.core.errors import UserError
from marl.envs.registry import ENVIRONMENTS, make_environment


def arranged(name, places, purpose="train", **options):
    """One world whose agents rest at these places."""
    env = make_environment(ENVIRONMENTS.settings(name)(name=name, **options), 1, purpose)
    env.reset(np.zeros(1, np.uint64))
    env.agents["x"], env.agents["y"] = np.transpose(places)
    return env


def step(env, **actions):
    """Groups that are not named stay idle."""
    for name, group in env.groups.items():
        actions.setdefault(name, np.zeros((group.size, *group.action_space.shape), int))
    env.step({name: np.array([action]) for name, action in actions.items()})


def rewards(env):
    return [reward for view in env.views.values() for reward in view.reward[0]]


def test_coincident_agents_collide_once_and_give_no_nan():
    env = arranged("simple_spread", [(0, 0), (0, 0), (0.9, 0.9)], local_ratio=1)
    step(env)
    assert np.isfinite(env.views["agent"].observation).all()
    assert rewards(env) == [-1, -1, 0]
    assert env.metrics["collisions"][0] == 1


@pytest.mark.parametrize(("gap", "arrived"), [(0.14, 1), (0.16, 0)])
def test_the_listeners_distance_is_to_the_named_landmark(gap, arrived):
    env = arranged("simple_speaker_listener", [(0.5, 0.5), (0, gap)])
    env.landmarks["x"], env.landmarks["y"] = [0.01, 0, 0.7], [gap, 0, 0.7]
    env.agents["goal"][0, 1] = 1
    step(env)
    assert env.metrics["distance"][0] == pytest.approx(gap)
    assert env.metrics["arrived"][0] == arrived


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize("name", ["simple_spread", "simple_reference", "simple_tag_guided"])
@pytest.mark.parametrize("keys", [(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)])
def test_arrow_keys_push_the_way_they_point(name, keys, continuous):
    env = arranged(name, [(0, 0)], continuous_actions=continuous)
    env.agents["x"][0, 1:] = 0.9
    group = next(iter(env.groups))
    step(env, **{group: [env.steer(group, *keys)] * env.groups[group].size})
    velocity = env.views[group].observation[0, 0, :2]
    np.testing.assert_allclose(velocity, 0.1 * env.kinds[group].accel * np.array(keys), atol=1e-6)


def test_an_agent_that_cannot_move_cannot_be_steered():
    with pytest.raises(UserError, match="'speaker' cannot be steered"):
        arranged("simple_speaker_listener", [(0, 0)]).steer("speaker", 1, 0)


@pytest.mark.parametrize(
    ("predators", "prey", "sizes"), [(1, 1, [8, 6]), (2, 1, [10, 8]), (1, 2, [12, 10])]
)
def test_guided_observation_sizes(predators, prey, sizes):
    env = arranged("simple_tag_guided", [(0, 0)], predators=predators, prey=prey)
    assert [group.observation_size for group in env.groups.values()] == sizes


def test_guided_moves_at_once_within_its_action_range_and_speed_cap():
    env = arranged("simple_tag_guided", [(-0.5, 0), (0.5, 0)])
    step(env, predator=[[0, 5.0, 0, 0, 0]], prey=[[0, 0, 0, -1, 1]])
    # The predator's 5 is clipped to 0.8, so v = 0.1·3·0.8. The prey's v = 0.1·4·(−2).
    expected = [0.24, 0, -0.476, 0, 0.976, -0.08, 0, -0.8]
    np.testing.assert_allclose(env.views["predator"].observation[0, 0], expected, atol=1e-6)
    step(env, prey=[[0, 0, 0, -1, 1]])  # 0.75·0.8 + 0.8 would be 1.4
    assert env.agents["vy"][0, 1] == pytest.approx(-1.3)


def test_guided_rewards_catches_and_distance():
    env = arranged(
        "simple_tag_guided", [(0, 0), (0.6, 0), (0, 0), (0.6, 0.95)], predators=2, prey=2
    )
    step(env)
    pack = 100 - 0.1 * (0 + 0.6)
    far = 0.1 * (math.hypot(0.6, 0.95) + 0.95) - 0.5
    assert rewards(env) == pytest.approx([pack, pack, 0.06 - 100, far], abs=1e-5)
    assert not env.done[0]
    step(env)
    assert (env.metrics["collisions"][0], env.metrics["caught"][0]) == (2, 1)


def test_a_guided_catch_is_worth_500_one_against_one():
    env = arranged("simple_tag_guided", [(0, 0), (0, 0)])
    step(env)
    assert rewards(env) == [500, -500]


@pytest.mark.parametrize(("purpose", "penalty"), [("train", 500), ("evaluate", 0)])
def test_leaving_ends_a_guided_episode_and_costs_the_leaver_in_training(purpose, penalty):
    env = arranged("simple_tag_guided", [(0, -1.1), (0, 0)], purpose)
    step(env)
    assert rewards(env) == pytest.approx([-0.11 - penalty, 0.11], abs=1e-4)
    assert env.done[0]
    assert env.metrics["left_arena"][0] == 1
    assert all(view.terminated.all() for view in env.views.values())
