"""The mixture Kalman filter, against plain matrices and in a sea apart from the simulator."""

import numpy as np
import pytest
from kalman_tables import packed, unpacked
from plain_sea import Circles, score, under

from marl.estimators.covariance import run_on
from marl.estimators.estimator import PING
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.ranging import expect
from marl.estimators.registry import make_estimator
from marl.estimators.settings import FilterSettings

HERE = np.ones(1, bool)
TIMES = 30.0 * np.arange(200)
CIRCLE = 200 * np.exp(1j * TIMES / 200)
NOISE = np.random.default_rng(0).normal(size=200)


def make(**settings):
    return make_estimator("mixture_kalman", FilterSettings(**settings), 1, 1)


def pings_of(vehicle, target, errors=NOISE, depth=100.0, given=100.0):
    """Pings [step, slot] between two paths of complex numbers."""
    pings = np.zeros((len(vehicle), 1), PING)
    pings["x"][:, 0], pings["y"][:, 0], pings["depth"] = vehicle.real, vehicle.imag, given
    pings["slant"][:, 0] = np.hypot(abs(target - vehicle), depth) + errors
    return pings


def follow(pings, estimator=None, seconds=30.0):
    estimator, estimates = estimator or make(), []
    for step in pings:
        estimator.update(HERE, step[None, None], seconds)
        estimates.append(estimator.estimates[0, 0].copy())
    return np.array(estimates)


def misses(estimates, target):
    return abs(estimates["x"] + 1j * estimates["y"] - target)


def test_a_late_bounced_range_is_linearised_as_differences_say():
    root = np.random.default_rng(0).normal(size=(9, 9))
    root *= np.array([1, 1, 0.01, 0.01, 300, 0.01, 1, 300, 1])[:, None]
    mean, cov = np.array([300, 100, 0.2, -0.1, 900, 0.01, 2, 15_000, 3]), root @ root.T
    table, work = packed([mean], [cov], h.ROWS), np.zeros(h.SIZE)
    one, track = table[0, :, 0], np.zeros(1, h.TRACK)[0]
    one[h.SINCE], one[h.NOISE], track["given"] = 500, 4, 100
    for position, velocity in ((h.X, h.VX), (h.Y, h.VY), (h.DEPTH, h.CLIMB)):
        run_on(h.PARTS, one, position, velocity, 30.0)
    motion = np.eye(9)
    motion[[0, 1, 4], [2, 3, 8]] = 30
    mean, cov = motion @ mean, motion @ cov @ motion.T
    np.testing.assert_allclose(unpacked(table, 9)[1][0], cov)

    def slant(state):
        x, y, vx, vy, depth, scale, offset, bounce, _ = state
        square = (x - 60 * vx - 10) ** 2 + (y - 60 * vy - 20) ** 2 + 100**2 + depth + bounce
        return (1 + scale) * np.sqrt(square) + offset

    gradient = (
        np.array([slant(mean + step) - slant(mean - step) for step in 1e-3 * np.eye(9)]) / 2e-3
    )
    miss, variance = expect(one, work, track, np.array([(10, 20, 100, 400, 60, 0)], PING)[0], 1.0)
    assert miss == pytest.approx(400 - slant(mean), abs=1e-3)
    assert variance == pytest.approx(gradient @ cov @ gradient + 4, rel=0.01)
    spread = np.sqrt(variance * cov.diagonal())
    np.testing.assert_allclose(work / spread, cov @ gradient / spread, atol=0.01)


@pytest.mark.parametrize(("noise", "metres"), [(10, 16), (1, 5)])
def test_a_calm_sea_costs_no_caution(noise, metres):
    assert score(under("none", noise=noise), Circles(40), range(40)).error < metres


@pytest.mark.parametrize("noise", [10, 1])
@pytest.mark.parametrize(
    "effect",
    [
        *("runs of echoes", "runs of equal echoes", "seabed bounces", "independent echoes"),
        *("depth too shallow", "depth too deep", "no depth", "stop and go", "late ranges"),
    ],
)
def test_it_keeps_the_target_and_an_honest_ellipse(effect, noise):
    result = score(under(effect, noise=noise), Circles(24), range(24))
    assert result.lost <= 3 / 24
    assert result.covered >= 0.85


@pytest.mark.parametrize("noise", [10, 1])
def test_it_mostly_finds_the_target_again_after_a_silence(noise):
    result = score(under("ten minutes of silence", noise=noise), Circles(100), range(100))
    assert result.lost <= 0.12
    assert result.covered >= 0.85


def test_the_plain_sea_does_defeat_the_kalman_bank():
    crew = Circles(24, "kalman_bank", range_noise=10, turn_rate=3e-4, filters=48)
    assert score(under("runs of echoes"), crew, range(24)).lost > 0.5


def test_told_of_dives_it_stays_honest_about_a_sinking_target():
    result = score(under("sinking", noise=1), Circles(24, dive_speed=0.01), range(24))
    assert result.error < 5
    assert result.covered >= 0.9


@pytest.mark.parametrize("noise", [0.5, 3, 20])
def test_it_learns_the_noise(noise):
    estimates = follow(pings_of(CIRCLE, 60, noise * NOISE))
    assert estimates["noise"][-1] == pytest.approx(noise, rel=0.25)


@pytest.mark.parametrize("given", [np.nan, 150, 250])
def test_it_finds_a_depth_that_is_wrong_or_not_given(given):
    last = follow(pings_of(CIRCLE, 180, depth=200, given=given))[-1]
    assert abs(last["depth"] - 200) < min(15, 3 * np.sqrt(last["var_depth"]))
    assert misses(last, 180) < min(10, 2 * np.sqrt(last["var_x"] + last["var_y"]))


