"""The fast path held to the plain one, for every algorithm, with sizes that fit no vector."""

import numpy as np
import pytest
from toys import ALGORITHMS, advance, toy_training

from marl.algorithms.registry import ALGORITHMS as REGISTRY
from marl.compiler.tape import UnrepeatableError
from marl.core.team import team

ODD = ["env={agents: 2, worlds: 5}", "algorithm={hidden: [19, 7]}", "replay.capacity=100"]
ODD += ["train={warmup: 100, steps_per_update: 10}"]
# Replay wraps round and the rates decay, so nothing may be frozen into a recording.
ELABORATE = ["env.rivals=2", "algorithm={normalize: true, layer_norm: true, gradient_clip: 1}"]
ELABORATE += ["algorithm={lr_half_life: 100, shared: true, activation: elu, weight_decay: 0.01}"]
FURTHEST = 1e-4  # a twentieth of one step of the slowest optimiser


def trained(*overrides):
    with toy_training(*ODD, *overrides) as state:
        advance(state, 160)
        return state.learner.state(), state.learner.statistics(state.step)


def assert_close(fast, plain):
    assert fast[1] == pytest.approx(plain[1], rel=1e-3, abs=1e-5)
    for group, arrays in plain[0]["groups"].items():
        for name, expected in arrays.items():
            given = fast[0]["groups"][group][name]
            # Adam magnifies the rounding of a gradient that is near zero, so a few may be further.
            wrong = ~np.isclose(given, expected, rtol=1e-3, atol=1e-5)
            assert wrong.sum() <= wrong.size / 50, name
            np.testing.assert_allclose(given, expected, rtol=1e-3, atol=FURTHEST, err_msg=name)


