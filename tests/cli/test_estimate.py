import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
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


def test_the_track_and_the_plot_are_written(tmp_path):
    target = write_log(tmp_path / "log.csv")
    out, plot = tmp_path / "track.csv", tmp_path / "track.png"
    result = estimate(tmp_path / "log.csv", "--out", out, "--plot", plot)
    track = pd.read_csv(out)
    misses = abs(track["x"] + 1j * track["y"] - target)
    assert track["x"].isna().tolist() == [True] + [False] * 149
    assert misses[80:].max() < 1.5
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
    assert "raise range_noise" in estimate(tmp_path / "log.csv").stderr
    result = estimate(tmp_path / "log.csv", f"{key}=12")
    assert "raise range_noise" not in result.stderr
    assert pd.read_csv(io.StringIO(result.stdout))["error"][80:].mean() < 12


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["range_nose=2"], "range_noise"), (["--estimator", "particle"], "particle_filter")],
)
def test_a_wrong_name_gets_the_nearest(arguments, hint):
    with pytest.raises(UserError, match=hint):
        estimate("log.csv", *arguments)
