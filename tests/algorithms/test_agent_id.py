"""With `agent_id`, agents that share a network and see the same thing can act differently."""

import pytest
import torch
from gymnasium.spaces import Discrete
from toys import CPU, advance, toy_training

from marl.algorithms.a3c.algorithm import A3c
from marl.algorithms.a3c.settings import A3cSettings
from marl.core.batch import Moment
from marl.core.errors import UserError
from marl.core.spaces import Entities, Group
from marl.envs.registry import make_environment
from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.networks.architecture import Architecture
from marl.networks.critic import Critic, Sight
from marl.networks.policy import Policy
from marl.networks.saving import restore_policy, save_policy
from marl.training.asynchronous import play

DIFFER = ["env.name=matrix_games:Differ", "algorithm={shared: true, actor_lr: 0.01}"]


def earned(experiment, policies):
    return play_with(Players(experiment, policies), 1, 0).metrics["return"].item()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("name: qmix", 0),
        ("name: qmix, agent_id: true", 1),
        ("name: iql, agent_id: true, history: 2", 1),
        ("name: masac, agent_id: true, critic_lr: 0.01", 1),
        ("name: ippo, agent_id: true, rollout: 16", 1),
    ],
)
def test_a_shared_policy_is_paid_for_differing_only_with_it(settings, expected):
    with toy_training(*DIFFER, f"algorithm={{{settings}}}") as state:
        advance(state, 1200)
        assert earned(state.experiment, state.policies()) == expected


def test_a3c_learns_to_differ_too():
    settings = A3cSettings(
        name="a3c",
        gamma=0.99,
        lr_half_life=None,
        agent_id=True,
        actor_lr=0.003,
        override_decay=0.05,
    )
    with toy_training(*DIFFER) as state:
        env = make_environment(state.experiment.env, 1, "train")
        algorithm = A3c(settings, env.groups["team"], 0, 1, CPU)
        for episode in range(150):
            play(algorithm, env, 1, episode, 0)
        assert earned(state.experiment, {"team": algorithm.saved_policy()}) == 1


@pytest.mark.parametrize("shared", [False, True])
def test_each_twin_critic_sees_each_agents_own_index(shared):
    critic = Critic(
        Group(("a", "b", "c"), 2, Discrete(2)),
        Architecture((8,), shared=shared, agent_id=True),
        2,
        Sight(),
    )
    seen = torch.randn(3, 5, 2)
    features = critic.features(Moment(seen, None, None, None))
    expected = torch.cat([seen, torch.eye(3)[:, None].expand(3, 5, 3)], -1)
    assert torch.equal(features, expected.expand(2, 3, 5, 5))


def test_the_policy_fits_no_other_number_of_agents():
    def fleet(size):
        return Group(tuple("abc"[:size]), size, Discrete(2), (Entities("mates", size - 1, 1),))

    architecture = Architecture((8,), shared=True, attention=4, agent_id=True)
    with pytest.raises(UserError, match="agent_id for 2 agents, not 3"):
        restore_policy(save_policy(Policy(fleet(2), architecture)), fleet(3))
