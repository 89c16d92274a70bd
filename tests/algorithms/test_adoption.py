"""`--init` gives weights the meaning that they had, or says what would."""

from dataclasses import fields

import numpy as np
import pytest
import torch
from toys import advance, toy_training

import marl
from marl.networks.architecture import Architecture

TEAM = "env={agents: 2, discrete: true}"
# For each field of the architecture: an algorithm, and settings that change the field.
CHANGES = {
    "hidden": ("masac", "hidden: [16, 8]"),
    "layer_norm": ("masac", "layer_norm: false"),
    "shared": ("masac", "shared: true"),
    "normalize": ("masac", "normalize: false"),
    "history": ("masac", "history: 3"),
    "core": ("qmix", "core: gru"),
    "core_size": ("mahrsac", "core_size: 5"),
    "core_layers": ("mahrsac", "core_layers: 2"),
    "masks": ("coachreg", "masks: 2"),
    "activation": ("masac", "activation: tanh"),
    "agent_id": ("masac", "agent_id: true"),
    "network": ("masac", "network: 'own_networks:Mixed'"),
}


def source(*overrides):
    with toy_training(*overrides, "seed=5") as state:
        advance(state, 200)
        return state.policies(), state.learner.state()


def adopted(stored, *overrides):
    with toy_training(*overrides) as state:
        state.learner.adopt(*stored)
        return state.learner


def advice(stored, *overrides):
    with pytest.raises(marl.UserError, match="Add ") as refusal:
        adopted(stored, *overrides)
    return str(refusal.value).partition("Add ")[2].split()


def test_every_field_of_the_architecture_is_tried():
    apart = {"attention", "stochastic", "epsilon"}  # below
    assert {field.name for field in fields(Architecture)} == CHANGES.keys() | apart


@pytest.mark.parametrize("field", CHANGES)
def test_the_overrides_that_a_refusal_names_are_enough(field):
    name, change = CHANGES[field]
    usual = [TEAM, f"algorithm.name={name}"]
    changed = [*usual, f"algorithm={{{change}}}"]
    for theirs, ours in ((changed, usual), (usual, changed)):
        stored = source(*theirs, "algorithm.eager=true")
        learner = adopted(stored, *ours, *advice(stored, *ours))
        np.testing.assert_equal(
            learner.algorithms["team"].saved_policy()["architecture"],
            stored[0]["team"]["architecture"],
        )
        np.testing.assert_equal(
            learner.algorithms["team"].saved_policy()["weights"], stored[0]["team"]["weights"]
        )


@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        ("algorithm.history=3", "algorithm.history=2", "algorithm.history=3"),
        ("algorithm.attention=5", "algorithm.attention=0", "algorithm.attention=5"),
    ],
)
def test_it_names_no_more_than_differs(theirs, ours, expected):
    sea = ["env={name: tracking, agents: 2, worlds: 5}", "algorithm.eager=true"]
    assert advice(source(*sea, theirs), *sea, ours) == [expected]


def test_a_group_that_differs_alone_is_named():
    stored = source("env.rivals=1", "groups.rivals.algorithm.activation=elu")
    assert advice(stored, "env.rivals=1") == ["groups.rivals.algorithm.activation=elu"]


@pytest.mark.parametrize(
    ("theirs", "ours", "discrete"),
    [
        ("iql", "masac", True),
        ("masac", "vdn", True),
        ("masac", "maddpg", False),
        ("mahrsac", "masac", False),
    ],
)
def test_an_actor_of_another_kind_is_refused(theirs, ours, discrete):
    stored = source(f"env.discrete={discrete}", f"algorithm.name={theirs}")
    with pytest.raises(marl.UserError, match=r"Give algorithm\.name"):
        adopted(stored, f"env.discrete={discrete}", f"algorithm.name={ours}")


def test_what_makes_no_difference_is_let_through():
    stored = source("env.discrete=true", "algorithm={name: maddpg, shared: true, attention: 4}")
    policy = adopted(stored, "env.discrete=true").policies["team"]
    np.testing.assert_equal(
        policy.layers[0].weight.detach().numpy(), stored[0]["team"]["weights"]["layers.0.weight"]
    )


@pytest.mark.parametrize("change", ["factored=true", "reward_scale=0.01"])
def test_a_critic_of_the_same_shape_that_meant_something_else_starts_afresh(change, capsys):
    critic = adopted(source(TEAM, f"algorithm.{change}"), TEAM).algorithms["team"].critic
    assert f"starts afresh, as it had algorithm.{change}" in capsys.readouterr().err
    with toy_training(TEAM) as state:
        fresh = state.learner.algorithms["team"].critic
    assert all(map(torch.equal, critic.parameters(), fresh.parameters()))


def test_a_state_value_comes_with_its_unit():
    mappo = "algorithm={name: mappo, rollout: 5}"
    stored = source(mappo)
    moments = adopted(stored, mappo).algorithms["team"].return_moments
    np.testing.assert_equal(moments.numpy(), stored[1]["groups"]["team"]["return_moments"])
    assert moments[0] > 1


def test_targets_take_up_what_a_users_network_holds_and_does_not_learn():
    own = "algorithm={name: maddpg, network: 'own_networks:Mixed'}"
    algorithm, x = adopted(source(own), own).algorithms["team"], torch.randn(1, 5, 2)
    torch.testing.assert_close(algorithm.target_policy.layers(x), algorithm.policy.layers(x))
