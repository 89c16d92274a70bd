"""Drawing in a world's own units, with Pillow."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from marl.core.spaces import Array

OVERSAMPLE = 2  # Pillow's shapes have hard edges, so draw large and shrink

Colour: TypeAlias = str | tuple[int, ...] | None


class Canvas:
    """Points are [..., 2], and discs [..., 3] with the radius last. Widths are in large pixels."""

    def __init__(
        self, size: Sequence[int], top_left: ArrayLike, span: ArrayLike, paper: str = "white"
    ) -> None:
        """`size` is the picture's width and height. A `span` below 0 turns that axis round."""
        self.size = OVERSAMPLE * np.array(size)
        self.corner, self.scale = np.asarray(top_left), self.size / np.asarray(span)
        self.image = Image.new("RGB", tuple(self.size), paper)

    @property
    def pen(self) -> ImageDraw.ImageDraw:
        return ImageDraw.Draw(self.image, "RGBA")

    def pixels(self, places: Array) -> Array:
        """Of points or of discs."""
        centres, radii = places[..., :2], places[..., 2:]
        return np.concatenate([(centres - self.corner) * self.scale, radii * self.scale[0]], -1)

    def disc(self, disc: Array, fill: Colour, outline: Colour = None, width: float = 4) -> None:
        x, y, reach = self.pixels(disc)
        self.pen.ellipse((x - reach, y - reach, x + reach, y + reach), fill, outline, round(width))

    def line(self, points: Array, colour: Colour, width: float = 3) -> None:
        self.pen.line(self.pixels(points).ravel().tolist(), colour, round(width), joint="curve")

    def polygon(self, corners: Array, fill: Colour, outline: Colour, width: int = 1) -> None:
        self.pen.polygon(self.pixels(corners).ravel().tolist(), fill, outline, width)

    def picture(self) -> Array:
        return np.asarray(self.image.reduce(OVERSAMPLE))
