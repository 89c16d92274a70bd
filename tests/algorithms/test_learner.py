"""A learner that is cut short can be saved, and goes on as if it had not been."""

from copy import deepcopy
from itertools import count

import numpy as np
import pytest
from toys import advance, toy_training

from marl.core.signals import Abandoned


@pytest.mark.parametrize(
    ("kind", "overrides"),
    [
        ("off_policy", ["train.steps_per_update=2", "train.warmup=32"]),
        ("on_policy", ["algorithm.name=mappo", "algorithm.rollout=5", "algorithm.epochs=1"]),
    ],
)
def test_learning_that_a_signal_abandons_is_finished_by_a_second_call(kind, overrides, monkeypatch):
    with toy_training(*overrides) as state:
        advance(state, 40)
        expected = deepcopy([state.learner.state(), state.learner.experience()])

    def check_signals(calls=count()):  # noqa: B008
        if next(calls) == 2:
            raise Abandoned

    monkeypatch.setattr(f"marl.algorithms.{kind}.learner.check_signals", check_signals)
    with toy_training(*overrides) as state:
        with pytest.raises(Abandoned):
            advance(state, 40)
        learner = state.learner
        learner.load_experience(deepcopy(learner.experience()))
        learner.learn(40)
        np.testing.assert_equal([learner.state(), learner.experience()], expected)


def test_a_step_without_an_outcome_leaves_no_sequence_in_replay():
    with toy_training("algorithm.name=mahrsac") as state:
        state.learner.act(state.env.views, 0)
        assert state.learner.replay.sequences.begun == 0
