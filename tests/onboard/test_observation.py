import numpy as np
import pytest
from tracking_worlds import make, step

from marl.core.plane import points
from marl.envs.tracking import sensors
from marl.estimators.registry import ESTIMATORS
from marl.onboard.observation import EXTENDED_OWN, NEIGHBOUR, OWN, TARGET, TEAMMATE


@pytest.mark.parametrize("observation", ["egocentric", "classic", "extended"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_with_the_ranges_held_the_truth_changes_no_observation(estimator, observation, monkeypatch):
    settings = {"agents": 2, "targets": 2, "estimator": estimator, "observation": observation}
    real, moved = make(4, **settings), make(4, **settings)
    real.privileged_is_read = moved.privileged_is_read = True
    moved.truth.targets["x"] += 3000
    moved.truth.targets["vy"] += 1
    for _ in range(30):
        step(real)
        with monkeypatch.context() as patch:
            patch.setattr(sensors, "sense", lambda *given: sensors.take_fixes(*given[:3]))
            moved.minds.pings[:] = real.minds.pings
            step(moved)
        np.testing.assert_array_equal(real.view.observation, moved.view.observation)
        assert (real.view.privileged[..., 2] != moved.view.privileged[..., 2]).all()
        assert (real.view.reward != moved.view.reward).all()


def test_egocentric_features_by_hand():
    env = make(agents=2, targets=2)
    minds = env.minds
    for records in (minds.vehicles, minds.logbooks, minds.estimates):
        records[:] = 0

    def write(record, **values):
        for name, value in values.items():
            record[name] = value

    write(minds.vehicles[0, 0], x=100, ahead_y=1)  # heading north
    write(minds.vehicles[0, 1], x=100, y=300, ahead_x=1)
    write(minds.logbooks[0, 0], drift_x=0.2)
    write(minds.pings[0, 1, 0], slant=np.nan, depth=50)
    write(minds.contacts[0, 1, 0], range=410, rate=-0.3, age=30, x=100, y=-60)
    write(minds.estimates[0, 1], x=-300, vy=0.4, var_x=75, var_y=25, ranges=15, fixed=True)
    write(minds.estimates[0, 0], x=100, y=400, var_x=1, fixed=True)
    minds.assigned[:], minds.risks[:] = (1, 0), (0, 0.01, 0.25)
    env.onboard.observe(np.ones(1, bool), env.view.observation)

    vehicle = [0, -0.2, 0, 0.3, 1.5]
    contact = [0.41, 3 * np.exp(-4.1), -0.3, 0.2, -0.06, 0, 0.25]
    target = [0, 1, 0.4, 3 * np.exp(-4), 0.4, 0, np.log(100) / 10]
    doubt = [0.5, -0.5, 0]
    teammate = [1, 0, 0.3, 3 * np.exp(-3), 0, -1]
    other = [1, 0, 0.4, 3 * np.exp(-4), 0, 0, np.log(1.01) / 10, 0.9]
    expected = vehicle + contact + target + doubt + teammate + other
    np.testing.assert_allclose(env.view.observation[0, 0], expected, atol=1e-4)


def test_the_extended_observation_has_one_size_for_any_fleet():
    small, large = (make(agents=n, targets=n, observation="extended") for n in (1, 5))
    assert small.view.observation.shape[2] == large.view.observation.shape[2]
    assert not small.view.observation[..., EXTENDED_OWN:].any()
    places = points(large.truth.vehicles)[0]
    nearest = np.sort(np.linalg.norm(places - places[0], axis=1))[1:3]
    seen = large.view.observation[0, 0, EXTENDED_OWN + 2 :: NEIGHBOUR]
    np.testing.assert_allclose(seen, np.minimum(nearest / 1000, 2), rtol=1e-5)


def test_a_vehicle_works_out_the_current_from_its_own_track():
    env = make(5, estimator="least_squares")
    step(env)
    np.testing.assert_allclose(env.minds.logbooks["drift_x"][:, 0], env.truth.seas["current_x"])
    np.testing.assert_allclose(env.minds.logbooks["drift_y"][:, 0], env.truth.seas["current_y"])


@pytest.mark.parametrize(("agents", "targets"), [(1, 1), (3, 2)])
def test_entity_blocks_are_declared_at_every_fleet_size(agents, targets):
    group = make(agents=agents, targets=targets).groups["vehicles"]
    blocks = [(block.count, block.features) for block in group.entities]
    assert blocks == [(agents - 1, TEAMMATE), (targets - 1, TARGET)]
    assert group.own_size == OWN
