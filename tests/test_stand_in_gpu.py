"""The stand-in must fail wherever CUDA would, or the tests that use it say nothing."""

from copy import deepcopy

import numpy as np
import pytest
import stand_in_gpu
import torch


def there(*shape):
    return torch.ones(shape, device="cuda")


def captured(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        return graph, work()


MIXED = {
    "sum": lambda: there(2) + torch.ones(2),
    "a forgotten device": lambda: there(2) * torch.arange(2),
    "a forgotten module": lambda: torch.nn.Linear(2, 2)(there(2)),
    "an array": lambda: there(2) + torch.from_numpy(np.ones(2)),
    "a view": lambda: there(2, 2)[0].unsqueeze(0) - torch.ones(2),
    "stacked scalars": lambda: torch.stack([there(), torch.ones(())]),
    "a host's scalar in place": lambda: torch.ones(()).add_(there()),
    "out": lambda: torch.sum(there(2, 2), 0, out=torch.ones(2)),
    "indices": lambda: torch.ones(2)[there(2).long()],
    "values": lambda: there(2).index_put_([there(2).long()], torch.ones(2)),
    "gather": lambda: there(2).gather(0, torch.zeros(2, dtype=torch.long)),
    "a generator": lambda: torch.rand(2, device="cuda", generator=torch.Generator()),
}
WAITS = {
    "item": lambda x: x[0].item(),
    "if": lambda x: bool(x[0]),
    "tolist": lambda x: x.tolist(),
    "cpu": lambda x: x.cpu(),
    "to": lambda x: x.to("cpu", torch.float64),
    "upload": lambda x: torch.ones(2).to(x.device),
    "copy": lambda x: x.copy_(torch.ones(2)),
    "constant": lambda x: torch.tensor([1.0], device=x.device),
    "new_tensor": lambda x: x.new_tensor([1.0]),
    "host's indices": lambda x: x[[0, 1]],
    "mask": lambda x: x[x > 0],
    "nonzero": lambda x: x.nonzero(),
    "synchronize": lambda x: torch.cuda.synchronize(),
}


@pytest.mark.parametrize("mistake", MIXED)
def test_devices_do_not_mix(mistake, stand_in):
    with pytest.raises(RuntimeError, match="device"):
        MIXED[mistake]()


@pytest.mark.parametrize("convert", [torch.Tensor.numpy, np.asarray])
def test_numpy_cannot_see_the_gpu(convert, stand_in):
    with pytest.raises(TypeError, match="cuda"):
        convert(there(2))


@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_is_counted_and_cannot_be_captured(wait, stand_in):
    WAITS[wait](there(2))
    assert stand_in.waits.total() == 1
    with pytest.raises(RuntimeError, match="capturing"):
        captured(lambda: WAITS[wait](there(2)))


@pytest.mark.parametrize("inside", [lambda: captured(list), lambda: torch.cuda.get_rng_state()])
def test_a_capture_holds_no_other_and_hides_the_generator(inside, stand_in):
    with pytest.raises(RuntimeError, match="capturing"):
        captured(inside)


def test_results_copies_and_gradients_are_where_cuda_puts_them(stand_in):
    layer = torch.nn.Linear(2, 1).to("cuda")
    (layer(there(3, 2))[1:] * torch.tensor(2.0)).sum().backward()
    weight = layer.weight
    on_gpu = [weight.grad, deepcopy(weight), weight.new_zeros(1), torch.ones(1).to(weight)]
    on_gpu += [weight.to(torch.float64), torch.ones_like(torch.ones(1), device="cuda")]
    assert [(x.device.type, x.is_cuda, x.is_cpu) for x in on_gpu] == [("cuda", True, False)] * 6
    assert torch.zeros_like(weight, device="cpu").is_cpu
    weight.grad.cpu().zero_()  # which is a copy
    assert weight.grad.tolist() == [[4, 4]]


def test_launches_leave_out_views_and_the_host(stand_in):
    x = there(2, 3)
    (x.T[1:] + 1).sum(), torch.ones(3).sum(), torch.empty_like(x)
    torch.ones(5).to("cuda", non_blocking=True)
    assert stand_in.launches == {"ones": 1, "add": 1, "sum": 1}
    assert (stand_in.waits.total(), stand_in.largest_copy) == (0, 20)


def test_a_download_that_does_not_block_arrives_with_the_next_wait(stand_in):
    sent = there(2).to("cpu", non_blocking=True)
    assert (sent.isnan().all(), stand_in.waits) == (True, {})
    there().item()
    assert sent.tolist() == [1, 1]


def test_a_capture_computes_nothing_and_a_replay_is_one_launch(stand_in):
    total, step = there(1), there(1)
    graph, doubled = captured(lambda: 2 * total.add_(step))
    assert total.item() == 1
    assert doubled.isnan().item()
    step.fill_(10)
    stand_in.launches.clear()
    graph.replay()
    graph.replay()
    assert stand_in.launches == {"graph": 2}
    assert (total.item(), doubled.item()) == (21, 42)


def test_a_replay_misses_whatever_changes_on_the_host(stand_in):
    state = {"number": 1, "scalar": torch.ones(()), "rebound": there(), "calls": torch.zeros(())}

    def work():
        state["calls"].add_(1)
        return state["rebound"] * state["number"] * state["scalar"]

    graph, product = captured(work)
    state["scalar"].fill_(3)
    state |= {"number": 2, "rebound": 5 * there()}
    graph.replay()
    assert (product.item(), state["calls"].item()) == (1, 1)


def test_the_gpu_has_a_generator_of_its_own_which_each_replay_moves(stand_in):
    torch.manual_seed(0)
    hosts = torch.get_rng_state()
    expected = [torch.rand(2, device="cuda").tolist() for _ in range(2)]
    assert torch.equal(torch.get_rng_state(), hosts)
    with torch.random.fork_rng(devices=[]):  # which does not shield the GPU
        torch.manual_seed(0)
    graph, drawn = captured(lambda: torch.rand(2, device="cuda"))
    for draws in expected:
        graph.replay()
        assert drawn.tolist() == draws


def test_memory_runs_out_and_comes_back():
    with stand_in_gpu.installed(memory=1000):
        held = there(200)
        assert torch.cuda.mem_get_info() == (200, 1000)
        with pytest.raises(torch.OutOfMemoryError):
            held + 1
        del held
        assert there(250).numel() == 250


def test_torch_is_as_it_was_afterwards():
    before = dict(vars(torch.cuda))
    with stand_in_gpu.installed():
        left = there(1)
    assert vars(torch.cuda) == before
    assert (left + torch.ones(1)).numpy() == 2
