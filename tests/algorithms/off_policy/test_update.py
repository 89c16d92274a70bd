"""The pieces of an update, against hand arithmetic."""

import itertools
import math

import pytest
import torch
from toys import ALGORITHMS, RAW, advance, random_batch, toy_training

from marl.algorithms.context import context
from marl.algorithms.off_policy.discrete import discrete_values
from marl.algorithms.off_policy.update import update
from marl.algorithms.settings import AlgorithmSettings
from marl.core.batch import Moment
from marl.core.errors import UserError
from marl.networks.heads import Choice


def sample(state, rows=32):
    advance(state, 160)  # to the end of the warm-up
    return random_batch(state.learner.replay, rows)


def test_each_critic_sees_its_teammates_from_the_next_one_round_then_the_other_groups():
    def moment(observations, active):
        x = torch.tensor(observations).view(-1, 1, 1)
        return Moment(x, 100 + x, None, torch.tensor(active).view(-1, 1))

    moments = {"a": moment([1.0, 2.0, 3.0], [1, 1, 1]), "b": moment([8.0, 9.0], [1, 0])}
    actions = {name: -moment.observation for name, moment in moments.items()}
    settings = AlgorithmSettings(name="any", privileged=True)
    privileged, teammates, others = context("a", settings, moments, actions)
    assert privileged.flatten().tolist() == [101, 102, 103]
    assert teammates[:, 0].tolist() == [[2, -2, 3, -3], [3, -3, 1, -1], [1, -1, 2, -2]]
    assert others.tolist() == [[8, -8, 0, 0]]  # the agent that has left shows nothing
    assert context("a", AlgorithmSettings(name="any", critic="local"), moments, actions) == []


@pytest.mark.parametrize("name", ALGORITHMS)
def test_weights_of_one_and_zero_give_the_first_rows_gradient_alone(name):
    def first_moments(change):
        with toy_training(f"algorithm.name={name}", "algorithm.actor_every=1") as state:
            part = sample(state)["team"]
            part = change(part._replace(weight=torch.eye(32)[:1]))
            update(state.learner.algorithms, {"team": part}, ["team"])
            algorithm = state.learner.algorithms["team"]
            return torch.cat(
                [algorithm.critic_optimizer.mean[0], algorithm.actor_optimizer.mean[0]]
            )

    def spoil(rows):
        def change(part):
            shift = torch.zeros(1, 32).index_fill(1, rows, 5)
            now = part.now._replace(observation=part.now.observation + shift[..., None])
            return part._replace(now=now, reward=part.reward + shift)

        return change

    plain = first_moments(lambda part: part)
    assert torch.equal(first_moments(spoil(torch.arange(1, 32))), plain)
    assert not torch.equal(first_moments(spoil(torch.arange(1))), plain)


@pytest.mark.parametrize("name", ["maddpg", "matd3", "masac", "mahrsac"])
def test_with_local_critics_one_agents_data_never_reaches_another(name):
    def weights(shift):
        overrides = ["env.agents=2", "algorithm.critic=local", "algorithm.gradient_clip=0.01"]
        with toy_training(f"algorithm.name={name}", *overrides) as state:
            part = sample(state)["team"]
            part = part._replace(reward=part.reward + torch.tensor([[0], [shift]]))
            for _ in range(4):
                update(state.learner.algorithms, {"team": part}, ["team"])
            return state.learner.algorithms["team"].actor_optimizer.flat

    calm, shaken = weights(0.0), weights(-50.0)
    assert torch.equal(calm[0], shaken[0])
    assert not torch.equal(calm[1], shaken[1])


