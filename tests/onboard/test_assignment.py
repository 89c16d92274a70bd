import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from tracking_worlds import make, step

from marl.core.plane import points


@pytest.mark.parametrize(("agents", "targets"), [(6, 6), (2, 5), (3, 2)])
def test_the_total_distance_is_that_of_scipy(agents, targets):
    env = make(50, agents=agents, targets=targets, range_limit=1e5, range_loss=0)
    for _ in range(3):
        step(env)
    offsets = points(env.truth.vehicles)[:, :, None] - points(env.minds.estimates)[:, None]
    for away, assigned in zip(np.linalg.norm(offsets, axis=-1), env.minds.assigned, strict=True):
        # A spare vehicle takes its nearest target.
        spare = np.tile(away.min(axis=1, keepdims=True), max(agents - targets, 0))
        costs = np.hstack([away, spare])
        assert len(set(assigned)) == min(agents, targets)
        least = costs[linear_sum_assignment(costs)].sum()
        assert away[range(agents), assigned].sum() == pytest.approx(least)


def test_the_vehicle_that_is_not_needed_elsewhere_searches():
    env = make(200, agents=2, targets=2)
    fixed = env.minds.estimates["fixed"]
    half_found = np.flatnonzero(fixed.sum(axis=1) == 1)
    assert len(half_found) > 10
    for world in half_found:
        found = fixed[world].argmax()
        away = points(env.truth.vehicles)[world] - points(env.minds.estimates)[world, found]
        assert env.minds.assigned[world, np.linalg.norm(away, axis=1).argmax()] != found