@pytest.mark.parametrize("name", [*ALGORITHMS, "mappo"])
@pytest.mark.parametrize("elaborate", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_kernels_train_as_plain_torch_does(name, elaborate):
    overrides = [f"algorithm.name={name}", *ELABORATE * elaborate]
    if name == "mappo":
        overrides += ["algorithm={rollout: 15, epochs: 1}"]
    else:
        overrides += ["algorithm={batch_size: 27, batch_doubles_every: 140}"]
        overrides += ["algorithm={n_step: 2, huber: 0.5}", "replay.prioritized=true"] * elaborate
    if elaborate:
        overrides += ["algorithm.core=gru" if name == "mahrsac" else "algorithm.history=2"]
    assert_close(trained(*overrides), trained(*overrides, "algorithm.eager=true"))


@pytest.mark.parametrize(
    "settings",
    [
        "name: masac, batch_size: 27, factored: true",
        "name: iql, batch_size: 27, double_q: false, epsilon_steps: 150",
        "name: qmix, batch_size: 27, target_every: 2, epsilon_steps: 150, agent_id: true",
        pytest.param("name: vdn, core: gru, core_size: 5, n_step: 2", marks=pytest.mark.slow),
        pytest.param("name: mappo, rollout: 15, epochs: 1, core: gru", marks=pytest.mark.slow),
    ],
)
def test_so_do_mixed_values_and_rollouts_of_sequences(settings):
    overrides = ["env={discrete: true, task: match, ragged: true}", f"algorithm={{{settings}}}"]
    assert_close(trained(*overrides), trained(*overrides, "algorithm.eager=true"))


@pytest.mark.parametrize("shared", [False, True])
def test_so_does_attention(shared):
    overrides = ["env={name: tracking, agents: 3, targets: 2, worlds: 5}", "algorithm.attention=5"]
    overrides += [f"algorithm.shared={shared}", "algorithm.reward_scale=0.01"]
    assert_close(trained(*overrides), trained(*overrides, "algorithm.eager=true"))


def path_of(*overrides):
    with toy_training(*overrides) as state:
        return state.learner.path


@pytest.mark.parametrize("name", [x for x in REGISTRY.entries if x != "a3c"])
def test_every_built_in_algorithm_is_recorded(name):
    assert path_of(f"algorithm.name={name}", "env.discrete=true") == "recorded kernels"


@pytest.mark.parametrize(
    ("settings", "unwilling"),
    [
        ("name: 'own_algorithms:Replayed', network: 'own_networks:Replayed'", None),
        ("name: 'own_algorithms:Averaged'", "own_algorithms:Averaged"),
        ("name: 'own_algorithms:Heir'", "own_algorithms:Heir"),
        ("name: 'own_algorithms:Unchanged'", "own_algorithms:Unchanged"),
        ("critic_network: 'own_networks:Mixed'", "own_networks:Mixed"),
    ],
)
def test_a_run_is_recorded_only_if_each_class_itself_allows_it(settings, unwilling):
    plain = f"plain torch, as {unwilling} does not set `replayed`"
    overrides = ["env.rivals=1", f"groups.rivals.algorithm={{{settings}}}"]
    assert path_of(*overrides) == (plain if unwilling else "recorded kernels")


def test_a_torch_that_cannot_be_recorded_runs_plainly(monkeypatch):
    monkeypatch.setattr("marl.algorithms.runner.can_record", lambda: False)
    assert path_of().endswith("cannot be recorded")
    np.testing.assert_equal(trained(), trained("algorithm.eager=true"))


def test_a_users_python_runs_at_every_update_and_gives_the_bits_of_eager():
    with toy_training(*ODD, "algorithm.name=own_algorithms:Counting") as state:
        advance(state, 160)
    assert state.learner.algorithms["team"].calls == 3
    eager = trained("algorithm={name: own_algorithms:Counting, eager: true}")
    np.testing.assert_equal(state.learner.state(), eager[0])


@pytest.mark.parametrize(
    "settings",
    [
        "name: 'own_algorithms:Replayed'",
        "name: 'own_algorithms:Scheduled'",
        "name: 'own_algorithms:Hooked'",
        "name: 'own_algorithms:Penalized', activation: tanh",
        "name: 'own_algorithms:Penalized', activation: elu, shared: true, history: 2",
        "network: 'own_networks:Replayed', critic_network: 'own_networks:Replayed'",
        "network: 'own_networks:Remembering'",
    ],
)
def test_a_users_replayed_code_trains_as_plain_torch_does(settings):
    overrides = [f"algorithm={{{settings}}}", "algorithm.actor_every=1"]
    assert path_of(*overrides) == "recorded kernels"
    assert_close(trained(*overrides), trained(*overrides, "algorithm.eager=true"))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("ReplayedCounting", r"reads ReplayedCounting\.calls, which changes"),
        ("Leaking", r"reads Leaking\.late, which changes"),
        ("Gambling", "random numbers that are not torch's"),
    ],
)
def test_a_replayed_class_whose_python_changes_is_refused(name, reason):
    with pytest.raises(UnrepeatableError, match=reason):
        trained(f"algorithm={{name: 'own_algorithms:{name}', actor_every: 1}}")


@pytest.mark.parametrize(
    ("name", "settings", "discrete"),
    [
        ("OffPolicyViews", "critic: mixed", False),
        ("OffPolicyViews", "critic: pooled, factored: true, history: 2", True),
        ("OffPolicyViews", "critic: central, core: gru, core_size: 4, shared: true", True),
        ("OnPolicyViews", "rollout: 15, epochs: 1", False),
        ("OnPolicyViews", "rollout: 15, epochs: 1, core: gru, core_size: 4", True),
        ("ValueViews", "n_step: 1", True),
        ("MixerViews", "privileged: true", True),
    ],
)
def test_view_works_on_all_that_a_users_methods_are_given(name, settings, discrete):
    overrides = [f"algorithm.name=own_algorithms:{name}", f"algorithm={{{settings}}}"]
    overrides += [f"env.discrete={discrete}"]
    assert_close(trained(*overrides), trained(*overrides, "algorithm.eager=true"))


def test_training_gives_the_same_bits_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("marl.core.team.usable_cores", lambda: 8)

    def state_on(threads):
        sizes = "env.agents=3", "algorithm={hidden: [64, 64], batch_size: 256}"
        with toy_training(*sizes) as state, team(threads):
            advance(state, 320)
            return state.learner.state()

    np.testing.assert_equal(state_on(3), state_on(1))
