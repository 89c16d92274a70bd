import numpy as np
import pytest
from range_logs import loops, make_log, turning

from marl.estimators.settings import FilterSettings
from marl.logs.estimating import estimate_target

SOUND = make_log(loops(), 40 - 25j)


def warnings(log, method="fixed"):
    return " ".join(estimate_target(log, method, FilterSettings()).warnings)


@pytest.mark.parametrize("method", ["mixture_kalman", "smooth", "fixed"])
def test_a_sound_log_gets_no_warning(method):
    assert warnings(SOUND, method) == ""


def test_rounded_ranges_round_a_circle_are_no_placeholder():
    log = make_log(200 * np.exp(1j * np.arange(150) / 7), 0j, noise=0.4).round({"range": 0})
    assert warnings(log) == ""


def test_placeholders_are_left_out():
    log = SOUND.assign(range=SOUND["range"].where(SOUND.index % 10 == 0, 10.0))
    target = estimate_target(log, "fixed", FilterSettings())
    assert "135 of 150 ranges are exactly 10 m" in target.warnings[0]
    assert target.fit.estimates[["x", "y"]].iloc[0].tolist() == pytest.approx([40, -25], abs=2)


def test_ranges_of_zero_or_of_a_counters_greatest_value_do_not_upset_the_smoother():
    log = SOUND.assign(range=SOUND["range"].mask(SOUND.index == 9, 2.0**32))
    target = estimate_target(log, "smooth", FilterSettings())
    assert "in row 9 are left out" in target.warnings[0]
    assert target.fit.estimates[["x", "y"]].mean().tolist() == pytest.approx([40, -25], abs=2)
    assert "placeholder" in warnings(SOUND.assign(range=0.0), "smooth")


@pytest.mark.parametrize(
    ("log", "warning"),
    [
        (SOUND.head(6), "only 6 ranges"),
        (SOUND.assign(range=10.0), "placeholder"),
        (SOUND.assign(range=SOUND["range"] / 1000), "not km"),
        (SOUND.assign(range=SOUND["range"] * 1.06), "% too long"),
        (SOUND.assign(range=np.random.default_rng(0).uniform(80, 900, 150)), "Do not trust"),
        (SOUND.assign(depth=130.0), "shallower than the depth"),
        (SOUND.assign(depth=800.0), "shorter than the depth"),
        (SOUND.assign(time=SOUND["time"] // 60 * 60, clock=""), "no seconds"),
        (make_log(np.arange(-300, 300, 10) + 0j, 100j), "other side"),
        (make_log(loops() / 50, 500 + 0j), "bearing is poorly known"),
        (make_log(loops(), turning() / 5), "may have moved"),
    ],
)
def test_a_doubtful_log_is_named_as_such(log, warning):
    assert warning in warnings(log)
