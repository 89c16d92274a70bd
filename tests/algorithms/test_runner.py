"""The fast path held to the plain one, for every algorithm, with sizes that fit no vector."""

import numpy as np
import pytest
from toys import ALGORITHMS, advance, toy_training

from marl.networks.tape import Tape

ODD = ["env={agents: 2, worlds: 5}", "algorithm={hidden: [19, 7]}", "replay.capacity=100"]
ODD += ["train={warmup: 100, steps_per_update: 10}"]
# Replay wraps round and the rates decay, so nothing may be frozen into a recording.
ELABORATE = ["env.rivals=2", "algorithm={normalize: true, layer_norm: true, gradient_clip: 1}"]
ELABORATE += ["algorithm={lr_half_life: 100, shared: true, activation: elu, weight_decay: 0.01}"]


def trained(*overrides):
    with toy_training(*ODD, *overrides) as state:
        advance(state, 160)
        return state.learner.state(), state.learner.statistics(state.step)


def assert_close(fast, plain):
    assert fast[1] == pytest.approx(plain[1], rel=1e-3, abs=1e-5)
    for group, arrays in plain[0]["groups"].items():
        for name, expected in arrays.items():
            # Adam magnifies the rounding of a gradient that is near zero, up to the learning rate.
            wrong = ~np.isclose(fast[0]["groups"][group][name], expected, rtol=1e-3, atol=1e-5)
            assert wrong.sum() <= wrong.size / 50, name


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


@pytest.mark.parametrize(
    ("name", "calls"), [("Averaged", 3), ("Replayed", 2)], ids=["by default", "if it asks"]
)
def test_a_users_python_runs_at_every_update_unless_it_asks_to_be_replayed(name, calls):
    with toy_training(*ODD, f"algorithm.name=own_algorithms:{name}") as state:
        advance(state, 160)
    assert state.learner.algorithms["team"].calls == calls
    assert_close(
        (state.learner.state(), state.learner.statistics(160)),
        trained("algorithm={name: own_algorithms:Averaged, eager: true}"),
    )


def test_a_subclass_that_adds_no_method_is_replayed_and_gives_its_parents_bits():
    with toy_training("algorithm.name=own_algorithms:Unchanged") as state:
        assert isinstance(state.learner.compiled(print), Tape)
    np.testing.assert_equal(trained("algorithm.name=own_algorithms:Unchanged"), trained())


def test_training_gives_the_same_bits_on_any_number_of_threads(monkeypatch):
    def state_on(threads):
        with toy_training("env.agents=3", "algorithm={hidden: [64, 64], batch_size: 256}") as state:
            monkeypatch.setattr("marl.networks.kernels.program.kernel_threads", lambda: threads)
            advance(state, 320)
            return state.learner.state()

    np.testing.assert_equal(state_on(3), state_on(1))
