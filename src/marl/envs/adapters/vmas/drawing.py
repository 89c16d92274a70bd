"""Pictures of a VMAS world, with no display and no OpenGL.

VMAS lists the shapes of its entities and sensors, and whatever a scenario adds in `extra_render`.
Pillow paints them, in place of pyglet.
"""

import importlib.util
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest.mock import MagicMock

import numpy as np
from PIL import Image, ImageFont

from marl.core.spaces import Array
from marl.envs.canvas import OVERSAMPLE, Canvas

RENDERING = "vmas.simulator.rendering"
PIXELS = 480  # of the shorter side


def photograph(simulator: Any, world: int) -> Array:
    rendering = _rendering()
    with (
        _replaced(sys.modules, RENDERING, rendering),
        _replaced(vars(sys.modules["vmas.simulator"]), "rendering", rendering),
    ):
        if simulator.viewer is None:  # or VMAS would look for a graphics card
            simulator._init_rendering()
        return np.asarray(simulator.render("rgb_array", world))


@dataclass
class Text:
    text: str = ""
    font_size: int = 15
    x: float = 0  # in the pixels of the scenario's `viewer_size`, from the bottom left
    y: float = 0

    def set_text(self, text: str, font_size: int | None = None) -> None:
        self.text, self.font_size = text, font_size or self.font_size

    def set_color(self, *_: object, **__: object) -> None:
        """VMAS's text is black regardless, and takes no transform."""

    add_attr = set_color


@dataclass
class Field:
    """A function of the position, such as the density that `sampling` pays for."""

    img: Array  # [y, x, RGBA], from the bottom left
    x: float
    y: float
    scale: float  # the side of a cell


class Viewer:
    """What VMAS asks of its window."""

    def __init__(self, width: int, height: int, visible: bool) -> None:
        zoom = PIXELS / min(width, height)
        self.size = [2 * round(x * zoom / 2) for x in (width, height)]
        self.zoom = zoom * OVERSAMPLE
        self.geoms: list[Any] = []
        self.passing: list[Any] = []  # for one picture
        self.add_onetime, self.add_onetime_list = self.passing.append, self.passing.extend

    def set_bounds(self, left: float, right: float, bottom: float, top: float) -> None:
        """VMAS calls it before each picture."""
        span = float(right - left), float(bottom - top)
        self.canvas = Canvas(self.size, (float(left), float(top)), span)

    def render(self, return_rgb_array: bool) -> Array:
        canvas = self.canvas
        for shape in sorted([*self.geoms, *self.passing], key=lambda x: isinstance(x, Text)):
            if isinstance(shape, Text):
                place = float(shape.x) * self.zoom, canvas.size[1] - float(shape.y) * self.zoom
                font = ImageFont.load_default(1.3 * shape.font_size * self.zoom)  # from points
                canvas.pen.text(place, shape.text, "black", font, "ld")
            elif isinstance(shape, Field):
                self._paint_field(shape)
            else:
                self._paint(shape, [])
        self.passing.clear()
        return canvas.picture()

    def _paint_field(self, field: Field) -> None:
        width, height = field.scale * np.array(field.img.shape[1::-1])
        left, top = self.canvas.pixels(np.array([field.x, field.y + height]))
        size = tuple(np.abs(self.canvas.scale * [width, height]).round().astype(int))
        patch = Image.fromarray(field.img[::-1].astype(np.uint8)).resize(size)
        self.canvas.image.paste(patch, (round(left), round(top)), patch)

    def _paint(self, shape: Any, outer: list[Any]) -> None:
        attributes = [*shape.attrs, *outer]  # innermost first
        for part in getattr(shape, "gs", ()):
            self._paint(part, attributes)
        corners = (shape.start, shape.end) if hasattr(shape, "start") else getattr(shape, "v", ())
        if len(corners) < 2:
            return
        points = np.array([[float(x), float(y)] for x, y in corners])
        for move in (x for x in attributes if hasattr(x, "rotation")):
            cos, sin = np.cos(move.rotation), np.sin(move.rotation)
            points = (points * move.scale) @ [[cos, sin], [-sin, cos]] + move.translation
        shades = next(x.vec4 for x in attributes if hasattr(x, "vec4"))
        colour = tuple(round(255 * min(max(float(x), 0), 1)) for x in shades)
        if hasattr(shape, "linewidth"):
            path = np.vstack([points, points[:1]]) if getattr(shape, "close", False) else points
            self.canvas.line(path, colour, max(1, shape.linewidth.stroke * self.zoom))
        else:
            edge = tuple(x // 2 for x in colour) if shape.draw_border else None
            self.canvas.polygon(points, colour, edge)


def _shades(x: Array, low: float | None, high: float | None, alpha: float, cmap_name: str) -> Array:
    """VMAS's own calls a function that Matplotlib no longer has."""
    from matplotlib import colormaps, colors  # it is slow to import

    return np.asarray(colormaps[cmap_name](colors.Normalize(low, high)(x), alpha))


@cache
def _rendering() -> Any:
    """A private copy of VMAS's module of shapes, which never meets the real pyglet."""
    spec: Any = importlib.util.find_spec(RENDERING)
    module = importlib.util.module_from_spec(spec)
    with (
        _replaced(sys.modules, "pyglet", MagicMock()),
        _replaced(sys.modules, "pyglet.gl", MagicMock()),
    ):
        spec.loader.exec_module(module)
    vars(module).update(Viewer=Viewer, TextLine=Text, Image=Field, x_to_rgb_colormap=_shades)
    return module


@contextmanager
def _replaced(names: MutableMapping[str, Any], name: str, value: Any) -> Iterator[None]:
    usual = {name: names[name]} if name in names else {}
    names[name] = value
    try:
        yield
    finally:
        del names[name]
        names.update(usual)
