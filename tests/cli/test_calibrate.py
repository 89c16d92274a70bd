import numpy as np
import pytest
from range_logs import in_degrees, loops, make_log, simulated_logs, yo_yo_log
from tracking_worlds import make

from marl.config.load import load_experiment

KNOWN = {
    "estimator": "mixture_kalman",
    "episode_steps": 600,
    "max_start_distance": 400,
    "target_clearance": 0,
    "motion": "turning",
    "range_jitter": 0,
    "max_depth": 100,
    "min_depth": 100,
}
CALM = {"range_noise": 0.5, "range_loss": 0.05, "outlier_rate": 0.0, "echo_rate": 0.0}
ROUGH = {"range_noise": 3.0, "range_loss": 0.4, "outlier_rate": 0.08, "echo_rate": 0.1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("conditions", "seconds", "every", "vehicle", "target"),
    [(CALM | {"bounce_rate": 0.2, "seabed_gap": 20}, 15, 1, 2.0, 0.5), (ROUGH, 30, 2, 0.9, 0.15)],
)
def test_the_simulators_settings_are_recovered(cli, conditions, seconds, every, vehicle, target):
    pace = {"step_seconds": seconds, "range_every": every, "vehicle_speed": vehicle}
    speeds = {"min_target_speed": target, "max_target_speed": target}
    env = make(2, **KNOWN, **conditions, **pace, **speeds)
    first, second = simulated_logs(env, 600)
    in_degrees(first).to_csv("a.csv", index=False)
    second.dropna(subset="range").drop(columns="depth").to_csv("b.csv", index=False)
    result = cli("calibrate", "a.csv", "b.csv", "--out", "bay.yaml")
    assert f"Ping interval:  {seconds * every} s" in result.out

    found = load_experiment("bay.yaml").env
    for key, true in (conditions | {"vehicle_speed": vehicle}).items():
        if key != "seabed_gap":
            low, high = getattr(found, key)
            assert low <= true <= high, key
            assert high - low < 0.8 * true + 0.06, key
    assert (found.step_seconds, found.range_every) == (seconds, every)
    assert found.max_turn / seconds == pytest.approx(0.01)  # the preset's rate of turn
    assert target / 2 < found.min_target_speed < target < found.max_target_speed < 1.6 * target
    assert (found.filter.speed > 0.3) == (target > 0.4)
    assert found.diving == 0
    assert 50 < found.min_depth < 100 < found.max_depth < 160


def test_a_still_target_and_a_steady_current_are_seen(cli):
    rows = make_log(loops(), 0j).index.to_numpy()
    circles = 150 * 1j ** (rows / 7.85) + 3 * (rows - 75)  # 1 m/s, in a current of 0.1 m/s
    make_log(circles, 20j).to_csv("log.csv", index=False)
    result = cli("calibrate", "log.csv", "--fixed")
    assert "Vehicle speed:  1.00 m/s\n# Current:        0.10 m/s" in result.out
    assert "motion: static" in result.out


@pytest.mark.parametrize("logged", [True, False])
def test_dives_are_reported_whether_or_not_the_depth_is_logged(cli, logged):
    yo_yo_log().drop(columns=[] if logged else "depth").to_csv("log.csv", index=False)
    assert "Dives:          at 0." in cli("calibrate", "log.csv", "--out", "bay.yaml").out
    found = load_experiment("bay.yaml").env
    assert found.diving == 1
    assert found.dive_speed[0] < 0.3 < found.dive_speed[1]
    assert found.min_depth < 20
    assert 185 < found.max_depth < 240


def test_what_a_short_log_cannot_settle_stays_as_in_the_preset(cli):
    make_log(loops(12), 0j).to_csv("log.csv", index=False)
    result = cli("calibrate", "log.csv", "--out", "bay.yaml")
    assert result.out.count(": not settled") + result.out.count("  not settled") == 11
    assert load_experiment("bay.yaml").env == load_experiment("sea").env
    assert "exists" in cli("calibrate", "log.csv", "--out", "bay.yaml").err


def test_navigation_rows_that_hold_a_range_are_no_pings(cli):
    seconds = 5 * np.arange(900)
    path = (200 + 80 * np.sin(seconds / 330)) * np.exp(1j * seconds / 210)
    log = make_log(path, 20j, seconds=5).drop(columns="depth")
    log["range"] = log["range"].round(1).where(seconds % 30 == 0).ffill()
    log.to_csv("held.csv", index=False)
    log[["time", "x", "y"]].to_csv("gps.csv", index=False)
    log[["time", "range"]][::6].to_csv("modem.csv", index=False)
    for files in (["held.csv"], ["modem.csv", "--positions", "gps.csv"]):
        said = cli("calibrate", *files).out
        assert "Ping interval:  30 s" in said
        assert float(said.split("Target depth:")[1].split()[0]) == pytest.approx(80, abs=8)
        assert int(said.split(" ranges repeated")[0].split()[-1]) < 5