@pytest.mark.parametrize("name", ["maddpg", "masac"])
def test_factored_critics_are_fitted_by_the_mean_over_the_agents_that_are_there(name):
    def outcome(factored):
        overrides = [f"algorithm.name={name}", "env.agents=3", f"algorithm.factored={factored}"]
        with toy_training(
            *overrides,
            "algorithm={critic: local, pessimism: 0}"
            if name == "masac"
            else "algorithm.critic=local",
        ) as state:
            part = sample(state, 2)["team"]
            part = part._replace(discount=0 * part.discount)
            active = torch.tensor([[1.0, 1], [1, 0], [1, 1]])  # the second has left by row 1
            part = part._replace(now=part.now._replace(active=active), weight=active)
            return update(state.learner.algorithms, {"team": part}, [])["team"]

    alone, team = outcome(False), outcome(True)
    errors = alone.values - alone.target
    first, second = errors[..., 0].sum(1) / 3, (errors[:, 0, 1] + errors[:, 2, 1]) / 2
    expected = ((3 * first**2 + 2 * second**2) / 6).mean()
    assert team.losses["critic"].item() == pytest.approx(expected.item(), 1e-5)
    assert alone.losses["critic"] > expected


def test_factored_twins_are_compared_by_the_teams_mean():
    """Each twin gives the team 1, by opposite parts. Agent by agent, the lesser would be −1."""
    learner = "algorithm={factored: true, critic: local, pessimism: 1, temperature: 1e-9}"
    with toy_training("env.agents=2", learner, RAW) as state:
        part, both = sample(state, 1)["team"], torch.ones(2, 1)
        part = part._replace(reward=both, discount=both / 2, next=part.next._replace(active=both))
        last_layer = state.learner.algorithms["team"].target_critic.layers[-1]
        last_layer.weight.zero_()
        last_layer.bias.copy_(torch.tensor([3.0, -1.0, -1.0, 3.0]).view(4, 1, 1))
        outcome = update(state.learner.algorithms, {"team": part}, [])["team"]
    assert outcome.target.flatten().tolist() == pytest.approx([1.5, 1.5])


@pytest.mark.parametrize("critic", ["mixed", "central", "pooled", "local"])
def test_a_discrete_actor_gets_the_gradient_of_its_expected_value(critic):
    """Against a sum over each agent's own actions, with its teammate's held as sampled.

    An action that beats the sampled one is also pulled up, as if it had 0.05 more probability.
    """
    with toy_training("env={agents: 2, discrete: true}", f"algorithm.critic={critic}") as state:
        algorithm, now = state.learner.algorithms["team"], sample(state, 5)["team"].now
    now = now._replace(valid_actions=torch.ones(2, 5, 3, dtype=torch.bool))
    choice, features = algorithm.choose(now), algorithm.critic.features(now)
    taken = choice.action.detach()
    seen = context("team", algorithm.settings, {"team": now}, {"team": taken})
    values = discrete_values(algorithm, features, choice, now.valid_actions, seen)
    torch.testing.assert_close(values, algorithm.critic(features, taken, *seen))

    expected = 0
    for agent, action in itertools.product(range(2), range(3)):
        changed = taken.clone()
        changed[agent] = torch.eye(3)[action]
        value = algorithm.critic(features, changed, *seen)[:, agent].detach()
        share = choice.output[agent].softmax(-1)[:, action]
        gain = (value - values[:, agent].detach()).clamp(min=0)
        expected += (share * value + 0.05 * share.log() * gain).sum()
    gradients = (torch.autograd.grad(x, choice.output) for x in (values.sum(), expected))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-3)


def test_matd3_smooths_each_target_row_on_its_own_within_the_clip_and_the_bounds():
    overrides = ["algorithm.name=matd3", "algorithm.target_noise=1"]
    with toy_training(*overrides) as state:
        algorithm, moment = state.learner.algorithms["team"], sample(state, 200)["team"].next
        moment = moment._replace(observation=torch.zeros(1, 200, 2))
        last_layer = algorithm.target_policy.layers[-1]
        last_layer.weight.zero_()
        last_layer.bias.fill_(math.atanh(0.8))
        actions = algorithm.choose_next(moment).action
    assert (actions.min().item(), actions.max().item()) == pytest.approx((0.3, 1))
    assert len(actions.unique()) > 30


