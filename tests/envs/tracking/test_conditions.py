import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from tracking_worlds import make, preset, step

from marl.config.load import load_experiment
from marl.core.errors import UserError
from marl.core.plane import points

QUICK = {"estimator": "least_squares", "depth_unknown": 0}


def test_an_interval_is_drawn_for_each_episode_and_the_vehicle_is_told_its_middle():
    env = make(1000, vehicle_speed=[0.8, 1.2], echo_steps=[3, 5], max_current=0, **QUICK)
    speeds = []
    for _ in range(2):
        before = points(env.truth.vehicles)
        step(env)
        speeds.append(np.linalg.norm(points(env.truth.vehicles) - before, axis=-1).ravel() / 30)
        env.restart(np.arange(1000) < 500)
    assert np.quantile(speeds[0], [0, 0.5, 1]) == pytest.approx([0.8, 1, 1.2], abs=0.02)
    assert np.isclose(*speeds, rtol=1e-9).tolist() == [False] * 500 + [True] * 500
    shares = np.bincount(env.truth.rules["echo_steps"]) / 1000
    assert shares == pytest.approx([0, 0, 0, 1 / 3, 1 / 3, 1 / 3], abs=0.05)
    assert env.onboard.mission.vehicle_speed == 1
    assert "range_loss" not in env.minds.rules.dtype.names


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("range_noise=[10, 1]", r"env.range_noise: an interval is \[low, high\]"),
        ("range_loss=[0, 2]", "env.range_loss.1: should be less than or equal to 1"),
        ("range_noise=[1, 2, 3]", "env.range_noise: .* at most 2 items"),
        ("range_noise=yes", "should be a number"),
        ("max_target_speed=[0.1, 0.6]", r"min_target_speed \(0.2\) is over"),
        ("motion=[linear, wonder]", "wander"),
        ("motion=[]", "not a choice"),
        ("estimator=kalman_bank", "needs a depth"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(UserError, match=message):
        load_experiment("sea", [f"env.{override}"])


def velocities(env, steps):
    """Of the first target, as complex numbers, [world, step]."""
    rows = []
    for _ in range(steps):
        step(env)
        rows.append(env.truth.targets["vx"][:, 0] + 1j * env.truth.targets["vy"][:, 0])
    return np.transpose(rows)


def test_a_target_stops_and_goes_every_ten_to_thirty_minutes():
    moving = velocities(make(100, motion="stop_go", **QUICK), 300) != 0
    spells = np.concatenate([np.diff(np.flatnonzero(np.diff(row))) for row in moving])
    assert (spells.min(), spells.max()) == (20, 60)
    assert moving[:, 0].mean() == pytest.approx(0.5, abs=0.15)


def test_each_target_draws_its_motion_and_a_wanderer_turns_at_random():
    velocity = velocities(make(300, motion=["Static", "wander"], wander_turn=0.1, **QUICK), 30)
    moving = velocity[velocity[:, 0] != 0]
    assert len(moving) == pytest.approx(150, abs=30)
    assert np.angle(moving[:, 1:] / moving[:, :-1]).std() == pytest.approx(0.1, rel=0.05)


def test_utrackings_targets_turn_by_their_share_of_the_vehicles_speed():
    velocity = velocities(preset("utracking", 100, **QUICK), 200)
    turns = np.angle(velocity[:, 1:] / velocity[:, :-1]) / abs(velocity[:, 1:])
    turns = turns[abs(turns) > 1e-9]
    assert (abs(turns).min(), abs(turns).max()) == pytest.approx((0.6, 1.5), abs=0.02)
    assert (turns > 0).mean() == pytest.approx(0.5, abs=0.08)


def test_a_lagging_turn_nears_the_rudder_as_an_exponential():
    env = make(turn_lag=30, **QUICK)
    for count in range(1, 4):
        before = env.truth.vehicles["heading"].item()
        step(env, 1.0)
        turn = env.truth.vehicles["heading"].item() - before
        assert turn == pytest.approx(0.3 * (1 - np.exp(-count)))


def test_a_huddle_and_a_shoal_keep_their_distances():
    truth = preset("utracking-fleet", 30, **QUICK).truth
    for bodies in np.hstack([points(truth.vehicles), points(truth.targets)]):
        assert 30 <= pdist(bodies).min() < pdist(bodies).max() <= 500
    truth = preset("sea-fleet", 30, **QUICK).truth
    for vehicles, targets in zip(points(truth.vehicles), points(truth.targets), strict=True):
        assert pdist(targets).max() <= 600
        assert pdist(vehicles).min() >= 200
        assert (
            40 <= cdist(vehicles, targets).min() <= cdist(vehicles, targets).diagonal().max() <= 850
        )
