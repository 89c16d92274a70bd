import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import pdist
from tracking_worlds import make, place, step

from marl.core.plane import points
from marl.envs.tracking.conditions import mantegna_sigma
from marl.envs.tracking.settings import TrackingSettings


def target_velocities(steps=50, worlds=200, **settings):
    """Complex numbers, [step, world], from the positions alone."""
    env = make(worlds, estimator="least_squares", **settings)
    path = []
    for _ in range(steps + 1):
        path.append(points(env.truth.targets)[:, 0] @ [1, 1j])
        step(env)
    return np.diff(path, axis=0) / 30


def range_errors(**settings):
    env = make(20_000, estimator="least_squares", range_limit=1e5, **settings)
    planar = np.linalg.norm(points(env.truth.targets) - points(env.truth.vehicles), axis=-1)
    return (env.minds.pings["slant"][..., 0] - 1.01 * np.hypot(planar, env.truth.targets["depth"]))[
        :, 0
    ]


def test_vehicles_start_apart_and_take_targets_in_turn():
    env = make(500, agents=3, targets=5, estimator="least_squares")
    vehicles, targets = points(env.truth.vehicles), points(env.truth.targets)
    assert 990 < abs(vehicles).max() <= 1000
    assert 200 <= min(pdist(fleet).min() for fleet in vehicles) < 220
    away = np.linalg.norm(targets - vehicles[:, [0, 1, 2, 0, 1]], axis=-1)
    assert (away.min(), away.max()) == pytest.approx((40, 1000), abs=3)
    assert set(env.truth.targets["depth"].flat) <= set(range(15, 301))


def test_static_targets_stay_put_in_a_current():
    assert not target_velocities(motion="static").any()


def test_linear_targets_keep_a_velocity_within_the_speeds():
    velocities = target_velocities(min_target_speed=0.2, max_target_speed=0.5)
    np.testing.assert_allclose(velocities - velocities[0], 0, atol=1e-9)
    assert (abs(velocities).min(), abs(velocities).max()) == pytest.approx((0.2, 0.5), abs=0.01)


def test_random_targets_keep_their_speed_and_forget_their_course():
    velocities = target_velocities(motion="random", min_target_speed=0.6)
    np.testing.assert_allclose(abs(velocities), 0.6)
    assert abs(np.mean(velocities[1:] / velocities[:-1])) < 0.03


def test_levy_targets_are_capped_and_turned_back():
    speeds = abs(target_velocities(motion="levy", min_target_speed=0.6))
    assert speeds.max() == pytest.approx(0.6)
    assert np.median(speeds) < 0.5
    env = make(motion="levy", min_target_speed=0.6, estimator="least_squares")
    for _ in range(20):
        place(env.truth.targets, (801, -801))
        step(env)
        assert env.truth.targets["x"] < 801
        assert env.truth.targets["y"] > -801
    assert mantegna_sigma(1.5) == pytest.approx(0.6966, abs=1e-4)


def test_turning_targets_run_straight_legs():
    velocities = target_velocities(400, motion="turning", min_target_speed=0.2)
    turns = np.angle(velocities[1:] / velocities[:-1]).T
    legs = np.concatenate([np.diff(np.flatnonzero(abs(row) > 1e-9), prepend=-1) for row in turns])
    assert (legs.min(), legs.max()) == (35, 100)
    assert (turns.min(), turns.max()) == pytest.approx((-np.pi / 2, np.pi / 2), abs=0.03)


def test_rudders_are_clipped_and_the_right_key_turns_to_starboard():
    env = make(estimator="least_squares")
    heading = env.truth.vehicles["heading"].item()
    step(env, 7 * env.steer("vehicles", right=1, up=0))
    assert env.truth.vehicles["heading"].item() == pytest.approx(heading - 0.3)


def test_ranges_have_jitter_and_losses():
    errors = range_errors()
    assert np.isnan(errors).mean() == pytest.approx(0.1, abs=0.01)
    assert (np.nanmin(errors), np.nanmax(errors)) == pytest.approx((-1, 1), abs=0.01)


def test_ranges_have_gaussian_noise_and_echoes():
    assert range_errors(range_loss=0, range_jitter=0, range_noise=10).std() == pytest.approx(
        10, 0.02
    )
    errors = range_errors(range_loss=0, range_jitter=0, outlier_rate=0.2)
    echoes = errors[errors > 1e-6]
    assert len(echoes) / len(errors) == pytest.approx(0.2, abs=0.01)
    assert (echoes.min(), echoes.max()) == pytest.approx((50, 300), abs=1)


def test_no_range_comes_from_beyond_the_limit():
    env = make(5000, estimator="least_squares", range_loss=0, range_jitter=0, range_scale=1)
    planar = np.linalg.norm(points(env.truth.targets) - points(env.truth.vehicles), axis=-1)
    np.testing.assert_array_equal(np.isnan(env.minds.pings["slant"][..., 0]), planar > 900)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"min_target_speed": 0.7}, "min_target_speed"),
        ({"agents": 2, "start_extent": 10}, "start_extent"),
        ({"estimator": "kalman"}, "kalman_bank"),
    ],
)
def test_impossible_settings_are_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        TrackingSettings(**settings)


def test_a_share_of_targets_dive_at_their_speed_between_the_two_depths():
    env = make(400, diving=0.25, dive_speed=0.3, min_depth=10, max_depth=200, target_clearance=0)
    depths = [env.truth.targets["depth"][:, 0].copy()]
    for _ in range(60):
        env.step({"vehicles": np.zeros((400, 1, 1), np.float32)})
        depths.append(env.truth.targets["depth"][:, 0].copy())
    dives = np.ptp(depths, axis=0) > 0
    assert dives.mean() == pytest.approx(0.25, abs=0.06)
    own = np.array(depths)[:, dives]
    assert (own.min(0).tolist(), own.max(0).tolist()) == ([10] * dives.sum(), [200] * dives.sum())
    assert np.median(abs(np.diff(own, axis=0))) == pytest.approx(9)