def test_it_flags_a_run_of_five_echoes_and_holds_its_track():
    echoes = 120.0 * ((TIMES >= 3000) & (TIMES < 3150))
    estimates = follow(pings_of(CIRCLE, 60, NOISE + echoes))[60:]
    assert (estimates["outlier"] > 0.5).tolist() == (echoes[60:] > 0).tolist()
    # By the last echo a dive has some weight, which the ellipse shows and later ranges take back.
    errors, doubts = misses(estimates, 60), np.sqrt(estimates["var_x"] + estimates["var_y"])
    assert (errors < np.maximum(3, doubts)).all()
    assert (errors > 3).sum() <= 5
    assert errors.max() < 15


@pytest.mark.parametrize("jump", [150, 600])
def test_a_new_track_takes_over_from_a_wrong_one(jump):
    target = np.where(TIMES < 2100, 60, 60 + jump)
    assert misses(follow(pings_of(CIRCLE + target - 60, target)), target)[-30:].mean() < 5


def test_a_repeated_range_changes_nothing():
    lost, repeated = pings_of(CIRCLE, 60), pings_of(CIRCLE, 60)
    lost["slant"][1::2], repeated["slant"][1::2] = np.nan, repeated["slant"][::2]
    assert follow(repeated).tolist() == follow(lost).tolist()


def test_a_teammates_ranges_count_where_and_when_they_were_taken():
    target = 0.8 * TIMES
    own = pings_of(target + CIRCLE, target)  # two fixed bearings would leave a mirror image
    relayed = pings_of(target + 1j * CIRCLE, target, NOISE[::-1])
    pings = np.zeros((200, 5), PING)
    pings["slant"], pings[:, 4:] = np.nan, own
    for step in range(4, 200, 4):
        pings[step, :4] = relayed[step - 4 : step, 0]
        pings["age"][step, :4], pings["source"][step, :4] = [120, 90, 60, 30], 1
    exact = {"speed": 0.6, "depth_error": 0, "scale_error": 0, "offset_error": 0}
    assert misses(follow(pings, make(**exact)), target)[100:].mean() < 2
    pings["age"] = 0
    assert misses(follow(pings, make(**exact)), target)[100:].mean() > 10


def test_a_copied_state_and_a_forgotten_one_both_repeat_bit_for_bit():
    pings, first, second = pings_of(CIRCLE, 60, 5 * NOISE), make(), make()
    opening = follow(pings[:50], first)
    for name, array in second.state().items():
        array[...] = first.state()[name]
    assert follow(pings[50:], second).tolist() == follow(pings[50:], first).tolist()
    first.forget(HERE)
    assert follow(pings[:50], first).tolist() == opening.tolist()


@pytest.mark.parametrize("speed", [0, 0.3])
def test_a_week_on_a_perfect_circle_far_from_the_origin_leaves_it_sound(speed):
    times = 30.0 * np.arange(20_000)
    target = 431_000 + 4_581_000j + speed * times
    errors = np.random.default_rng(0).normal(0, 0.5, len(times))
    pings = pings_of(target + 60 + 200 * np.exp(1j * times / 200), target, errors)
    estimates = follow(pings, make(speed=speed))
    assert misses(estimates, target)[-1000:].mean() < 3
    assert abs(estimates["depth"][-1] - 100) < 2 * np.sqrt(estimates["var_depth"][-1])
    assert (estimates["var_x"] * estimates["var_y"] > estimates["cov_xy"] ** 2).all()


@pytest.mark.parametrize("given", [50, np.nan])
def test_after_a_week_right_above_a_target_its_depth_is_inside_the_interval(given):
    times = 30.0 * np.arange(20_000)
    errors = np.random.default_rng(0).normal(0, 0.3, len(times))
    late = follow(pings_of(200 * np.exp(1j * times / 200), 0, errors, 50, given))[-5000:]
    assert (abs(late["depth"] - 50) < 2 * np.sqrt(late["var_depth"])).mean() > 0.9
    assert abs(late["depth"] - 50).mean() < 15


def test_six_silent_hours_leave_it_unsure_and_it_recovers():
    pings, estimator = pings_of(CIRCLE + 0.3 * TIMES, 60 + 0.3 * TIMES), make()
    follow(pings, estimator)
    pings["slant"] = np.nan
    (waited,) = follow(pings[:1], estimator, 6 * 3600.0)
    assert waited["silence"] == 6 * 3600
    assert waited["var_x"] + waited["var_y"] > 500**2
    assert misses(follow(pings_of(CIRCLE, 60), estimator), 60)[-30:].mean() < 5


@pytest.mark.parametrize("side", [1, -1])
def test_silence_tells_a_target_from_its_mirror_image(side):
    """A straight pass, and then a turn towards the image, which would have stayed in range."""
    vehicle = np.r_[30.0 * np.arange(-20, 20), 600 - 30j * side * np.arange(30)]
    target = 500j * side
    pings = pings_of(vehicle, target, NOISE[: len(vehicle)])
    pings["slant"][40:] = np.nan
    errors = {}
    for listens in (False, True):
        estimator = make(speed=0.02)
        for step in pings:
            estimator.listen(HERE & listens, step[None, None], step[None], 900.0, 30.0)
            estimator.update(HERE, step[None, None], 30.0)
        errors[listens] = misses(estimator.estimates[0, 0], target)
    # The two places are 1 km apart, so 100 m is a tenth of the weight on the wrong one.
    assert errors[True] < 100 < errors[False] > 10 * errors[True]
