"""Writing pictures as a looping GIF or an MP4, through imageio."""

import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from marl.core.errors import UserError, import_extra
from marl.core.files import replacing
from marl.core.spaces import Array

COLOURS = 127  # with one more for "unchanged", a pixel of a GIF takes 7 bits
CHANNELS = np.array([1, 2**8, 2**16], np.uint32)  # a colour as one number, with red lowest


class Format(NamedTuple):
    name: str
    most_frames: int
    most_fps: int


# A GIF is built in memory, and browsers slow down one whose frames last under 0.02 s.
FORMATS = {".gif": Format("A GIF", 2000, 50), ".mp4": Format("An MP4", 20_000, 120)}


def checked_format(path: Path, fps: float) -> Format:
    """Refuse a film that could not be written, before its episodes are played."""
    suffix = path.suffix.lower()
    film = FORMATS[suffix]
    if not 1 <= fps <= film.most_fps:
        raise UserError(f"--fps: {film.name} plays 1 to {film.most_fps} frames a second.")
    if suffix == ".mp4":
        import_extra("imageio_ffmpeg", "video")
    return film


def write_film(path: Path, pictures: Iterable[Array], fps: float) -> None:
    """Each picture is uint8 [y, x, 3]. The path's suffix chooses the format."""
    write = _write_mp4 if path.suffix.lower() == ".mp4" else _write_gif
    with replacing(path) as partial:
        write(partial, pictures, fps)


def _write_mp4(path: Path, pictures: Iterable[Array], fps: float) -> None:
    import imageio.v2 as imageio

    with TemporaryDirectory() as folder:
        draft = Path(folder, "film.mp4")  # the plugin insists on the suffix
        with imageio.get_writer(draft, fps=fps, quality=7, macro_block_size=2) as film:
            for picture in pictures:
                height, width, _ = picture.shape  # H.264 needs both to be even
                film.append_data(np.pad(picture, [(0, height % 2), (0, width % 2), (0, 0)], "edge"))
        # imageio ignores ffmpeg's exit status, but it cannot open a film that was cut short.
        imageio.get_reader(draft).close()
        shutil.copyfile(draft, path)


def _write_gif(path: Path, pictures: Iterable[Array], fps: float) -> None:
    import imageio.v3 as imageio

    palette, frames = _in_one_palette(pictures)
    delays: list[int] = []  # Pillow reads them as the file closes
    options: dict[str, Any] = {"palette": palette, "duration": delays, "loop": 0}
    options |= {"optimize": True, "save_all": True}
    with (
        path.open("wb") as file,
        imageio.imopen(file, "w", plugin="pillow", extension=".gif") as film,
    ):
        for count, frame in enumerate(frames, 1):
            # Delays are whole hundredths of a second, so at 40 fps they are 20 and 30 ms in turn.
            delays.append(10 * round(100 * count / fps) - sum(delays))
            film.write(frame, **options)


def _in_one_palette(pictures: Iterable[Array]) -> tuple[bytes, Iterator[Array]]:
    """A palette, and each picture as indices into it.

    A colour then looks the same in every frame, so a frame need hold only what moved.
    """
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
    frames = (
        indices[np.frombuffer(zlib.decompress(packed), "<u4").reshape(shape)]
        for packed, shape in stored
    )
    return bytes(reduced.getpalette() or ()), frames
