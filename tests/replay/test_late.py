"""An agent learns from what it, or its team, is paid after it has left."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

import marl
from marl.core.spaces import Group, View
from marl.replay.buffer import BatchLayout, Replay
from marl.replay.settings import ReplaySettings

GAMMA = 0.9


def test_a_rollout_that_ends_first_gets_the_mean_of_what_is_still_to_come():
    """Agent b leaves at step 1 of 6, and is paid 10 at step 5. Rollouts have four steps."""
    group, rollout = Group(("a", "b"), 1, Box(-1, 1, (1,))), 4
    settings = ReplaySettings(capacity=rollout, prioritized=False, finite_horizon=False)
    layouts, view = {"g": BatchLayout(group, GAMMA)}, View(group, 1)
    replay, credited = Replay(settings, layouts, 1, torch.device("cpu"), rollout=rollout), []
    for step in range(240):
        time = step % 6
        view.active[0, 1] = time <= 1
        replay.record_action({"g": view}, {"g": np.zeros((1, 2, 1))}, {})
        view.terminated[0, 1], view.reward[0, 1] = time >= 1, 10 * (time == 5)
        replay.record_outcome({"g": view}, {"g": view.reward}, np.array([time == 5]))
        if step % rollout == rollout - 1:
            rows = [row for row in range(step - 3, step + 1) if row % 6 == 1]
            credited += replay.ring.column("g/reward", torch.tensor(rows, dtype=int))[1].tolist()
    assert credited[0] == 0  # nothing was known yet
    np.testing.assert_allclose(credited[-10:], 10 * GAMMA**4, rtol=0.15)


@pytest.mark.parametrize(
    ("name", "delay"), [("mappo", 2), ("mappo", 12), ("masac", 5), ("iql", 5), ("a3c", 5)]
)
def test_an_agent_leaves_for_a_reward_that_comes_later(name, delay, tmp_path):
    (path := tmp_path / "c.yaml").write_text(
        f"env: {{name: 'small_games:Sacrifice', delay: {delay}}}"
    )
    size = {
        "mappo": ["algorithm.rollout=8", "env.worlds=32", "train.steps=12000"],
        "a3c": ["algorithm.rollout=2", "algorithm.workers=1", "train.steps=3000"],
    }.get(name, ["env.worlds=16", "train={steps: 4000, warmup: 400, steps_per_update: 8}"])
    overrides = [f"algorithm.name={name}", "algorithm.gamma=0.95", "eval.episodes=2", *size]
    run = marl.train(path, overrides, out=tmp_path / "run").path
    assert marl.evaluate(run, checkpoint="last", trust=True)["metrics"]["return"]["mean"] == 10 / 2
