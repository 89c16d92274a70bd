"""A tiny run of each kind, as a release wrote it, resumes, scores and flies. Never write one again.

Each folder in `runs/` is `marl train` of its own config.yaml. `expected.json` is what the same
release measured with tests/released.py, and `policy.onnx` what it exported for one vehicle.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released import acted, flown, held_and_stored, scored

import marl
from marl.runs.metrics import read_metrics

RUNS = sorted((Path(__file__).parent / "runs").iterdir())
FLOWN = [run for run in RUNS if (run / "policy.onnx").exists()]


def name(run):
    return run.name


def expected(run, figure):
    return json.loads((run / "expected.json").read_text())[figure]


def improved(run):
    """Whether its estimator has changed since, and with it what the policy is shown."""
    return "estimator: mixture_kalman" in (run / "config.yaml").read_text()


@pytest.mark.parametrize("run", RUNS, ids=name)
def test_it_acts_and_scores_as_it_did(run):
    actions = acted(run)
    for group, before in expected(run, "actions").items():
        np.testing.assert_allclose(actions[group], before, atol=1e-5)
    assert scored(run) == pytest.approx(
        expected(run, "return"), rel=0.05 if improved(run) else 1e-4
    )


@pytest.mark.parametrize("run", RUNS, ids=name)
def test_all_that_it_stores_is_taken_up(run):
    np.testing.assert_equal(*held_and_stored(run))


@pytest.mark.parametrize("run", RUNS, ids=name)
def test_it_resumes_and_goes_on_learning(run, tmp_path):
    before = read_metrics(run)
    steps = int(before[-1]["step"]) + 40
    result = marl.resume(shutil.copytree(run, tmp_path / "run"), [f"train.steps={steps}"])
    rows = read_metrics(result.path)
    assert rows[: len(before)] == before
    assert rows[-1]["step"] >= steps
    assert rows[-1]["learner/updates"] > before[-1]["learner/updates"]


@pytest.mark.parametrize("run", FLOWN, ids=name)
def test_its_exported_policy_flies_as_it_did_and_so_does_a_new_export(run, cli):
    assert cli("export", run, "env.agents=1", "env.targets=1", "--from", "last").status == 0
    stored, fresh = flown(run / "policy.onnx"), flown("policy.onnx")
    np.testing.assert_allclose(stored, fresh, rtol=1e-4, atol=1e-5)
    slack = [0.02, 2, 2] if improved(run) else 1e-4 * np.abs(stored) + 1e-5  # rudder, x, y
    assert (np.abs(np.subtract(stored, expected(run, "flight"))) <= slack).all()
