import sys

import imageio.v2 as imageio
import numpy as np
import pytest
from PIL import Image, ImageSequence

from marl.core.errors import RunError
from marl.reporting.film import write_film


def test_frames_come_back_as_drawn_and_what_stands_still_is_stored_once(tmp_path):
    random = np.random.default_rng(0)
    colours = random.integers(0, 256, (100, 3), np.uint8)
    pictures = np.repeat(colours[random.integers(0, 80, (1, 150, 200))], 20, axis=0)
    for time, picture in enumerate(pictures):  # far corners change, to a colour not seen before
        picture[0, time] = picture[-1, -1] = colours[80 + time]
    write_film(tmp_path / "all.gif", pictures, 20)
    write_film(tmp_path / "one.gif", pictures[:1], 20)
    with Image.open(tmp_path / "all.gif") as gif:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    np.testing.assert_array_equal(frames, pictures)
    assert (tmp_path / "all.gif").stat().st_size < 1.5 * (tmp_path / "one.gif").stat().st_size


def fading(frames):
    return [np.full((31, 45, 3), (4 * time, 90, 200), np.uint8) for time in range(frames)]


@pytest.mark.parametrize("fps", [7, 12.5, 15, 30, 40, 50])
def test_a_gif_keeps_time_at_any_rate(fps, tmp_path):
    write_film(tmp_path / "a.gif", fading(60), fps)
    with Image.open(tmp_path / "a.gif") as gif:
        delays = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert np.cumsum(delays) == pytest.approx(np.arange(1, 61) * 1000 / fps, abs=5.01)
    assert min(delays) >= 20


def test_an_mp4_has_every_frame_at_its_rate(tmp_path):
    write_film(path := tmp_path / "-a: b.MP4", fading(30), 40)
    with imageio.get_reader(path, "FFMPEG") as film:
        assert film.get_meta_data()["fps"] == 40
        frames = np.array(list(film.iter_data()))
    assert frames.shape == (30, 32, 46, 3)
    np.testing.assert_allclose(frames[:, :31, :45], fading(30), atol=6)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for ffmpeg is a shell script")
def test_an_mp4_that_ffmpeg_did_not_finish_is_a_failure(tmp_path, monkeypatch):
    (ffmpeg := tmp_path / "ffmpeg").write_text(
        '#!/bin/sh\ncase "$*" in *"-i - "*) cat >/dev/null; for x; do :; done; echo >"$x";; esac'
    )
    ffmpeg.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(ffmpeg))
    with pytest.raises(RunError, match="Cannot write"):
        write_film(tmp_path / "a.mp4", fading(3), 20)
    assert list(tmp_path.iterdir()) == [ffmpeg]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out a.mp4", "[video]"),
        ("--out a.gif --fps 60", "1 to 50"),
        ("--out a.mp4 --fps nan", "1 to 120"),
        ("--out a.avi", ".gif or .mp4"),
    ],
)
def test_a_film_that_cannot_be_written_is_refused(arguments, message, cli, toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    ended = cli("render", toy, "--policy", "random", *arguments.split())
    assert ended.status == 2
    assert message in ended.err
