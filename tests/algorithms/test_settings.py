"""Settings do what they say, for built-in algorithms and a user's own."""

import math
from typing import Literal, get_args, get_origin

import pytest
import torch
from toys import advance, toy_training

import marl
from marl.algorithms.registry import ALGORITHMS
from marl.config.load import load_experiment
from marl.core.schema import Settings
from marl.networks.saving import restore_policy


def choices(model, prefix="algorithm"):
    """An override for each word that a setting takes, but for its default."""
    for key, field in model.model_fields.items():
        if get_origin(kind := field.annotation) is Literal:
            yield from (f"{prefix}.{key}={x}" for x in get_args(kind) if x != field.default)
        elif isinstance(kind, type) and issubclass(kind, Settings):
            yield from choices(kind, f"{prefix}.{key}")


@pytest.mark.parametrize(
    ("name", "choice"),
    [(name, x) for name in ALGORITHMS.entries for x in choices(ALGORITHMS.settings(name))],
)
def test_every_algorithm_learns_with_every_word_that_its_settings_take(name, choice, toy, tmp_path):
    overrides = [f"algorithm.name={name}", choice, "env.agents=2"]
    overrides += ["env.discrete=true"] * ("noise" not in choice)
    if name == "a3c":  # its workers have no `learner`, so it is run whole
        overrides += ["algorithm={workers: 1, round: 2}", "train.steps=10"]
        assert marl.train(toy, overrides, out=tmp_path / "run").finished
        return
    overrides += ["env.rivals=2", "algorithm.privileged=true"]
    overrides += ["algorithm={rollout: 12, epochs: 1}"] * name.endswith("ppo")
    with toy_training(*overrides) as state:
        advance(state, 192)
        figures = state.learner.statistics(state.step)
    assert figures["updates"] >= 2
    assert all(map(math.isfinite, figures.values()))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        *[("a3c", x) for x in ("critic=local", "privileged=no", "shared=yes", "cuda_graph=no")],
        *[(x, y) for x in ("iql", "vdn") for y in ("critic=local", "critic_lr=0.1")],
        *[(x, "critic_network=null") for x in ("iql", "vdn", "qmix")],
        *[(x, "history=2") for x in ("a3c", "mahrsac")],
        ("masac", "core=gru"),
        ("mappo", "burn_in=1"),
    ],
)
def test_a_setting_that_an_algorithm_cannot_use_does_not_exist_for_it(name, setting):
    with pytest.raises(marl.UserError, match=rf"algorithm\.{setting.split('=')[0]}: unknown key"):
        load_experiment("spread", [f"algorithm.name={name}", f"algorithm.{setting}"])


def test_a_preset_that_names_no_algorithm_gives_up_the_keys_that_another_lacks(capsys):
    assert load_experiment("tracking-fleet", ["algorithm.name=a3c"]).algorithm.critic == "local"
    assert "no such setting: algorithm.shared" in capsys.readouterr().err


def test_no_two_algorithms_share_a_description():
    lines = {ALGORITHMS.settings(name).__doc__.splitlines()[0] for name in ALGORITHMS.entries}
    assert len(lines) == len(ALGORITHMS.entries)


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
