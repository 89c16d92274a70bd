import numpy as np
import pytest
from kalman_tables import packed, row, unpacked
from scipy.linalg import block_diag
from tracking_worlds import episodes, make

from marl.core.plane import points
from marl.estimators import covariance, kalman, kalman_bank
from marl.estimators.estimator import PING, covariances
from marl.estimators.registry import ESTIMATORS, make_estimator
from marl.estimators.settings import FilterSettings

TIMES = 30.0 * np.arange(150)


def circling(times, centres=0):
    return centres + 200 * np.exp(1j * times / 200)


def track(name, times, vehicle, target, errors=0, scale=1, **assumptions):
    """Each estimate from ranges between two paths, which are complex numbers."""
    estimator = make_estimator(name, FilterSettings(**assumptions), 1, 1)
    slants = scale * np.hypot(abs(target - vehicle), 100) + errors
    estimates = []
    for seconds, place, slant in zip(np.diff(times, prepend=0), vehicle, slants, strict=True):
        ping = np.array([[[(place.real, place.imag, 100, slant, 0, 0)]]], PING)
        estimator.update(np.ones(1, bool), ping, seconds)
        estimates.append(estimator.estimates[0, 0].copy())
    return np.array(estimates)


def misses(estimates, target):
    return abs(points(estimates) @ [1, 1j] - target)


def test_least_squares_equals_the_library_over_its_window():
    vehicle, errors = circling(TIMES), np.random.default_rng(0).normal(size=150)
    estimates = track("least_squares", TIMES, vehicle, 50 + 80j, errors)
    assert estimates["fixed"].tolist() == [False] * 3 + [True] * 147

    squares = (np.hypot(abs(50 + 80j - vehicle), 100) + errors) ** 2 - 100**2
    rows = np.c_[2 * vehicle.real, 2 * vehicle.imag, -np.ones(150)][-30:]
    solution, residual, *_ = np.linalg.lstsq(rows, (abs(vehicle) ** 2 - squares)[-30:])
    np.testing.assert_allclose(points(estimates)[-1], solution[:2])
    expected = residual / 27 * np.linalg.inv(rows.T @ rows)[:2, :2]
    np.testing.assert_allclose(covariances(estimates)[-1], expected, rtol=1e-6)


def test_least_squares_keeps_its_estimate_while_the_positions_are_in_line():
    vehicle = np.r_[circling(TIMES[:30]), TIMES[:60]]
    target = np.r_[np.full(60, 300j), np.full(30, 900j)]
    estimates = track("least_squares", TIMES[:90], vehicle, target)
    assert misses(estimates, 300j)[-1] < 1e-6


@pytest.mark.parametrize(
    ("name", "metres"), [("least_squares", 0.01), ("kalman_bank", 0.1), ("particle_filter", 8)]
)
def test_far_from_the_origin_as_in_utm(name, metres):
    origin = 431_000 + 4_581_000j
    estimates = track(name, TIMES, circling(TIMES, origin), origin + 60)
    assert misses(estimates, origin + 60)[-50:].mean() < metres


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_range_gives_no_fix(name):
    assert not track(name, TIMES[:5], circling(TIMES[:5]), 0, np.nan)["fixed"].any()


def random_voyage(seed):
    """Uneven times, a vehicle that circles a target off centre, and errors with lost ranges."""
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(15, 45, 120))
    target = random.normal(0, 2000, 2) @ [1, 1j]
    turns = random.choice([-1, 1]) * times / random.uniform(120, 300) + random.uniform(0, 7)
    vehicle = (
        target + random.normal(0, 40, 2) @ [1, 1j] + random.uniform(150, 400) * np.exp(1j * turns)
    )
    errors = np.where(random.random(120) < 0.2, np.nan, random.normal(0, 0.5, 120))
    return times, vehicle, target, errors


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("name", "metres"), [("least_squares", 1), ("kalman_bank", 2), ("particle_filter", 15)]
)
def test_any_still_target_is_found_wherever_the_origin_lies(name, metres, seed):
    times, vehicle, target, errors = random_voyage(seed)
    here = track(name, times, vehicle, target, errors)
    assert np.median(misses(here, target)[-30:]) < metres
    shift = 4096 - 8192j
    there = track(name, times, vehicle + shift, target + shift, errors)
    assert misses(there, points(here) @ [1, 1j] + shift)[here["fixed"]].max() < 0.01


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_ranges_give_finite_estimates_that_depend_on_no_other_world(name, seed):
    """The ranges fit no target: some are 0, some shorter than the depth, and some simultaneous."""
    random, (worlds, targets, vehicles) = np.random.default_rng(seed), (3, 2, 1 + seed % 3)
    settings = FilterSettings(particles=100)
    together, alone = (make_estimator(name, settings, count, targets) for count in (worlds, 1))
    for _ in range(60):
        pings = np.zeros((worlds, targets, vehicles), PING)
        for field in PING.names:
            sizes = random.choice([0, 1, 100, 10_000], pings.shape)
            pings[field] = sizes * random.random(pings.shape)
        pings["slant"][random.random(pings.shape) < 0.3] = np.nan
        which, seconds = random.random(worlds) < 0.8, random.choice([0.0, 1.0, 30.0, 3600.0])
        together.update(which, pings, seconds)
        alone.update(which[-1:], pings[-1:], seconds)
        assert together.estimates[-1].tolist() == alone.estimates[0].tolist()
        fixed = together.estimates[together.estimates["fixed"]]
        assert np.isfinite(points(fixed)).all()
        spreads = np.linalg.eigvalsh(covariances(fixed))
        assert (spreads[:, 0] >= -1e-6 * spreads[:, 1]).all()
    assert len(fixed)


