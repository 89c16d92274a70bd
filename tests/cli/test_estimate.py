import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from range_logs import in_degrees, loops, make_log, turning
from typer.testing import CliRunner

from marl.cli import app
from marl.core.errors import UserError


def write_log(path, noise=0.5):
    generator = np.random.default_rng(0)
    times = np.cumsum(generator.integers(10, 50, 150))
    target = 500 + (0.2 - 0.1j) * times
    vehicle = target + 50 + 200 * np.exp(1j * times / 200)
    slants = np.hypot(abs(target - vehicle), 80) + generator.normal(0, noise, 150)
    slants[[0, 50, 51]] = np.nan
    log = {"time": times, "x": vehicle.real, "y": vehicle.imag, "range": slants}
    pd.DataFrame(log | {"true_x": target.real, "true_y": target.imag}).to_csv(path, index=False)
    return target


def estimate(*arguments):
    arguments = ["estimate", "--depth", "80", *map(str, arguments)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize("estimator", [[], ["--estimator", "kalman_bank"]])
def test_the_track_and_the_plot_are_written(tmp_path, estimator):
    target = write_log(tmp_path / "log.csv")
    out, plot = tmp_path / "track.csv", tmp_path / "track.png"
    result = estimate(tmp_path / "log.csv", "--out", out, "--plot", plot, *estimator)
    track = pd.read_csv(out)
    misses = abs(track["x"] + 1j * track["y"] - target)
    assert track["x"].isna().tolist() == [True] + [False] * 149
    assert misses[80:].mean() < 1.5
    assert (misses < 3 * np.hypot(track["sigma_x"], track["sigma_y"]))[1:].all()
    np.testing.assert_allclose(track["error"], misses, atol=1e-3)
    assert "150 rows, 147 with a range" in result.stderr
    assert "range_noise" not in result.stderr
    with Image.open(plot) as picture:
        assert picture.size == (1500, 690)
    with pytest.raises(UserError, match="exists"):
        estimate(tmp_path / "log.csv", "--out", out)


@pytest.mark.parametrize("key", ["range_noise", "env.filter.range_noise"])
def test_noisy_ranges_prompt_the_override_that_cures_them(tmp_path, key):
    write_log(tmp_path / "log.csv", noise=12)
    bank = tmp_path / "log.csv", "--estimator", "kalman_bank"
    assert "raise range_noise" in estimate(*bank).stderr
    assert "only affect another --estimator" in estimate(tmp_path / "log.csv", f"{key}=12").stderr
    result = estimate(*bank, f"{key}=12")
    assert "raise range_noise" not in result.stderr
    assert pd.read_csv(io.StringIO(result.stdout))["error"][80:].mean() < 12


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["range_nose=2"], "range_noise"), (["--estimator", "particle"], "particle_filter")],
)
def test_a_wrong_name_gets_the_nearest(arguments, hint):
    with pytest.raises(UserError, match=hint):
        estimate("log.csv", *arguments)


def test_a_log_in_degrees_and_clock_time_is_answered_in_them(cli):
    log = in_degrees(make_log(turning() + loops(), turning())).drop(columns="depth")
    log.sample(frac=1, random_state=0).to_csv("dive.csv", index=False)
    track = pd.read_csv(io.StringIO(cli("estimate", "dive.csv", "--smooth").out))
    assert track["time"].tolist() == log["time"].tolist()
    np.testing.assert_allclose(track[["lat", "lon"]], log[["true_lat", "true_lon"]], atol=1e-4)
    assert track["error"].mean() < 1.5
    assert track["depth"].mean() == pytest.approx(80, abs=8)

    assert cli("estimate", "dive.csv", "--out", "dive.geojson").status == 0
    with open("dive.geojson") as file:  # noqa: PTH123
        point, ellipse, line = (feature["geometry"] for feature in json.load(file)["features"])
    assert point["coordinates"] == pytest.approx(log[["true_lon", "true_lat"]].iloc[-1], abs=1e-4)
    assert ellipse["coordinates"][0][0] == ellipse["coordinates"][0][-1]
    assert len(line["coordinates"]) == 150
    assert (
        "needs the target's depth" in cli("estimate", "dive.csv", "--estimator", "kalman_bank").err
    )


@pytest.mark.parametrize("method", [[], ["--smooth"], ["--fixed"]])
def test_each_target_has_its_own_track(cli, method):
    places = {"=1+1": 50 + 0j, "$a_{": -30 + 40j, "007": 0j}
    logs = [make_log(loops(80), place).assign(target=name) for name, place in places.items()]
    logs[2]["range"] = np.nan  # never heard
    pd.concat(logs).to_csv("log.csv", index=False)
    result = cli("estimate", "log.csv", "--plot", "log.png", *method)
    last = pd.read_csv(io.StringIO(result.out), dtype={"target": str}).tail(3).set_index("target")
    assert last.index.tolist() == ["'=1+1", "$a_{", "007"]
    np.testing.assert_allclose(last[["x", "y"]], [[50, 0], [-30, 40], [np.nan] * 2], atol=2)
    assert "007:\n  80 rows, 0 with a range.\n  There is no fix" in result.err
    assert "GeoJSON is in degrees" in cli("estimate", "log.csv", "--out", "log.geojson").err


def test_positions_may_come_from_another_file(cli):
    log = in_degrees(make_log(turning() + loops(), turning()))
    log.to_csv("both.csv", index=False)
    log[["time", "lat", "lon"]].to_csv("gps.csv", index=False)
    log.drop(columns=["lat", "lon"]).to_csv("modem.csv", index=False)
    joined = cli("estimate", "modem.csv", "--positions", "gps.csv").out
    track, whole = (pd.read_csv(io.StringIO(x)) for x in (joined, cli("estimate", "both.csv").out))
    pd.testing.assert_frame_equal(track, whole, atol=0.01)
    assert "--positions FILE" in cli("estimate", "modem.csv").err


@pytest.mark.parametrize("key", ["dive_speed=0.5", "turn_angle=0.3", "turn_rate=0.1"])
def test_a_key_is_called_idle_only_if_it_changes_nothing(cli, key):
    make_log(turning() + loops(), turning()).drop(columns="depth").to_csv("log.csv", index=False)
    result = cli("estimate", "log.csv", key)
    assert ("only affect" in result.err) == (result.out == cli("estimate", "log.csv").out)
