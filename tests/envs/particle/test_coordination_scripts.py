import numpy as np
import pytest

import marl
from marl.envs.particle.coordination import scripted

STILL = np.zeros((1, 2, 2))


def test_assign_shares_out_the_landmarks_though_one_is_nearest_to_both():
    agents, landmarks = np.array([[[0, 0], [0.4, 0]]]), np.array([[[0.9, 0], [0.3, 0]]])
    np.testing.assert_allclose(scripted.assign(agents, STILL, landmarks)[0], [[1, 0], [1, 0]])


def test_nearer_sends_both_the_way_of_the_nearer_landmark():
    agents, landmarks = np.array([[[0, 0], [0.1, 0]]]), np.array([[[-0.9, 0], [0.3, 0.4]]])
    np.testing.assert_allclose(scripted.nearer(agents, STILL, landmarks)[0], [[0.5, 1]] * 2)


@pytest.mark.parametrize(
    ("task", "policy", "metric", "least"),
    [
        ("spread", "assign", "covered", 2.9),
        ("bounce", "mirror", "on_target", 0.95),
        ("compromise", "nearer", "reached", 6),
        ("chase", "trap", "collisions", 25),
    ],
)
def test_each_script_does_its_task(task, policy, metric, least):
    scores = marl.evaluate(f"coord-{task}", policies=[policy], episodes=128)["metrics"]
    assert scores[metric]["mean"] > least


@pytest.mark.parametrize("option", ["continuous_actions=false", "agents=7"])
def test_assign_suits_the_tasks_options(option):
    scores = marl.evaluate("coord-spread", [f"env.{option}"], policies=["assign"], episodes=16)
    assert scores["metrics"]["covered"]["mean"] > (6 if option == "agents=7" else 2.5)
