import pytest
import torch
from gymnasium.spaces import Box
from toys import advance, toy_training

from marl.core.spaces import Group
from marl.networks.architecture import Architecture
from marl.networks.critic import Critic, Sight
from marl.networks.pooling import Team, mean_of_teammates


def test_each_agent_gets_the_mean_of_the_others_that_are_active():
    embedded = torch.tensor([1.0, 2.0, 6.0]).view(1, 3, 1, 1).expand(1, 3, 3, 1)
    active = torch.tensor([[1.0, 1, 1], [1, 1, 0], [1, 0, 0]])
    means = mean_of_teammates(embedded, active)[0, ..., 0].T
    assert means.tolist() == [[4, 3.5, 1.5], [2, 1, 1.5], [0, 1, 1]]


@pytest.mark.parametrize("jointly", [False, True])
@pytest.mark.parametrize(("kind", "others"), [("pooled", 0), ("mixed", 4)])
def test_a_value_depends_on_teammates_but_trains_their_actors_only_if_asked(kind, others, jointly):
    torch.manual_seed(0)
    critic = Critic(
        Group(("a", "b"), 3, Box(-1, 1)), Architecture((16, 16)), 1, Sight(kind, 1, others=others)
    )
    features, action = torch.randn(1, 2, 5, 3), torch.randn(2, 5, 1, requires_grad=True)
    seen = [torch.zeros(2, 5, others)] * bool(others) + [Team(torch.ones(2, 5), jointly)]
    first, moved = (
        critic(features, action + torch.tensor([0, shift]).view(2, 1, 1), *seen, frozen=True)[0, 0]
        for shift in (0, 1)
    )
    assert not torch.allclose(first, moved)
    (gradient,) = torch.autograd.grad(first.sum(), action)
    assert gradient.any(1).flatten().tolist() == [True, jointly]


@pytest.mark.parametrize("name", ["masac", "mappo"])
def test_a_shared_pooled_critic_is_the_same_size_for_any_team(name):
    def size(agents):
        team = f"env={{agents: {agents}, rivals: {agents}}}"
        pooled = f"algorithm={{name: {name}, critic: pooled, shared: true}}"
        with toy_training(team, pooled, *["algorithm.rollout=8"] * (name == "mappo")) as state:
            advance(state, 256)
        assert state.learner.updates
        return state.learner.algorithms["team"].critic_optimizer.flat.shape

    assert size(2) == size(5)
