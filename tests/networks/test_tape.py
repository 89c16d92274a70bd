"""A tape against the same work run plainly."""

import pytest
import torch
from toys import advance, toy_training

from marl.networks.stored import arrays_of
from marl.networks.tape import Tape


def test_it_follows_new_inputs_and_tensors_that_change_in_place_without_calling_the_work():
    total, calls = torch.zeros(2), []

    def work(x):
        calls.append(1)
        total.add_((x * 2).T.sum(0))
        return {"squares": total.square()}

    tape = Tape(work)
    results = [tape(torch.full((2, 3), x))["squares"].tolist() for x in (1.0, 0.5, -1.0)]
    assert results == [[36, 36], [81, 81], [9, 9]]
    assert len(calls) == 2  # it was watched once more, as a check


def test_a_long_chain_of_results_shares_two_buffers():
    def work(x):
        for _ in range(20):
            x = x.sin()
        return {"end": x}

    tape = Tape(work)
    tape(torch.zeros(5))
    assert torch.equal(tape(torch.ones(5))["end"], work(torch.ones(5))["end"])
    assert len({step.keywords["out"].data_ptr() for step in tape.steps}) == 2


def test_work_that_it_could_not_repeat_is_refused():
    kept = []
    with pytest.raises(RuntimeError, match="reads a tensor's values"):
        Tape(lambda x: {"y": x * x.sum().item()})(torch.ones(2))
    for read in (lambda x: x * x.tolist()[0], lambda x: x[x > 0], lambda x: x.nonzero()):
        with pytest.raises(RuntimeError, match="reads a tensor's values"):
            Tape(lambda x, read=read: {"y": read(x)})(torch.ones(2))
    factors = iter([2, 3])
    tape = Tape(lambda x: {"y": x * next(factors)})
    tape(torch.ones(2))
    with pytest.raises(RuntimeError, match="has changed since it was taped"):
        tape(torch.ones(2))
    with pytest.raises(RuntimeError, match="kept a tensor"):
        Tape(lambda x: kept.append(x + 1) or {})(torch.ones(2))


@pytest.mark.parametrize("name", ["maddpg", "matd3", "masac", "mahrsac", "teamreg", "coachreg"])
@pytest.mark.parametrize("elaborate", [False, True])
def test_training_gives_the_same_bits_with_and_without_it(name, elaborate):
    # Replay wraps round, the rates decay and the batch grows, so nothing may be frozen in.
    overrides = [f"algorithm.name={name}", "env.agents=2", "replay.capacity=200"]
    overrides += ["algorithm={lr_half_life: 100, batch_doubles_every: 300}"]
    if elaborate:
        overrides += ["env.rivals=2", "replay.prioritized=true"]
        overrides += ["algorithm={n_step: 2, normalize: true, layer_norm: true, gradient_clip: 1}"]
        overrides += [] if name == "mahrsac" else ["algorithm.history=2"]

    def outcome(taped):
        with toy_training(*overrides, f"algorithm.eager={not taped}") as state:
            assert state.learner.taped == taped
            advance(state, 400)
            weights = {
                (group, key): array.tobytes()
                for group, algorithm in state.learner.algorithms.items()
                for key, array in arrays_of(algorithm).items()
            }
            return weights, state.learner.statistics(state.step, clear=False), torch.rand(1)

    assert outcome(taped=True) == outcome(taped=False)
