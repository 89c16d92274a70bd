import numpy as np
import pytest
from range_logs import make_log, misses

from marl.estimators.settings import FilterSettings
from marl.logs.estimating import estimate_targets

T = 30.0 * np.arange(200)


def still(seconds):
    return 40 - 25j + 0 * seconds


def turning(seconds):
    return np.where(seconds < 3000, 0.3 * seconds, 900 + 0.3j * (seconds - 3000))


def weaving(seconds):
    return (200 + 80 * np.sin(seconds / 330)) * np.exp(1j * seconds / 210)


def circling(seconds):
    return 40 + 200 * np.exp(1j * seconds / 130)


@pytest.fixture
def estimate(read_table):
    def estimate(path, target, ahead, method, **options):
        """The boat follows the target, by a clock that is `ahead` of the modem's."""
        logged = target(T - ahead) - target(0 * T) + path(T - ahead)
        log = make_log(target(T) - target(0 * T) + path(T), target(T), noise=1.5)
        table = read_table(log.assign(x=logged.real, y=logged.imag), **options)
        found = estimate_targets(table, method, FilterSettings())[""]
        errors, inside = misses(found.rows, found.fit.estimates)
        return " ".join(found.warnings), errors.median(), inside.mean()

    return estimate


@pytest.mark.parametrize("ahead", [18, -18, 60])
@pytest.mark.parametrize(
    ("target", "method"), [(still, "fixed"), (turning, "smooth"), (turning, "mixture_kalman")]
)
def test_an_offset_that_the_ranges_show_is_corrected(estimate, target, method, ahead):
    warning, error, inside = estimate(weaving, target, ahead, method)
    assert float(warning.split()[4]) == pytest.approx(abs(ahead), abs=3)
    assert ("ahead" in warning) == (ahead > 0)
    assert error < 1.3 * estimate(weaving, target, 0, method)[1] + 0.3
    assert inside > 0.85


@pytest.mark.parametrize("ahead", [18, -18])
@pytest.mark.parametrize(
    ("target", "method"), [(still, "fixed"), (turning, "smooth"), (turning, "mixture_kalman")]
)
def test_the_ellipse_allows_for_an_offset_that_circles_hide(estimate, target, method, ahead):
    def path(seconds):
        return circling(seconds) + 50 * (target is still)

    assert estimate(path, target, ahead, method)[2] > 0.85
    assert estimate(path, target, ahead, method, clock_offset=0)[2] < 0.85
    assert estimate(path, target, ahead, method, clock_offset=ahead)[1] < 2


@pytest.mark.parametrize("path", [weaving, circling])
@pytest.mark.parametrize("target", [still, turning])
def test_clocks_that_agree_leave_the_track_alone(estimate, path, target):
    warning, error, _ = estimate(path, target, 0, "mixture_kalman")
    assert not warning
    assert error == estimate(path, target, 0, "mixture_kalman", clock_offset=0)[1]
