import numpy as np
from PIL import Image, ImageSequence

from marl.reporting.gif import write_gif


def test_frames_come_back_as_drawn_and_what_stands_still_is_stored_once(tmp_path):
    random = np.random.default_rng(0)
    colours = random.integers(0, 256, (100, 3), np.uint8)
    pictures = np.repeat(colours[random.integers(0, 80, (1, 150, 200))], 20, axis=0)
    for time, picture in enumerate(pictures):  # far corners change, to a colour not seen before
        picture[0, time] = picture[-1, -1] = colours[80 + time]
    write_gif(tmp_path / "all.gif", pictures, 20)
    write_gif(tmp_path / "one.gif", pictures[:1], 20)
    with Image.open(tmp_path / "all.gif") as gif:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    np.testing.assert_array_equal(frames, pictures)
    assert (tmp_path / "all.gif").stat().st_size < 1.5 * (tmp_path / "one.gif").stat().st_size
