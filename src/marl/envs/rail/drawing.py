"""Pictures of a railway: trains are arrowheads, and their targets rings of the same colour."""

import colorsys
from collections.abc import Mapping
from copy import copy
from functools import lru_cache

import numpy as np
from PIL import ImageFont

from marl.core.spaces import Array
from marl.envs.canvas import OVERSAMPLE, Canvas
from marl.envs.rail.episode import Episode
from marl.envs.rail.maps import LARGEST_SIDE
from marl.envs.rail.track import OFFSETS, ways_out

PIXELS = 600
CAPTION = 28  # pixels above the map
PAPER, RAIL, INK, RED = "#fafaf7", "#9a9a94", "#222222", "#e02020"
ARROWHEAD = np.array([(0.7, 0), (-0.5, 0.55), (-0.2, 0), (-0.5, -0.55)])  # ahead, aside
WAYS = np.fliplr(OFFSETS)  # a picture's points have the column first


def scene(episode: Episode) -> dict[str, Array]:
    """Every map's grid is padded to one size. A train off the map is at (−1, −1)."""
    grid, poses = episode.track.grid, episode.poses
    return {
        "grid": np.pad(grid, (0, LARGEST_SIDE - len(grid))),
        "position": np.array([pose[0] if pose else (-1, -1) for pose in poses]),
        "heading": np.array([pose[1] if pose else 0 for pose in poses]),
        "target": np.array([journey.target for journey in episode.journeys]),
        "arrived": np.array([train in episode.arrived for train in episode.trains]),
        "at_red": np.array([pose in episode.red for pose in poses]),
    }


@lru_cache(1)
def _rails(packed: bytes) -> Canvas:
    """They are drawn once for all of an episode's frames."""
    grid = np.frombuffer(packed, np.int64).reshape(LARGEST_SIDE, -1).T
    cells = np.argwhere(grid)
    side, size = np.ptp(cells, axis=0).max() + 3, (PIXELS, PIXELS + CAPTION)
    span, bottom_right = side / PIXELS * np.array(size), (cells.min(0) + cells.max(0) + side) / 2
    canvas = Canvas(size, bottom_right - span, span, PAPER)
    for cell in cells:
        for heading in range(4):
            for way in ways_out(int(grid[tuple(cell)]), heading):
                ends = cell + np.array([-WAYS[heading], WAYS[way]]) / 2
                canvas.line(ends, RAIL, canvas.scale[0] / 7)
    return canvas


def draw(scene: Mapping[str, Array]) -> Array:
    canvas = copy(_rails(scene["grid"].astype(np.int64).tobytes()))
    canvas.image = canvas.image.copy()
    trains, rings = len(scene["arrived"]), dict[tuple[int, ...], int]()
    colours = [_colour(train / trains) for train in range(trains)]
    for train in np.flatnonzero(~scene["arrived"]):
        target = tuple(scene["target"][train, ::-1])
        rings[target] = rings.get(target, 0) + 1
        radius = 0.2 + 0.12 * min(rings[target], 4)  # trains that share a target get nested rings
        canvas.disc(np.array([*target, radius]), None, colours[train], canvas.scale[0] / 9)
    for train in np.flatnonzero(scene["position"][:, 0] >= 0):
        cell, heading = scene["position"][train, ::-1], scene["heading"][train]
        axes = WAYS[[heading, (heading + 1) % 4]]
        canvas.polygon(cell + ARROWHEAD @ axes, colours[train], INK, OVERSAMPLE)
        if scene["at_red"][train]:
            canvas.disc(np.append(cell + np.array([0.7, 0.5]) @ axes, 0.22), RED)
    caption = f"{scene['arrived'].sum()} of {trains} arrived"
    font = ImageFont.load_default(16 * OVERSAMPLE)
    canvas.pen.text((10 * OVERSAMPLE, 6 * OVERSAMPLE), caption, INK, font)
    return canvas.picture()


def _colour(hue: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.8, 0.85))