def test_one_filter_equals_the_textbook_matrices():
    generator = np.random.default_rng(0)
    root = generator.normal(size=(5, 5))
    mean, cov = np.array([300, 100, 0.2, -0.1, 1.01]), root @ root.T
    table, link = packed([mean], [cov], kalman.ROWS), np.zeros(5)
    one, twin = table[0, :, 0], table[0, :, 1]

    kalman.predict(one, 30.0, 0.5)
    slant, variance = kalman.expect(one, link, 10.0, 20.0, 100.0)
    covariance.correct(kalman.PARTS, one, link, 3.0, 1 / (variance + 4))
    motion = np.eye(5) + 30 * np.diag([1, 1, 0], 2)
    mean, cov = motion @ mean, motion @ (cov + np.diag([0, 0, 0.5, 0.5, 0])) @ motion.T
    distance = np.linalg.norm([*(mean[:2] - [10, 20]), 100])
    gradient = np.r_[1.01 * (mean[:2] - [10, 20]) / distance, 0, 0, distance]
    gain = cov @ gradient / (gradient @ cov @ gradient + 4)
    mean, cov = mean + 3 * gain, cov - np.outer(gain, gradient) @ cov
    means, covs = unpacked(table, 5)
    assert slant == pytest.approx(1.01 * distance)
    np.testing.assert_allclose(means[0], mean)
    np.testing.assert_allclose(covs[0], cov, atol=1e-8)

    twin[:] = one
    kalman_bank.split(one, twin, link)
    means, covs = (values[:2] for values in unpacked(table, 5))
    np.testing.assert_allclose(means.mean(axis=0), mean)
    between = np.cov(means.T, bias=True)
    assert between[:2, :2].trace() == pytest.approx(0.85**2 * np.linalg.eigvalsh(cov[:2, :2])[1])
    np.testing.assert_allclose(covs.mean(axis=0) + between, cov, atol=1e-8)


def test_a_turn_rotates_the_velocity_and_adds_doubt_across_it():
    root = np.random.default_rng(0).normal(size=(5, 5))
    table = packed([[1, 2, 0.4, 0, 1]], [root @ root.T], kalman.ROWS)
    covariance.rotate_velocity(kalman.PARTS, table[0, :, 0], 0.6, 0.8)
    covariance.doubt_velocity(kalman.PARTS, table[0, :, 0], 0.5**2, 0.0)
    rotation = block_diag(np.eye(2), [[0.6, -0.8], [0.8, 0.6]], 1)
    across = 0.5 * np.array([0, 0, -0.32, 0.24, 0])
    expected = rotation @ root @ root.T @ rotation.T + np.outer(across, across)
    means, covs = unpacked(table, 5)
    np.testing.assert_allclose(means[0], [1, 2, 0.24, 0.32, 1], atol=1e-12)
    np.testing.assert_allclose(covs[0], expected, atol=1e-12)


def test_the_columns_that_only_fill_a_pack_stay_out_of_the_bank():
    estimator = make_estimator("kalman_bank", FilterSettings(filters=13), 1, 1)
    for place in circling(TIMES):
        ping = np.array([[[(place.real, place.imag, 0, abs(place - 70), 0, 0)]]], PING)
        estimator.update(np.ones(1, bool), ping, 30)
        weights = row(estimator.banks[0, 0], kalman.WEIGHT)
        assert (weights > 0).tolist() == [True] * 13 + [False] * 3


def test_the_bank_copes_with_a_wrong_scale_echoes_gaps_and_uneven_steps():
    generator = np.random.default_rng(0)
    times = np.cumsum(generator.uniform(5, 60, 200))
    target = 100 + (0.3 + 0.1j) * times
    errors = generator.uniform(-1, 1, 200)
    errors[20::15] += 120
    errors[130:160] = np.nan
    estimates = track("kalman_bank", times, circling(times, target - 40), target, errors, 0.98)
    assert misses(estimates, target)[100:].max() < 2
    assert estimates["var_x"][159] > 10 * estimates["var_x"][129]
    assert (estimates["vx"][-1], estimates["vy"][-1]) == pytest.approx((0.3, 0.1), abs=0.01)


@pytest.mark.parametrize(("before", "after"), [(0.4, 0.4j), (0, 0.3 + 0.3j), (0.4j, 0)])
def test_the_bank_follows_a_manoeuvre_that_throws_one_motion_model(before, after):
    target = 30 * np.cumsum(np.where(TIMES < 2400, before, after))
    paths = TIMES, circling(TIMES, target + 30), target
    assert misses(track("kalman_bank", *paths), target)[80:].max() < 50
    assert misses(track("kalman_bank", *paths, turn_rate=0), target)[80:].max() > 100


def test_the_bank_starts_again_at_the_third_range_that_nothing_explains():
    target = np.where(np.arange(150) < 70, 0, 600)
    estimates = track(
        "kalman_bank",
        TIMES,
        circling(TIMES, target + 50) + 100 * (target > 0),
        target,
        0,
        turn_rate=0,
    )
    assert estimates["ranges"][70:74].tolist() == [71, 72, 1, 2]
    assert misses(estimates, target)[-1] < 1


def test_the_bank_is_near_the_bound_and_honest_about_it():
    matched = {"velocity_noise": 0, "turn_rate": 0}
    env = make(300, estimator="kalman_bank", range_jitter=0, range_noise=3**-0.5, filter=matched)
    results = episodes(env, "orbit")
    assert 0.8 < np.nanmean(results["rms_error_m"]) / np.nanmean(results["bound_m"]) < 1.5
    assert 0.9 < np.nanmean(results["coverage"]) < 0.99


def test_the_particle_filter_follows_moving_targets():
    results = episodes(make(40, estimator="particle_filter"), "orbit")
    assert np.nanmedian(results["error_m"]) < 10
