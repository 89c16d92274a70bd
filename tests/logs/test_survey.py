import numpy as np
import pytest
from range_logs import loops, make_log, misses

from marl.estimators.settings import FilterSettings
from marl.logs.survey import run_length, survey_fit

TARGET = 40 - 25j


def survey(log):
    fit = survey_fit(log, FilterSettings())
    errors, inside = misses(log, fit.estimates)
    return fit, errors[0], inside[0]


@pytest.mark.parametrize("given", [1300, 1250, 1600, np.nan])
def test_the_depth_and_the_scale_are_corrected(given):
    log = make_log(5 * loops(400) * np.linspace(0.1, 1, 400) + 4e6, 4e6 + TARGET, 1300, noise=0.2)
    fit, error, _ = survey(log.assign(range=1.008 * log["range"], depth=given))
    assert error < 0.2
    assert fit.estimates["depth"][0] == pytest.approx(1300, abs=3)
    assert fit.scale == pytest.approx(1.008, abs=0.002)
    assert fit.noise == pytest.approx(0.2, rel=0.2)


def test_runs_of_echoes_and_repeated_ranges_are_ignored():
    log = make_log(loops(), TARGET)
    echoes = log.index % 20 < 6
    log.loc[echoes, "range"] += 60
    log.loc[111:119, "range"] = log.loc[110, "range"]
    fit, error, _ = survey(log)
    assert error < 0.5
    assert fit.estimates["outlier"][:110].tolist() == echoes[:110].tolist()


def test_a_ship_that_moves_while_the_sound_travels_is_allowed_for():
    ship = 1000 * np.exp(1j * np.arange(200) / 20) * np.linspace(0.2, 1, 200)
    log = make_log(ship, TARGET, depth=2000, noise=0.1, seconds=10)
    at_ping = ship - np.gradient(ship, 10) * log["range"].to_numpy() / 1500
    fit, error, _ = survey(log.assign(x=at_ping.real, y=at_ping.imag))
    assert error < 0.5
    assert fit.noise < 0.2


def test_the_ellipse_of_a_straight_run_covers_both_sides():
    for seed in range(4):
        _, _, inside = survey(make_log(np.arange(-300, 300, 10) + 0j, 100j, seed=seed))
        assert inside


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0.0, 0.5])
def test_the_ellipse_holds_the_truth_even_if_the_vehicles_position_drifts(drift):
    held = []
    for seed in range(25):
        log = make_log(loops(), TARGET, seed=seed)
        log[["x", "y"]] += np.random.default_rng(99 + seed).normal(0, drift, (150, 2)).cumsum(0)
        held.append(survey(log)[2])
    assert np.mean(held) >= 0.8


def test_errors_that_come_in_fives_count_as_one_in_five():
    errors = np.random.default_rng(0).normal(size=4000)
    assert run_length(errors) == pytest.approx(1, abs=0.2)
    assert run_length(errors.repeat(5)) == pytest.approx(5, rel=0.2)


def test_noisy_positions_round_a_circle_do_not_favour_its_ghost():
    for seed in range(4):
        log = make_log(100 + 250 * np.exp(1j * np.arange(200) / 5), TARGET, noise=1.5, seed=seed)
        log[["x", "y"]] += np.random.default_rng(seed + 9).normal(0, 2, (200, 2))
        assert survey(log)[1] < 20
