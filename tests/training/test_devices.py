"""What only the stand-in for a GPU can show: costs, a full GPU, and the CPU's own results."""

import json
import tracemalloc

import numpy as np
import pytest
import stand_in_gpu
import torch
from run_contents import checkpoint
from toys import advance, toy_training

import marl
from marl.config.load import load_experiment
from marl.core import device, slices
from marl.training import choice

GPU = torch.device("cuda")
BRIEF = ["train.steps=192", "algorithm.eager=true", "env.task=match"]


@pytest.fixture
def any_work_pays(monkeypatch):
    monkeypatch.setattr(device, "GPU_PAYS_FROM", 0)


def trained(run):
    return checkpoint(run.path, parts=["learner", "experience"])


@pytest.mark.parametrize(
    "more",
    [
        ["replay.prioritized=true"],
        ["algorithm={gradient_clip: 0.1, weight_decay: 0.1, lr_half_life: 50}"],
        ["algorithm={name: mahrsac, sequence: 2, burn_in: 1}"],
        ["algorithm={name: mahrsac, core: gru, core_layers: 2, shared: true}", "env.agents=2"],
    ],
)
def test_with_the_same_draws_the_gpu_learns_what_the_cpu_does(more, stand_in):
    def learned(where):
        with toy_training(*BRIEF, *more, "replay.capacity=160", device=where) as state:
            torch.manual_seed(0)
            advance(state, 240)
            return state.learner.state()["groups"]["team"]

    found = learned(GPU)
    for key, expected in learned(torch.device("cpu")).items():
        np.testing.assert_allclose(found[key], expected, atol=1e-5, err_msg=key)


@pytest.mark.parametrize(("name", "most"), [("masac", 320), ("mahrsac", 610)])
def test_an_update_takes_few_launches_and_a_step_waits_once(name, most, stand_in):
    small = ["env.worlds=16", "train.warmup=320", "replay.capacity=1000"]
    experiment = load_experiment("spread", [f"algorithm.name={name}", "device=cuda", *small])
    with choice.open_trainer(experiment, None) as state:
        advance(state, 384)
        stand_in.launches.clear()
        for _ in range(2):  # the actors learn in one of them
            state.learner.update(state.step)
        assert stand_in.launches.total() <= 2 * most
        stand_in.waits.clear()
        for _ in range(4):  # in which episodes end, and sequences begin
            state.advance()
    assert stand_in.waits.total() == 4


@pytest.mark.parametrize("more", [[], ["algorithm.name=mahrsac", "replay.prioritized=true"]])
def test_a_captured_update_is_one_graph_and_never_waits(more, stand_in):
    with toy_training(*more, "algorithm.cuda_graph=true", device=GPU) as state:
        advance(state, 320)
        stand_in.launches.clear()
        stand_in.waits.clear()
        for _ in range(2):
            state.learner.update(state.step)
    assert (stand_in.launches["graph"], stand_in.waits) == (2, {})
    assert stand_in.launches.total() < 2 * 50  # round it: the draw, the losses and the priorities


def test_replay_is_saved_and_loaded_a_slice_at_a_time(toy, tmp_path, stand_in, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_BYTES", 1 << 16)
    wide = ["env={worlds: 512, agents: 2}", "replay={capacity: 60000, prioritized: true}"]
    wide += ["algorithm={name: mahrsac, core_size: 4, sequence: 2, burn_in: 0}", "train.warmup=1e9"]
    rare = ["eval.every=1e9", "checkpoint.every=1e9", "log.every=1e9", "device=cuda"]
    run = marl.train(toy, [*wide, *rare, "train.steps=30000"], out=tmp_path / "run")
    saved = trained(run)
    tracemalloc.start()
    marl.resume(run.path, trust=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    marl.resume(run.path, ["train.steps=31000"], trust=True)
    assert trained(run) != saved
    assert stand_in.largest_copy <= 1 << 18  # the sequences' first rows, which the host has too
    assert peak < (run.path / "checkpoints/last.safetensors").stat().st_size / 2


def test_auto_trains_on_the_gpu_exactly_as_cuda_does(toy, tmp_path, stand_in, any_work_pays):
    more = [*BRIEF, "env.name=toys:Seeding", "algorithm.gamma=auto"]
    auto, cuda = (
        marl.train(toy, [*more, f"device={x}"], out=tmp_path / x) for x in ("auto", "cuda")
    )
    assert "cuda" in trained(auto)["experience"]["torch"]
    assert trained(auto) == trained(cuda)
    records = [json.loads((x.path / "run.json").read_text()) for x in (auto, cuda)]
    assert "algorithm.gamma" in records[0]["worked_out"]
    assert records[0]["worked_out"] == records[1]["worked_out"]


@pytest.mark.parametrize(
    ("memory", "reason"),
    [(100, "out of memory"), (10**6, "replay.capacity: 100,000 tr"), (10**7, "updates need")],
)
def test_auto_leaves_a_full_gpu_for_the_cpu(memory, reason, toy, tmp_path, capsys, any_work_pays):
    more = [*BRIEF, "replay.capacity=1e5"]
    with stand_in_gpu.installed(memory) as gpu:
        if reason == "out of memory":  # as if another program took it after the checks
            torch.cuda.mem_get_info = lambda: (2**40, 2**40)
        auto = marl.train(toy, [*more, "device=auto"], out=tmp_path / "auto")
        assert gpu.free() == memory
    notices = capsys.readouterr().err
    assert "takes the CPU, as the GPU is too full" in notices
    assert reason in notices
    assert trained(auto) == trained(marl.train(toy, more, out=tmp_path / "cpu"))


def test_a_resume_leaves_a_gpu_that_has_filled_up(toy, tmp_path, capsys, any_work_pays):
    with stand_in_gpu.installed():
        run = marl.train(toy, [*BRIEF, "device=auto", "replay.capacity=1e5"], out=tmp_path / "run")
    with stand_in_gpu.installed(10**6), pytest.raises(marl.UserError, match="free on the GPU"):
        marl.resume(run.path, ["train.steps=208", "device=cuda"], trust=True)
    with stand_in_gpu.installed(choice.SPARE_BYTES):  # so it is loaded there before it gives up
        marl.resume(run.path, ["train.steps=208"], trust=True)
    assert "the GPU is too full" in capsys.readouterr().err
    assert trained(run)["learner"]["updates"] == 3
    assert "cuda" not in trained(run)["experience"]["torch"]
