"""A3C's returns, losses and choices, against hand arithmetic."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from toys import CPU

from marl.algorithms.a3c.algorithm import A3c
from marl.algorithms.a3c.settings import A3cSettings
from marl.algorithms.a3c.trajectory import Decision, Trajectory
from marl.core.spaces import Group

SEEN, VALID = np.zeros(2, np.float32), np.array([True, False, True])
LOGITS = np.log([0.2, 0.5, 0.3])


def constant(value=0.0, **settings):
    """An algorithm that gives `LOGITS` and one value, whatever it sees."""
    group = Group(("a", "b"), 2, Discrete(3), masks_actions=True)
    algorithm = A3c(
        A3cSettings(name="a3c", gamma=0.5, lr_half_life=None, **settings), group, 0, 1, CPU
    )
    for network, output in ((algorithm.policy, LOGITS), (algorithm.critic, value)):
        *_, weight, bias = network.parameters()
        weight.data.zero_()
        bias.data[:] = torch.tensor(output)
    return algorithm


def test_rewards_go_to_the_decision_before_them_and_are_discounted_by_decision():
    trajectory = Trajectory()
    trajectory.earn(100)  # before any decision
    for rewards in ([1, 2], [4], [8, 8]):
        trajectory.decisions.append(Decision(SEEN, VALID, 0))
        for reward in rewards:
            trajectory.earn(reward)
    assert trajectory.returns(0.5, latest_value=20) == [3 + 14 / 2, 4 + 20 / 2]
    assert [x.reward for x in trajectory.take_complete()] == [3, 4]
    trajectory.terminated = True
    assert trajectory.returns(0.5, latest_value=20) == [16]


def test_losses():
    decisions = [
        Decision(SEEN, VALID, 0, reward=2),
        Decision(SEEN, VALID, 2, value_weight=0, overridden=True, reward=6),
        Decision(SEEN, VALID, 0, reward=99),  # unfinished, so it only lends its value
    ]
    losses = constant(value=2.0).update([Trajectory(decisions), Trajectory()], step=0)
    # The returns are 5.5 and 7. The valid actions' shares are 0.4 and 0.6, and sigmoid(log x) is
    # x / (1 + x).
    assert losses == pytest.approx(
        {
            "value": 3.5**2 / 2,
            "policy": -(3.5 * math.log(0.4) + 5 * 0.6 * math.log(0.6)) / 2,
            "entropy": 0.4 * math.log(0.4) + 0.6 * math.log(0.6),
            "validity": -math.log(0.2 / 1.2 * (1 - 0.5 / 1.5) * 0.3 / 1.3),
        },
        rel=1e-5,
    )


def test_a_forced_action_moves_the_policy_only_through_the_validity_loss():
    for validity, signs in ((0, [0, 0, 0]), (1, [-1, -1, 1])):
        algorithm = constant(validity=validity)
        forced = Decision(SEEN, np.array([False, False, True]), 2, reward=-5)
        algorithm.update([Trajectory([forced], terminated=True)], step=0)
        bias = [*algorithm.policy.parameters()][-1].detach().flatten()
        assert (bias - torch.tensor(LOGITS).float()).sign().tolist() == signs


def test_imitation_is_a_cross_entropy_that_leaves_the_critic_alone():
    algorithm = constant()
    critic = algorithm.critic_optimizer.flat.clone()
    shown = Trajectory([Decision(SEEN, VALID, 0), Decision(SEEN, VALID, 2)], terminated=True)
    loss = algorithm.imitate([shown], step=0)["imitation"]
    assert loss == pytest.approx(-math.log(0.2 * 0.3) / 2, rel=1e-5)
    assert torch.equal(algorithm.critic_optimizer.flat, critic)


@pytest.mark.parametrize(
    ("sample", "pruning", "shares"),
    [
        (True, 1, [0.4, 0, 0.6]),
        (True, 0.5, [0.3, 0.25, 0.45]),
        (False, 1, [0.5, 0, 0.5]),
        (False, 0, [0.2, 0.5, 0.3]),
    ],
)
def test_pruning_replaces_an_invalid_choice(sample, pruning, shares):
    algorithm, generator = constant(sample=sample), np.random.default_rng(0)
    algorithm.pruning.fill_(pruning)
    counts = Counter(algorithm.choose(LOGITS, VALID, generator)[0] for _ in range(4000))
    assert [counts[action] / 4000 for action in range(3)] == pytest.approx(shares, abs=0.025)


def test_pruning_eases_after_good_rounds_and_stops_at_zero():
    algorithm, history = constant(pruning_step=0.4), []
    for valid_rate in (0.9, 0.95, 0.2, 1, 1, 1):
        algorithm.end_round(valid_rate)
        history.append(float(algorithm.pruning))
    assert history == [1, 0.6, 0.6, 0.2, 0, 0]
