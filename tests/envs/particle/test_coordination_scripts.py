import numpy as np
import pytest

import marl
from marl.envs.registry import ENVIRONMENTS, make_environment


def pushes(name, policy, agents, landmarks, /, **options):
    env = make_environment(ENVIRONMENTS.settings(name)(name=name, **options), 1, "evaluate")
    for bodies, places in ((env.agents, agents), (env.landmarks, landmarks)):
        bodies["x"], bodies["y"] = np.transpose(places)
    return env.scripted_actions(policy, "agent")[0]


def test_assign_shares_out_the_landmarks_though_one_is_nearest_to_both():
    found = pushes("coord_spread", "assign", [[0, 0], [0.4, 0]], [[0.9, 0], [0.3, 0]], agents=2)
    np.testing.assert_allclose(found, [[1, 0], [1, 0]])


def test_nearer_sends_both_the_way_of_the_nearer_landmark():
    found = pushes("coord_compromise", "nearer", [[0, 0], [0.1, 0]], [[-0.9, 0], [0.3, 0.4]])
    np.testing.assert_allclose(found, [[0.5, 1]] * 2)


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
