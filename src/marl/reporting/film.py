"""Writing pictures as a looping GIF through Pillow, or as an MP4 through imageio."""

import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import GifImagePlugin, Image

from marl.core.errors import UserError, import_extra
from marl.core.files import replacing
from marl.core.spaces import Array

COLOURS = UNCHANGED = 127  # the index after the last colour is transparent
LEAVE_IN_PLACE = 1  # what becomes of a GIF's frame when the next is shown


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
    """Frame by frame, as Pillow's `save` would hold them all at once."""
    palette, frames = _in_one_palette(pictures)
    with path.open("wb") as file:
        for count, frame in enumerate(frames):
            image = Image.fromarray(frame)
            image.putpalette(palette)
            if not count:
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
            box = Image.fromarray(frame != UNCHANGED).getbbox() or (0, 0, 1, 1)
            # Delays are whole hundredths of a second, so at 40 fps they are 20 and 30 ms in turn.
            delay = 10 * (round(100 * (count + 1) / fps) - round(100 * count / fps))
            options = {"duration": delay, "transparency": UNCHANGED, "disposal": LEAVE_IN_PLACE}
            file.writelines(GifImagePlugin.getdata(image.crop(box), box[:2], **options))
        file.write(b";")


def _in_one_palette(pictures: Iterable[Array]) -> tuple[bytes, Iterator[Array]]:
    """A palette, and each picture as indices into it, with UNCHANGED where it is as the last.

    A colour then looks the same in every frame, so a frame need hold only what moved.
    """
    used, stored = np.zeros(2**24, np.bool_), []
    for changed, codes in _changes(pictures):
        used[codes] = True
        stored.append([zlib.compress(x, 1) for x in (np.packbits(changed).data, codes.data)])
    colours = np.flatnonzero(used).astype("<u4")
    every = Image.frombytes("RGB", (len(colours), 1), colours.tobytes(), "raw", "RGBX")
    reduced = every.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    indices = np.zeros(2**24, np.uint8)
    indices[colours] = np.asarray(reduced)[0]

    def frames() -> Iterator[Array]:
        shown = np.full(changed.size, UNCHANGED, np.uint8)
        for packed in stored:
            bits, codes = map(zlib.decompress, packed)
            places = np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)).view(np.bool_))
            frame, new = np.full_like(shown, UNCHANGED), indices[np.frombuffer(codes, "<u4")]
            frame[places] = np.where(new == shown[places], UNCHANGED, new)
            shown[places] = new
            yield frame.reshape(changed.shape)

    return bytes(reduced.getpalette() or ()).ljust(3 * (COLOURS + 1), b"\0"), frames()


def _changes(pictures: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
    """Where each picture differs from the one before, [y, x], and its colours there as numbers."""
    before = None
    for picture in pictures:
        image = Image.fromarray(picture)
        if before is None:
            before = np.full((image.height, image.width), 2**24, "<u4")  # no colour
        content = image.resize(before.shape[::-1]).tobytes("raw", "RGBX")
        codes = np.frombuffer(content, "<u4").reshape(before.shape) & (2**24 - 1)
        changed, before = codes != before, codes
        yield changed, codes[changed]
