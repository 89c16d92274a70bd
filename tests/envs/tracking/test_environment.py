import numpy as np
import pytest
from tracking_worlds import make, step

from marl.core.team import team
from marl.estimators.registry import ESTIMATORS

BUSY = {"agents": 2, "targets": 2, "motion": "turning", "episode_steps": 15, "range_noise": 1}


def history(env, steps, policy="orbit"):
    """Everything that a caller sees, [step, world, ...]."""
    rows = []
    for _ in range(steps):
        step(env, policy)
        metrics = np.where(env.done, list(env.metrics.values()), 0).T
        rows.append(np.hstack([env.view.observation[:, 0], env.view.reward, metrics]))
        env.restart(env.done)
    return np.array(rows)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_world_depends_on_its_own_seed_alone(estimator):
    many, one = make(5, estimator=estimator, **BUSY), make(1, estimator=estimator, **BUSY)
    history(one, 7)  # an earlier episode must leave no trace
    many.reset(np.arange(5, dtype=np.uint64))
    one.reset(np.array([3], np.uint64))
    together = history(many, 40)
    np.testing.assert_array_equal(together[:, 3], history(one, 40)[:, 0])
    assert len(np.unique(together[0], axis=0)) == 5


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_copying_the_state_continues_exactly(estimator):
    first, second = (make(4, seed, estimator=estimator, **BUSY) for seed in (1, 2))
    history(first, 22)
    for name, array in second.state().items():
        assert array.dtype.names is None, "a checkpoint holds plain arrays"
        array[...] = first.state()[name]
    np.testing.assert_array_equal(history(first, 30), history(second, 30))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_any_number_of_threads_gives_the_same_bits(estimator, monkeypatch):
    monkeypatch.setattr("marl.core.team.usable_cores", lambda: 8)
    alone = history(make(20, estimator=estimator, **BUSY), 40, "planner")
    with team(3):
        together = history(make(20, estimator=estimator, **BUSY), 40, "planner")
    np.testing.assert_array_equal(together, alone)


def test_every_policy_and_estimator_meets_the_same_targets():
    one = make(8, motion="random", estimator="particle_filter", outlier_rate=0.1)
    other = make(8, motion="random", estimator="least_squares", outlier_rate=0.1)
    for _ in range(20):
        step(one, 1.0)
        step(other, -0.2)
    np.testing.assert_array_equal(one.truth.targets, other.truth.targets)


def test_restarting_one_world_leaves_the_rest():
    env = make(3)
    history(env, 5)
    before = {name: array.copy() for name, array in env.state().items()}
    env.restart(np.array([False, True, False]))
    for name, array in env.state().items():
        np.testing.assert_array_equal(array[[0, 2]], before[name][[0, 2]])
    assert env.truth.seas["step"].tolist() == [5, 0, 5]
