"""What needs a real GPU. `scripts/check-gpu` runs it."""

import numpy as np
import pytest
import torch
from toys import advance, toy_training

import marl
from marl.algorithms.registry import ALGORITHMS
from marl.runs.folder import Run

GPU = "cuda"
NAMES = [name for name in ALGORITHMS.entries if not ALGORITHMS.settings(name).asynchronous]
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def named(name):
    """Every algorithm takes discrete actions."""
    return [f"algorithm.name={name}", "env={discrete: true, agents: 2}"]


def learner_of(result):
    return Run.open(result.path).read("last")["learner"]


@pytest.mark.parametrize("name", NAMES)
def test_it_trains_and_resumes(name, toy, tmp_path):
    overrides = [*named(name), f"device={GPU}"]
    whole = learner_of(marl.train(toy, [*overrides, "train.steps=640"], out=tmp_path / "whole"))
    half = marl.train(toy, [*overrides, "train.steps=320"], out=tmp_path / "halves")
    resumed = learner_of(marl.resume(half.path, ["train.steps=640"], trust=True))
    assert resumed["updates"] == whole["updates"] > 0
    for key, expected in whole["groups"]["team"].items():  # a GPU's sums may differ in order
        np.testing.assert_allclose(resumed["groups"]["team"][key], expected, atol=1e-3, err_msg=key)


@pytest.mark.parametrize(("first", "second"), [("cpu", GPU), (GPU, "cpu")])
def test_a_checkpoint_moves_between_devices(first, second, toy, tmp_path):
    overrides = ["algorithm.name=mahrsac", "replay.prioritized=true", "algorithm.normalize=true"]
    begun = marl.train(toy, [*overrides, f"device={first}"], out=tmp_path / "run")
    updates = learner_of(begun)["updates"]
    moved = marl.resume(begun.path, ["train.steps=640", f"device={second}"], trust=True)
    assert learner_of(moved)["updates"] == updates + 10
    assert marl.evaluate(moved.path, trust=True)["metrics"]["return"]["mean"] == 5


@pytest.mark.parametrize("name", NAMES)
def test_a_captured_update_learns_what_an_uncaptured_one_does(name):
    def losses(captured):
        overrides = [*named(name), f"algorithm.cuda_graph={captured}"]
        with toy_training(*overrides, device=torch.device(GPU)) as state:
            advance(state, 640)
            return state.learner.statistics(state.step, clear=False)

    assert losses(captured=True) == pytest.approx(losses(captured=False), rel=0.02, abs=1e-3)
