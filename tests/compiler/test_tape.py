"""A tape against the same work run plainly."""

import pytest
import torch
from torch import nn

from marl.compiler import tape as module
from marl.compiler.tape import Tape, UnrepeatableError, can_record
from marl.core.device import seeded_torch


def test_it_follows_new_inputs_and_tensors_that_change_in_place_without_calling_the_work():
    total, calls = torch.zeros(2), []

    def work(x):
        calls.append(1)
        total.add_((x * 2).T.sum(0))
        return {"squares": total.square()}

    tape = Tape(work)
    results = [tape(torch.full((2, 3), x))["squares"].tolist() for x in (1.0, 0.5, -1.0, 1.0)]
    assert results == [[36, 36], [81, 81], [9, 9], [81, 81]]
    assert len(calls) == 2  # it was watched once more, as a check


def test_what_the_kernels_cannot_do_is_left_to_torch():
    def work(x):
        values, order = (x * 2).sin().sort()
        return (values + order).cumsum_(0).half() * 2

    tape = Tape(work)
    for x in torch.randn(4, 9):
        assert torch.equal(tape(x), work(x))


def test_each_shape_and_python_value_has_a_recording_of_its_own():
    tape = Tape(lambda x, factor: x * factor)
    for size, factor in [(1, 2), (3, 2), (3, 5)] * 3:
        assert tape(torch.ones(size), factor).tolist() == [factor] * size


def test_a_long_chain_of_results_shares_two_buffers():
    def work(x):
        for _ in range(20):
            x = x * 2
        return x

    tape = Tape(work)
    assert tape(torch.ones(5)).tolist() == [2**20] * 5
    (recording,) = tape.recordings.values()
    assert len({storage.data_ptr() for storage in recording.storages}) == 1 + 2


@pytest.mark.parametrize(
    "work",
    [
        lambda x: x * x.sum().item(),
        lambda x: x * x.tolist()[0],
        lambda x: x * float(x.numpy()[0]),
        lambda x: x[x > 0],
        lambda x: x.nonzero(),
        lambda x: torch.tensor([x[0], x[1]]),
        lambda x: x.tensor_split(x.long()),
        lambda x: x.clone().apply_(abs),
    ],
)
def test_work_that_depends_on_values_is_refused(work):
    with pytest.raises(UnrepeatableError, match="reads a tensor's values"):
        Tape(work)(torch.ones(2))


def test_work_that_keeps_a_result_is_refused():
    kept = []
    with pytest.raises(UnrepeatableError, match="kept a tensor"):
        Tape(lambda x: kept.append(x + 1))(torch.ones(2))


@pytest.mark.parametrize("wrap", [float, lambda x: torch.tensor([0.0] * 200 + [x]).sum()])
def test_a_python_value_that_changes_is_noticed(wrap):
    factors = iter([2.0, 3.0])
    tape = Tape(lambda x: x * wrap(next(factors)))
    tape(torch.ones(2))
    with pytest.raises(UnrepeatableError, match="has changed since it was taped"):
        tape(torch.ones(2))


def test_a_torch_whose_private_interfaces_have_changed_is_found_out(monkeypatch):
    assert can_record()
    monkeypatch.delattr(module._Recorder, "__torch_dispatch__")
    assert not can_record.__wrapped__()


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (lambda x: x + torch.rand(2, generator=torch.Generator()), "generator of its own"),
        (lambda x: torch.manual_seed(1) and x + torch.rand(2), "sets the state"),
        (lambda x: torch.add(x, 1, out=torch.empty(0)), "resizes"),
        (lambda x: x.to_sparse().to_dense(), "sparse"),
        (lambda x: torch.complex(x, x).conj().imag * 2, "conjugate"),
    ],
)
def test_what_a_recording_cannot_hold_is_refused(work, reason):
    torch.manual_seed(0)
    with pytest.raises(UnrepeatableError, match=reason):
        Tape(work)(torch.ones(2))


@pytest.mark.parametrize(
    ("take", "index"),
    [
        (lambda x, i: x[i], 3),
        (lambda x, i: x[i], -4),
        (lambda x, i: x.gather(0, i), -1),
        (lambda x, i: x.index_select(0, i), 3),
    ],
)
def test_an_index_that_goes_out_of_range_in_a_replay_is_an_error(take, index):
    tape, x = Tape(take), torch.tensor([4.0, 5.0, 6.0])
    assert [tape(x, torch.tensor([i])).item() for i in range(3)] == [4, 5, 6]
    with pytest.raises(UnrepeatableError, match="out of range"):
        tape(x, torch.tensor([index]))


def test_a_long_sum_keeps_its_digits():
    x = torch.full((3_000_000,), 0.1)
    assert Tape(torch.sum)(x).item() == pytest.approx(300_000, rel=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(), nn.RReLU(), nn.GELU()),
        lambda: nn.Sequential(nn.Conv1d(4, 3, 2), nn.MaxPool1d(2), nn.GroupNorm(1, 3), nn.PReLU()),
        lambda: nn.TransformerEncoderLayer(6, 2, 8),
        lambda: nn.LSTM(6, 3),
        lambda: nn.GRU(6, 3),
        lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(6, 3)),
    ],
)
def test_torchs_own_layers_learn_as_they_do_plainly(make):
    def learned(prepare):
        torch.manual_seed(0)
        network = make()

        def output(x):
            return y[0] if isinstance(y := network(x), tuple) else y

        def work(x):
            with torch.no_grad():
                target = output(-x)
            parameters = list(network.parameters())
            slopes = torch.autograd.grad((output(x) - target - 1).square().mean(), parameters)
            for parameter, slope in zip(parameters, slopes, strict=True):
                parameter.detach().sub_(slope, alpha=0.1)

        work = prepare(work)
        for x in torch.randn(5, 2, 4, 6):
            work(x)
        return network.state_dict()

    torch.testing.assert_close(learned(Tape), learned(lambda work: work))


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    monkeypatch.setattr("marl.core.team.usable_cores", lambda: 8)
    x, tape = torch.randn(3, 70, 500), Tape(lambda x: (x.mT.contiguous().tanh() * 3).sum(1))
    expected = tape(x).clone()
    for threads in (2, 3, 5):
        with seeded_torch(0, threads, torch.device("cpu")):
            for _ in range(10):
                tape(-x)
                assert torch.equal(tape(x), expected)
