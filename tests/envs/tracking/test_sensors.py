from itertools import groupby

import numpy as np
import pytest
from tracking_worlds import make, step

from marl.core.plane import points

CLEAN = {
    "estimator": "least_squares",
    "range_jitter": 0,
    "range_scale": 1,
    "range_loss": 0,
    "range_limit": 1e5,
}


def listened(steps=100, **settings):
    """The pings of 200 worlds, with the true distance and depth. Each is [world, step]."""
    env, rows = make(200, **CLEAN | settings), []
    for _ in range(steps):
        step(env)
        away = np.linalg.norm(points(env.truth.vehicles) - points(env.truth.targets), axis=-1)
        rows.append((env.pings[:, 0].copy(), away, env.truth.targets["depth"].copy()))
    return (np.hstack(column) for column in zip(*rows, strict=True))


def run_lengths(mask):
    """Of the runs of True that neither end of a row cuts short."""
    rows = ([(value, len(list(run))) for value, run in groupby(row)][1:-1] for row in mask)
    return np.array([length for row in rows for value, length in row if value])


def test_echoes_come_in_runs_and_only_lengthen():
    pings, away, depth = listened(echo_rate=0.13, echo_steps=5, range_offset=2)
    excess = pings["slant"] - np.hypot(away, depth) - 2
    echo = abs(excess) > 1e-6
    assert echo.mean() == pytest.approx(0.13, abs=0.02)
    assert 50 <= excess[echo].min() < excess[echo].max() <= 300
    assert not (run_lengths(echo) % 5).any()


def test_a_bounce_comes_from_the_image_in_the_seabed():
    pings, away, depth = listened(bounce_rate=0.3, seabed_gap=30)
    bounced = np.isclose(pings["slant"], np.hypot(away, depth + 60))
    assert bounced.mean() == pytest.approx(0.3, abs=0.02)
    np.testing.assert_allclose(pings["slant"][~bounced], np.hypot(away, depth)[~bounced])


def test_silences_last_their_time_and_false_ranges_come_from_nothing():
    pings, *_ = listened(400, dropout_rate=0.2, dropout_steps=20)
    silent = np.isnan(pings["slant"])
    assert silent.mean() == pytest.approx(0.2, abs=0.03)
    assert not (run_lengths(silent) % 20).any()
    pings, *_ = listened(range_loss=1, false_rate=0.1, range_limit=900)
    assert np.isfinite(pings["slant"]).mean() == pytest.approx(0.1, abs=0.01)
    assert np.nanmean(pings["slant"]) == pytest.approx(450, rel=0.05)


def test_a_late_range_is_the_earlier_one_with_its_place_and_age():
    prompt, late = (next(listened(10, range_delay=delay)) for delay in (0, 2))
    for field in ("x", "y", "slant"):
        np.testing.assert_array_equal(late[field][:, 2:], prompt[field][:, :-2])
    assert np.isnan(late["slant"][:, 0]).all()
    assert (late["age"][:, 1:] == 60).all()


def test_between_pings_a_driver_may_repeat_itself():
    sparse, repeated = (next(listened(9, range_every=3, repeat_rate=x))["slant"] for x in (0, 1))
    assert np.isfinite(sparse).all(axis=0).tolist() == [False, False, True] * 3
    np.testing.assert_array_equal(repeated[:, 2:8], sparse[:, [2, 2, 2, 5, 5, 5]])


def test_the_depth_given_is_off_or_missing_and_does_not_follow_a_drift():
    pings, _, depth = listened(min_depth=300, depth_error=-50, depth_drift=2)
    np.testing.assert_allclose(pings["depth"], 250)
    assert np.diff(depth).std() == pytest.approx(2, rel=0.03)
    env = make(400, estimator="mixture_kalman", depth_unknown=0.2)
    assert np.isnan(env.pings["depth"]).mean() == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize(
    ("observation", "column", "metres"), [("egocentric", 11, 200), ("classic", 7, 1000)]
)
def test_with_no_depth_given_a_vehicle_observes_the_estimated_one(observation, column, metres):
    env = make(20, estimator="mixture_kalman", depth_unknown=1, observation=observation)
    for _ in range(5):
        seen = env.views["vehicles"].observation[:, 0]
        depth = env.minds.estimates["depth"][:, 0]
        assert np.isfinite(seen).all()
        np.testing.assert_allclose(seen[:, column] * metres, depth, 1e-5)
        step(env)


def test_a_vehicle_reads_its_position_and_heading_with_errors():
    env = make(2000, position_noise=3, compass_bias=0.17, compass_noise=0.02, **CLEAN)
    assert (points(env.fixes) - points(env.truth.vehicles)).std() == pytest.approx(3, rel=0.05)
    error = env.fixes["heading"] - env.truth.vehicles["heading"]
    assert (error.mean(), error.std()) == pytest.approx((0.17, 0.02), abs=0.002)
    np.testing.assert_array_equal(points(env.pings)[:, 0], points(env.fixes))


def test_messages_come_in_their_turn_a_step_late_and_only_within_range():
    link = {"message_every": 4, "message_loss": 0.2, "message_range": 1000}
    env = make(500, agents=2, shared_mind=False, **link, **CLEAN)
    assert (env.minds.ages[:, 1] == np.inf).all()
    for count in range(5):
        near = np.linalg.norm(np.diff(points(env.truth.vehicles), axis=1)[:, 0], axis=-1) <= 1000
        step(env)
        heard = (env.minds.ages[:, 1] == 30).reshape(-1, 2)
        assert not heard[~near].any()
        assert heard[near].mean() == pytest.approx(0.8 * (count % 4 == 0), abs=0.06)
