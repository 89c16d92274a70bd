"""Writing pictures as a looping GIF."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from marl.core.files import replacing
from marl.core.spaces import Array

MAX_FRAMES = 2000
COLOURS = 127  # with one more for "unchanged", a pixel takes 7 bits
CHANNELS = np.array([1, 2**8, 2**16], np.uint32)  # a colour as one number, with red lowest


def write_gif(path: Path, pictures: Iterable[Array], fps: float) -> None:
    """Each picture is uint8 [y, x, 3]. A GIF counts delays in whole hundredths of a second."""
    frames = _in_one_palette(pictures)
    first = next(frames)
    with replacing(path) as partial:
        first.save(
            partial,
            "GIF",
            save_all=True,
            append_images=frames,
            palette=bytes(first.getpalette() or ()),
            duration=10 * round(100 / fps),
            loop=0,
            optimize=True,
        )


def _in_one_palette(pictures: Iterable[Array]) -> Iterator[Image.Image]:
    """A colour then looks the same in every frame, so a frame need hold only what moved."""
    used, stored = np.zeros(2**24, np.bool_), []
    for picture in pictures:
        codes = np.asarray(picture @ CHANNELS, "<u4")
        used[codes] = True
        stored.append((zlib.compress(codes.tobytes(), 1), codes.shape))  # or they take gigabytes
    colours = np.flatnonzero(used).astype("<u4")
    every = Image.frombytes("RGB", (len(colours), 1), colours.tobytes(), "raw", "RGBX")
    reduced = every.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    indices = np.zeros(2**24, np.uint8)
    indices[used] = np.asarray(reduced)[0]
    for packed, shape in stored:
        codes = np.frombuffer(zlib.decompress(packed), "<u4").reshape(shape)
        frame = Image.fromarray(indices[codes])
        frame.putpalette(reduced.getpalette() or ())
        yield frame
