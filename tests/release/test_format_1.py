"""A run that the first release wrote opens, whole, and goes on. Never write it again.

`format-1` is `marl train` of its own config.yaml, stopped in mid-episode. It has attention,
recurrent states, priorities, a normaliser and Kalman filters. The figures here are what that
release gave for it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released import held_and_stored

import marl
from marl.runs.metrics import read_metrics

STEP = 240
ACTIONS = [[-0.030208, 0.032292], [-0.028513, 0.031965]]
RETURN = 38.0564


@pytest.fixture
def run(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "run"))


def test_all_that_it_stores_is_taken_up(run):
    np.testing.assert_equal(*held_and_stored(run))


def test_its_policy_acts_and_scores_as_it_did(run, cli):
    actor = marl.load_policy(run, checkpoint="last")
    observation = np.sin(np.arange(2 * 36.0)).reshape(1, 2, 36)
    actions = [actor.act(observation).ravel() for _ in range(2)]
    np.testing.assert_allclose(actions, ACTIONS, atol=1e-5)
    scores = json.loads(cli("eval", run, "--episodes", 8, "--json").out)
    assert scores["metrics"]["return"]["mean"] == pytest.approx(RETURN, abs=1e-3)


@pytest.mark.parametrize("checkpoint", ["last", "best", STEP])
def test_it_resumes(run, checkpoint):
    before = [row for row in read_metrics(run) if row["step"] <= 80]
    result = marl.resume(run, [f"train.steps={STEP + 80}"], checkpoint=checkpoint)
    rows = read_metrics(result.path)
    assert rows[: len(before)] == before
    assert rows[-1]["step"] == STEP + 80
    assert rows[-1]["learner/updates"] == (STEP + 80 - 80) / 16
