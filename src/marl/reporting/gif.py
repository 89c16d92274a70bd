"""Writing pictures as a looping GIF."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from marl.runs.files import replacing
from marl.spaces import Array

MAX_FRAMES = 2000
COLOURS = 128


def write_gif(path: Path, pictures: Iterable[Array], fps: float) -> None:
    """Each picture is uint8 [y, x, 3]. A GIF counts delays in whole hundredths of a second."""
    frames = [
        Image.fromarray(picture).quantize(
            COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
        )
        for picture in pictures
    ]
    milliseconds = 10 * round(100 / fps)
    with replacing(path) as partial:
        frames[0].save(
            partial, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
        )
