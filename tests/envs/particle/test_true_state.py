"""What `algorithm.privileged` shows a critic in the particle worlds."""

import numpy as np
import pytest

from marl.config.load import load_experiment
from marl.envs.particle.scenarios.simple import Simple
from marl.envs.registry import ENVIRONMENTS, make_environment
from marl.training.choice import open_trainer


def test_it_holds_every_bodys_motion_then_the_goals_and_the_messages():
    name = "simple_speaker_listener"
    env = make_environment(
        ENVIRONMENTS.settings(name)(name=name, continuous_actions=False), 2, "train"
    )
    env.privileged_is_read = True
    env.reset(np.uint64([1, 2]))
    env.step({"speaker": np.array([[2], [2]]), "listener": np.array([[1], [1]])})
    for world in range(2):
        bodies = [*env.agents[world], *env.landmarks[world]]
        motions = [body[field] for body in bodies for field in ("x", "y", "vx", "vy")]
        goal = np.eye(3)[env.agents["goal"][world, 1]]
        expected = np.float32([*motions, *goal, 0, 0, 1, 0, 0, 0])
        for view in env.views.values():
            np.testing.assert_array_equal(view.privileged[world, 0], expected)
    assert env.agents["vx"][:, 1].all()


def test_it_reaches_replay_and_the_critic_but_not_the_actor():
    overrides = [
        "algorithm={privileged: true, critic: local, shared: false}",
        "replay.capacity=1000",
    ]
    experiment = load_experiment("spread", [*overrides, "env.worlds=2"])
    with open_trainer(experiment, None) as state:
        state.advance()
    ((name, algorithm),), replay = state.learner.algorithms.items(), state.learner.replay
    now = replay.batch(*replay.draw(4, 0))[name].now
    # An agent observes its velocity and then its position, and the first agent leads the state.
    np.testing.assert_array_equal(now.privileged[0, :, :2], now.observation[0, :, 2:4])
    assert algorithm.policy.layers[0].weight.shape[1] == 18
    assert algorithm.critic.layers[0].weight.shape[1] == 18 + 5 + 6 * 4


@pytest.mark.parametrize(("reveals", "size"), [(False, 0), (True, 8)])
def test_a_users_scenario_offers_it_only_if_it_asks_to(reveals, size):
    class Own(Simple):
        reveals_state = reveals

    (group,) = Own(Own.Settings(name="mine:Own"), 1, "train").groups.values()
    assert group.privileged_size == size
