import numpy as np
import pytest
from range_logs import loops, make_log, misses, turning, yo_yo_log
from scipy.stats import multivariate_normal

from marl.estimators.settings import FilterSettings
from marl.logs import sampler
from marl.logs.filtering import causal_fit
from marl.logs.smoothing import smooth_fit


def test_the_kernels_equal_one_normal_distribution_over_all_rows():
    generator, count, size = np.random.default_rng(0), 6, sampler.STATES
    rows = np.zeros(count, sampler.ROW)
    rows["seconds"], rows["value"] = [0, 30, 0, 5, 400, 20], [1, -2, 0.5, np.nan, 3, 1]
    slopes, doubt = generator.normal(size=(count, size)), generator.uniform(0.5, 2, size)
    noise, slow, _, wander, drift, dive = levels = np.array([0.7, 0.4, 0.3, 0.01, 0.05, 0.02])

    joint = np.zeros((count, size, count, size))
    joint[0, :, 0] = np.diag(np.r_[doubt[:5], dive * 1000**0.5, doubt[6:-1], slow] ** 2)
    for row, seconds in enumerate(rows["seconds"][1:], start=1):
        fading, motion, gained = np.exp(-seconds / 300), np.eye(size), np.zeros((size, size))
        motion[0, 3] = motion[1, 4] = motion[2, 5] = seconds
        motion[-1, -1], gained[-1, -1] = fading, slow**2 * (1 - fading**2)
        per_axis = [[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]]
        gained[:6, :6] = np.kron(per_axis, np.diag([wander, wander, dive]) ** 2)
        gained[2, 2] += drift**2 * seconds
        for earlier in range(row):
            joint[row, :, earlier] = motion @ joint[row - 1, :, earlier]
            joint[earlier, :, row] = joint[row, :, earlier].T
        joint[row, :, row] = motion @ joint[row - 1, :, row - 1] @ motion.T + gained
    heard = ~np.isnan(rows["value"])
    values, joint = rows["value"][heard], joint.reshape(count * size, -1)
    seen = (np.eye(count)[:, :, None] * slopes).reshape(count, -1)[heard]
    spread = seen @ joint @ seen.T + noise**2 * np.eye(len(values))
    gain = joint @ seen.T @ np.linalg.inv(spread)

    model = sampler.Model(rows, slopes, levels, doubt, np.zeros((count, *sampler.TABLE)))
    constant = len(values) / 2 * np.log(2 * np.pi)
    expected = multivariate_normal(cov=spread).logpdf(values) + constant
    assert sampler.look_back(model) == pytest.approx(expected)
    means, covs = np.zeros((count, size)), np.zeros((count, size, size))
    only_genuine = np.zeros((1, 2)), np.ones(1)
    out = sampler.Smoothed(means, covs)
    sampler.sweep(model, 0.0, *only_genuine, np.full((count, 2), 0.5), out)
    np.testing.assert_allclose(means.ravel(), gain @ values, atol=1e-6)
    np.testing.assert_allclose(covs[-1], (joint - gain @ seen @ joint)[-size:, -size:], atol=1e-5)


@pytest.mark.parametrize("given", [80, 130, np.nan])
def test_it_finds_the_turn_the_echoes_the_depth_and_the_noise(given):
    log = make_log(turning() + loops(), turning(), noise=2).assign(depth=given)
    echoes = log.index % 30 > 24
    log.loc[echoes, "range"] += 90
    log.loc[[0, 40, 41], "range"] = np.nan
    fit = smooth_fit(log, FilterSettings())
    errors, inside = misses(log, fit.estimates)
    causal = misses(log, causal_fit(log, "mixture_kalman", FilterSettings()).estimates)[0]
    assert errors.mean() < 2.5
    assert errors[50:].mean() < 0.6 * causal[50:].mean()
    assert inside.mean() > 0.85
    assert ((fit.estimates["outlier"] > 0.5) == echoes).all()
    assert fit.estimates["depth"].mean() == pytest.approx(80, abs=12)
    assert fit.noise == pytest.approx(2, rel=0.25)
    np.testing.assert_allclose(
        fit.estimates.loc[[30, 120], ["vx", "vy"]], 0.3 * np.eye(2), atol=0.02
    )


@pytest.mark.parametrize("given", [np.nan, 30])
def test_a_yo_yo_is_not_taken_for_weaving(given):
    log = yo_yo_log().assign(depth=given)
    fits = smooth_fit(log, FilterSettings()), causal_fit(log, "mixture_kalman", FilterSettings())
    for fit, metres in zip(fits, (6, 12), strict=True):
        errors, inside = misses(log, fit.estimates)
        assert errors.median() < metres
        assert inside.mean() > 0.85
        assert np.corrcoef(fit.estimates["depth"], yo_yo_log()["depth"])[0, 1] > 0.7


def test_noise_in_the_fixes_does_not_shrink_the_scale():
    target = 9.0 * np.arange(240) + 0j
    log = make_log(target + 60 + 200 * np.exp(1j * np.arange(240) / 7), target)
    log[["x", "y"]] += np.random.default_rng(1).normal(0, 2, (240, 2))
    fit = smooth_fit(log, FilterSettings())
    assert fit.scale == pytest.approx(1, abs=0.04)
    assert misses(log, fit.estimates)[1].mean() > 0.85


def test_a_still_targets_ellipse_allows_for_drift_in_the_vehicles_own_fixes():
    shares = []
    for seed in range(4):
        log = make_log(loops(400), 0j, noise=0.5, seed=seed, seconds=4.0)
        log[["x", "y"]] += np.random.default_rng(seed).normal(0, 0.4, (400, 2)).cumsum(0)
        found = causal_fit(log, "mixture_kalman", FilterSettings(hypotheses=1024)).estimates
        shares.append(misses(log, found)[1][50:].mean())
    assert np.mean(shares) > 0.5  # some of a drift never shows. Without the allowance, it is 0.07
