"""Targets, losses and exploration, against hand arithmetic."""

import pytest
import torch
from gymnasium.spaces import Discrete
from toys import CPU, toy_training

from marl.algorithms.context import context
from marl.algorithms.registry import ALGORITHMS
from marl.algorithms.value_based.qmix import MonotonicMixer
from marl.core.batch import Moment, Transitions
from marl.core.errors import UserError
from marl.core.spaces import Group
from marl.networks.saving import restore_policy

GROUP = Group(("a", "b"), 2, Discrete(3), masks_actions=True)
VALUES = [[1.0, 9.0, 2.0], [5.0, 9.0, 3.0]]  # [agent, action]; the middle action is never valid
TARGET_VALUES = [[40.0, 90.0, 20.0], [10.0, 90.0, 30.0]]
VALID = torch.tensor([True, False, True]).expand(2, 1, 3)


def constant(name, **settings):
    """An algorithm whose networks give the values above, whatever they see."""
    given = {"gamma": 0.99, "shared": False, "agent_id": False, "lr_half_life": None}
    given |= {"epsilon_steps": 1000, "reward_scale": 1, "normalize": False}
    settings = ALGORITHMS.settings(name)(name=name, **given | settings)
    algorithm = ALGORITHMS.implementation(name)(settings, GROUP, 0, 1, CPU)
    for network, values in ((algorithm.policy, VALUES), (algorithm.target_policy, TARGET_VALUES)):
        network.layers[-1].weight.data.zero_()
        network.layers[-1].bias.data[:, 0] = torch.tensor(values)
    return algorithm


def step(active=(1, 1), continues=(1, 1), next_valid=VALID):
    """Both agents take action 0, and earn 2 and 4. The discount is a half."""
    active, continues = (torch.tensor(x).float()[:, None] for x in (active, continues))
    now = Moment(torch.zeros(2, 1, 2), torch.zeros(2, 1, 0), VALID, active)
    after = now._replace(active=active * continues, valid_actions=next_valid)
    action, reward = torch.eye(3)[0] * active[..., None], torch.tensor([[2.0], [4.0]]) * active
    return Transitions(now, action, reward, continues / 2, after, active)


@pytest.mark.parametrize(
    ("name", "settings", "batch", "values", "targets"),
    [
        ("iql", {}, step(), [1, 5], [2 + 20 / 2, 4 + 10 / 2]),
        ("iql", {"double_q": False}, step(), [1, 5], [2 + 40 / 2, 4 + 30 / 2]),
        ("iql", {}, step(continues=(0, 1)), [1, 5], [2, 4 + 10 / 2]),
        ("vdn", {}, step(), [6, 6], [3 + (20 + 10) / 2] * 2),
        ("vdn", {}, step(continues=(0, 1)), [6, 6], [3 + 10 / 2] * 2),
        ("vdn", {}, step(active=(0, 1)), [5, 5], [2 + 10 / 2] * 2),
        ("vdn", {}, step(active=(0, 1), continues=(1, 0)), [5, 5], [2, 2]),
        ("vdn", {}, step(next_valid=VALID & False), [6, 6], [3 + (40 + 10) / 2] * 2),
    ],
    ids=["double", "single", "ends", "team", "one-ends", "one-left", "last-ends", "none-valid"],
)
def test_targets(name, settings, batch, values, targets):
    outcome = constant(name, **settings).update(batch, [], [])
    assert outcome.values.flatten().tolist() == values
    assert outcome.target.flatten().tolist() == targets
    errors = (torch.tensor(values) - torch.tensor(targets)).float()
    assert outcome.losses["value"] == errors.square().mean()


@pytest.mark.parametrize(("name", "errors"), [("iql", [-11, -4]), ("vdn", [-12, -12])])
def test_each_agent_gets_the_gradient_of_its_loss_times_the_rows_weight(name, errors):
    algorithm, batch = constant(name), step()
    algorithm.update(batch._replace(weight=batch.weight / 4), [], [])
    of_biases = algorithm.actor_optimizer.mean[:, -3:] / 0.1  # Adam's mean takes in a tenth
    torch.testing.assert_close(of_biases, torch.tensor([[2 * x / 4, 0, 0] for x in errors]))


def test_a_pooled_state_is_the_mean_observation_of_the_agents_in_play():
    algorithm, batch, states = constant("qmix", critic="pooled"), step(), []
    algorithm.critic.register_forward_pre_hook(lambda _, inputs: states.append(inputs[1].tolist()))
    seen = torch.tensor([[[1.0, 2.0]], [[3.0, 8.0]]])
    for active in ([1.0, 1.0], [0.0, 1.0]):
        now = batch.now._replace(observation=seen, active=torch.tensor(active)[:, None])
        algorithm.values(
            batch._replace(now=now), context("team", algorithm.settings, {"team": now})
        )
    assert states == [[[2, 5]], [[3, 8]]]


def test_qmix_is_the_papers_formula_and_rises_with_every_agents_value():
    torch.manual_seed(0)
    mixer, state = MonotonicMixer(3, 5, 4, 8), torch.randn(50, 5)
    values = torch.randn(3, 50, requires_grad=True)
    team = mixer(values, state)
    assert (torch.autograd.grad(team.sum(), values)[0] > 0).all()
    for row in range(3):
        w1, b1, w2, b2 = (x(state[None, row : row + 1]).flatten() for x in mixer.children())
        hidden = torch.nn.functional.elu(values[:, row] @ w1.abs().view(3, 4) + b1)
        torch.testing.assert_close(team[row], hidden @ w2.abs() + b2[0])


@pytest.mark.parametrize(("at", "epsilon"), [(0, 1), (50, 0.6), (100, 0.2), (9000, 0.2)])
def test_each_agent_explores_by_itself_among_its_valid_actions(at, epsilon):
    torch.manual_seed(0)
    algorithm = constant("iql", final_epsilon=0.2, epsilon_steps=100)
    output = torch.tensor(VALUES)[:, None].expand(2, 20_000, 3)
    algorithm.follow_schedules(at)
    action = algorithm.explore(output, VALID, at)
    wrong = epsilon / 2
    expected = torch.tensor([[wrong, 0, 1 - wrong], [1 - wrong, 0, wrong]])
    torch.testing.assert_close(action.mean(1), expected, atol=0.015, rtol=0)
    assert (action[0, :, 0] * action[1, :, 2]).mean() == pytest.approx(wrong**2, abs=0.015)


def test_a_saved_policy_samples_at_the_final_epsilon():
    torch.manual_seed(0)
    policy = restore_policy(constant("vdn", final_epsilon=0.2).saved_policy())
    action = policy.head.draw(torch.tensor(VALUES)[:, None].expand(2, 20_000, 3), VALID)
    assert action[0, :, 0].mean() == pytest.approx(0.1, abs=0.01)


def test_target_networks_are_copied_when_the_settings_say():
    overrides = ["env.discrete=true", "algorithm={name: qmix, tau: 1, target_every: 3}"]
    with toy_training(*overrides, "train.steps_per_update=8") as state:
        own, equal = state.learner.algorithms["team"], {}
        while state.learner.updates < 6:
            state.advance()
            pairs = [(own.policy, own.target_policy), (own.critic, own.target_critic)]
            equal[state.learner.updates] = [
                all(map(torch.equal, x.parameters(), y.parameters())) for x, y in pairs
            ]
    assert equal == {updates: [updates % 3 == 0] * 2 for updates in range(7)}


def test_continuous_actions_are_refused():
    refused = pytest.raises(UserError, match=r"qmix needs discrete actions.* have continuous")
    with refused, toy_training("algorithm.name=qmix"):
        pass
