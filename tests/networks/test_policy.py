import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from marl.core.batch import Moment, Past
from marl.core.errors import UserError
from marl.core.spaces import Entities, Group
from marl.networks.architecture import Architecture
from marl.networks.critic import Critic, Sight
from marl.networks.normalizer import Normalizer
from marl.networks.policy import Policy
from marl.networks.saving import restore_policy, save_policy

NONE = torch.zeros(0)
BOUNDS = Box(np.float32([-1, 2]), np.float32([0, 8]))


def fleet(size, space=BOUNDS):
    agents = tuple(f"agent_{index}" for index in range(size))
    return Group(agents, 2 + 3 * (size - 1), space, (Entities("teammates", size - 1, 3),))


def act(policy, observation):
    return policy(observation, policy.blank_memory(observation.shape[1]), NONE)[0]


def test_unit_actions_map_onto_asymmetric_bounds():
    policy = Policy(fleet(1), Architecture((8,)))
    unit = torch.tensor([[-1.0, -1.0], [0.0, 0.0], [1.0, 1.0]])
    assert policy.to_environment(unit).tolist() == [[-1, 2], [-0.5, 5], [0, 8]]


def test_the_normaliser_pools_entities_and_skips_inactive_agents():
    torch.manual_seed(0)
    normalizer, seen = Normalizer(fleet(3)), 5 + 2 * torch.randn(3, 40, 8)
    active = torch.tensor([True, True, False])[:, None].expand(3, 20)
    for part in seen.chunk(2, 1):
        normalizer.update(part, active)
    own, entities = seen[:2, :, :2].reshape(-1, 2), seen[:2, :, 2:].reshape(-1, 3)
    mean = torch.cat([own.mean(0), entities.mean(0).repeat(2)])
    deviation = torch.cat([own.std(0, correction=0), entities.std(0, correction=0).repeat(2)])
    torch.testing.assert_close(normalizer(seen), (seen - mean) / deviation)


def test_attention_ignores_the_order_of_entities_but_not_their_values():
    policy, observation = Policy(fleet(3), Architecture((8,), attention=4)), torch.randn(3, 5, 8)
    swapped = observation[..., [0, 1, 5, 6, 7, 2, 3, 4]]
    torch.testing.assert_close(act(policy, swapped), act(policy, observation))
    swapped[..., -1] += 1
    assert not torch.allclose(act(policy, swapped), act(policy, observation))


@pytest.mark.parametrize("size", [1, 6])
def test_a_shared_attention_policy_runs_at_another_fleet_size(size):
    trained = Policy(fleet(2), Architecture((8,), shared=True, normalize=True, attention=4))
    trained.normalizer.update(3 * torch.randn(2, 9, 5), torch.ones(2, 9))
    restored = restore_policy(save_policy(trained), fleet(size))
    seen = torch.randn(1, 1, 5)
    crowd = torch.cat([seen[..., :2], seen[..., 2:].repeat(1, 1, size - 1)], -1)
    actions = act(restored, crowd.expand(size, 1, -1))
    assert actions.shape == (size, 1, 2)
    if size > 1:  # five copies of a teammate average to that teammate
        torch.testing.assert_close(actions[0], act(trained, seen.expand(2, 1, -1))[0])


@pytest.mark.parametrize(
    ("architecture", "group", "problem"),
    [
        (Architecture((8,), shared=True), fleet(3), "observes 5 values, and the group 8"),
        (Architecture((8,), attention=4), fleet(3), "unshared networks for 2 agents, not 3"),
        (Architecture((8,)), fleet(2, Discrete(2)), "and the group in Discrete"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(architecture, group, problem):
    with pytest.raises(UserError, match=problem):
        restore_policy(save_policy(Policy(fleet(2), architecture)), group)


@pytest.mark.parametrize("core", ["lstm", "gru"])
def test_permuting_a_batch_of_sequences_permutes_the_outputs(core):
    architecture = Architecture((8, 8), stochastic=True, core=core, core_size=4, core_layers=2)
    policy, critic = (
        Policy(fleet(2), architecture),
        Critic(fleet(2), architecture, 2, Sight(action=2)),
    )
    state = torch.randn(2, 6, policy.encoder.core.state_size)
    observations, actions = torch.randn(2, 6, 7, 5), torch.randn(2, 6, 7, 2)

    def outputs(order):
        past = Past(
            observations[:, order], actions[:, order], state[:, order], torch.arange(7).expand(6, 7)
        )
        moment = Moment(past.observations.flatten(1, 2), NONE, NONE, NONE, past)
        values = critic(critic.features(moment), past.actions.flatten(1, 2))
        return policy.output(moment).reshape(2, 6, -1), values.reshape(4, 6, -1)

    order = torch.tensor([3, 0, 5, 1, 4, 2])
    for permuted, plain in zip(outputs(order), outputs(torch.arange(6)), strict=True):
        torch.testing.assert_close(permuted, plain[:, order])


def test_the_normaliser_keeps_the_detail_of_a_large_feature():
    torch.manual_seed(0)
    normalizer = Normalizer(fleet(1))
    seen = torch.stack([torch.full((4000,), 4_649_776.5), 4e6 + torch.randn(4000)], -1)[None]
    for part in seen.chunk(100, 1):
        normalizer.update(part, torch.ones(1, 40))
    moving = seen[0, :, 1].double()
    expected = (moving - moving.mean()) / moving.std(correction=0)
    assert not normalizer(seen)[..., 0].any()
    torch.testing.assert_close(normalizer(seen)[0, :, 1], expected.float())


def test_burn_in_refreshes_the_state_and_gets_no_gradient():
    policy = Policy(fleet(1), Architecture((8, 8), core="lstm", core_size=4, core_layers=1))
    observations = torch.randn(1, 2, 5, 2, requires_grad=True)
    times = torch.tensor([[0, 1, 2], [2, 3, 4]])  # an episode's first sequence, and a later one
    past = Past(observations, torch.randn(1, 2, 5, 2), torch.randn(1, 2, 8), times, burn_in=2)
    features = policy.encoder(NONE, past)
    torch.testing.assert_close(features, policy.encoder(NONE, past._replace(burn_in=None)))
    (gradient,) = torch.autograd.grad(features.sum(), observations)
    assert gradient[0].any(-1).tolist() == [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]]
