import numpy as np
import pytest
from tracking_worlds import episodes, make, place, step

import marl
from marl.core.plane import points


def test_orbit_settles_on_its_circle():
    env = make(20, motion="static", max_current=0, max_start_distance=700)
    for _ in range(100):
        step(env, "orbit")
    away = np.linalg.norm(points(env.truth.vehicles) - points(env.truth.targets), axis=-1)
    np.testing.assert_allclose(away, 180, atol=5)


def test_assign_orbit_sends_a_vehicle_to_the_target_that_is_nearest_to_none():
    env = make(agents=2, targets=2, estimator="least_squares")
    env.minds.clocks["step"] = 50
    place(env.minds.vehicles, (0, 0), (0, 1000))
    env.minds.vehicles["heading"] = 0
    place(env.minds.estimates, (0, 500), (0, -600))
    env.minds.estimates["fixed"] = True
    env.minds.pings["slant"] = np.nan
    env.onboard.update(np.ones(1, bool), 0.0)
    assert env.scripted_actions("orbit", "vehicles").ravel().tolist() == [1, -1]
    assert env.scripted_actions("assign-orbit", "vehicles").ravel().tolist() == [-1, -1]


def test_assign_orbit_keeps_a_fleet_clear():
    plain, careful = (
        episodes(make(100, agents=3, targets=3), policy) for policy in ("orbit", "assign-orbit")
    )
    assert plain["collision_vehicle"].mean() > 0.15
    assert careful["collision_vehicle"].mean() < 0.03


def test_an_orbit_with_lead_holds_its_circle_in_a_current():
    def stray(lead):
        env = make(20, motion="static", max_start_distance=500, script={"lead": lead})
        for _ in range(100):
            step(env, "orbit")
        away = np.linalg.norm(points(env.truth.vehicles) - points(env.truth.targets), axis=-1)
        return np.median(abs(away - 180))

    assert stray(1) < stray(0) / 2


def test_the_planner_finds_a_target_and_stays_near_it():
    results = episodes(make(30, max_start_distance=600), "planner")
    assert results["success"].mean() >= 0.9
    assert np.median(results["return"]) > 330  # of 400


@pytest.mark.parametrize("noise", [0.3, 3, 10])
def test_the_default_estimator_needs_no_hint_of_the_noise(noise, tmp_path):
    (path := tmp_path / "a.yaml").write_text(f"env: {{name: tracking, range_noise: {noise}}}")
    metrics = marl.evaluate(path, policies=["assign-orbit"], episodes=256)["metrics"]
    assert metrics["lost"]["mean"] <= 0.08
