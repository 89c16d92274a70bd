"""Settings do what they say, for built-in algorithms and a user's own."""

import pytest
import torch
from toys import advance, toy_training

from marl.networks.saving import restore_policy


@pytest.mark.parametrize(
    "overrides",
    [
        ["train.steps_per_update=100"],
        ["train.steps_per_update=0.5", "train.warmup=3"],
        ["algorithm.name=mappo", "algorithm.rollout=5"],
    ],
)
def test_the_first_update_comes_when_the_settings_say(overrides):
    with toy_training(*overrides) as state:
        train = state.experiment.train
        step, _ = state.experiment.algorithm.first_update(train.warmup, train.steps_per_update, 8)
        while not state.learner.updates:
            state.advance()
    assert state.step == step


@pytest.mark.parametrize("memory", ["history=3", "core=gru"])
def test_a_users_algorithm_trains_with_memory(memory):
    named = "algorithm={name: own_algorithms:Counting, actor_every: 1}"
    with toy_training(named, f"algorithm.{memory}") as state:
        algorithm = state.learner.algorithms["team"]
        before = [x.clone() for x in algorithm.policy.encoder.parameters()]
        advance(state, 240)
    assert algorithm.calls == state.learner.updates == 5
    assert before
    assert not any(map(torch.equal, before, algorithm.policy.encoder.parameters()))


def test_the_activation_is_saved_with_the_policy():
    with toy_training("algorithm={activation: tanh, layer_norm: false}") as state:
        policy = restore_policy(state.policies()["team"])
    x, (first, _, second, _, last) = torch.randn(1, 5, 2), policy.layers
    torch.testing.assert_close(policy.layers(x), last(second(first(x).tanh()).tanh()))