@pytest.mark.parametrize(
    ("overrides", "next_value", "actor_loss"),
    [
        (["algorithm={name: matd3, pessimism: 1}"], 2, 0.001 * 9 - 4),
        (
            ["algorithm={name: matd3, cloning: 0.4, pessimism: 0.3}"],
            2.7,
            (0.009 - 4) / 4 + 0.4 * 0.25,
        ),
        (["algorithm={temperature: 0.1, pessimism: 1, action_penalty: 0}"], 2.7, -0.1 * 7 - 2),
        (["algorithm={temperature: 0.1, pessimism: 0.5}"], 2.5 + 0.7, -0.7 + 0.009 - 2.5),
    ],
)
def test_losses_by_hand(overrides, next_value, actor_loss):
    with toy_training(*overrides) as state:
        algorithm = state.learner.algorithms["team"]
        part = sample(state, 1)["team"]._replace(action=torch.zeros(1, 1, 1))
    values = torch.tensor([4.0, 2.0]).view(2, 1, 1)
    choice = Choice(torch.full((1, 1, 1), 0.5), torch.full((1, 1, 1), 3.0), torch.tensor([[-7.0]]))
    assert algorithm.next_value(values, choice).item() == pytest.approx(next_value)
    assert algorithm.actor_loss(values, choice, part).item() == pytest.approx(actor_loss)


def test_the_actor_and_targets_move_only_on_every_second_update_of_matd3():
    with toy_training("algorithm.name=matd3", "algorithm.tau=0.25") as state:
        advance(state, 160)
        algorithm = state.learner.algorithms["team"]
        learned, target = (
            algorithm.policy.layers[0].weight,
            algorithm.target_policy.layers[0].weight,
        )
        first = learned.detach().clone()
        state.learner.update(0)
        assert torch.equal(learned, first)
        state.learner.update(0)
    assert not torch.equal(learned, first)
    torch.testing.assert_close(target, 0.75 * first + 0.25 * learned.detach())


@pytest.mark.parametrize(("setting", "rises"), [("target_entropy=0.6", True), ("gamma=0.9", False)])
def test_the_temperature_moves_entropy_towards_its_target(setting, rises):
    with toy_training(f"algorithm.{setting}") as state:
        algorithm, batch = state.learner.algorithms["team"], sample(state)
        algorithm.policy.layers[-1].bias.data[..., 1] = -1.5  # an entropy of about −0.1
        update(state.learner.algorithms, batch, ["team"])
    assert algorithm.target_entropy(batch["team"].now) == (0.6 if rises else -1)
    assert math.log(algorithm.temperature / 0.002) == pytest.approx(2e-3 if rises else -2e-3, 0.01)


@pytest.mark.parametrize(("discrete", "target", "most"), [(False, 0.69, 0.68), (True, 1.1, 1.1)])
def test_an_entropy_out_of_reach_is_refused(discrete, target, most):
    overrides = f"env.discrete={discrete}", f"algorithm.target_entropy={target}"
    with pytest.raises(UserError, match=f"below {most}"), toy_training(*overrides):
        pass


def test_a_mask_lowers_the_target_entropy_to_what_it_leaves():
    with toy_training("env.discrete=true", "algorithm.target_entropy=1") as state:
        target = state.learner.algorithms["team"].target_entropy(sample(state)["team"].now)
    assert target.max() < math.log(2)  # two actions of the three are valid


def test_the_batch_doubles_up_to_its_limit():
    with toy_training("algorithm.batch_doubles_every=100", "algorithm.batch_limit=100") as state:
        sizes = [state.learner.batch_size(step) for step in (0, 99, 100, 200, 10**9)]
    assert sizes == [32, 32, 64, 100, 100]
