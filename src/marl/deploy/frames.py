"""The two ways in which `marl pilot` speaks of places and headings. A Pilot itself uses metres."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from marl.core.errors import UserError
from marl.core.spaces import Array
from marl.onboard import messages
from marl.onboard.grid import REACH, Grid
from marl.onboard.mission import Mission

MOST_FENCE_BYTES = 1_000_000
# In a message, 15 cm or less. Its 24 bits wrap round a whole number of times in 360°.
DEGREE_UNIT = 360 / 2**28
MOST_BEND = (
    1.0  # metres by which a piece of a fence may leave its edge, which is curved on the grid
)


class Metres:
    """The user's own grid."""

    keys = ("x", "y", "heading")

    def read_place(self, x: float, y: float) -> tuple[float, float]:
        return x, y

    def write_place(self, x: float, y: float) -> dict[str, float]:
        return {"x": round(float(x), 3), "y": round(float(y), 3)}

    def read_heading(self, heading: float, x: float, y: float) -> float:
        return heading

    def write_heading(self, heading: float, x: float, y: float) -> float:
        return round(heading, 6)

    def read_ring(self, ring: list[list[float]]) -> list[tuple[float, float]]:
        return [(x, y) for x, y in ring]

    def read_message(self, message: bytes, mission: Mission, x: float, y: float) -> bytes:
        return message

    def write_message(self, message: bytes, mission: Mission, x: float, y: float) -> bytes:
        return message


class Degrees(Metres):
    """Latitude, longitude and compass course, over a grid laid at the vehicle's first fix.

    Each vehicle of a fleet has its own grid, so messages give their sender's place in degrees.
    """

    keys = ("lat", "lon", "course")

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def read_place(self, lat: float, lon: float) -> tuple[float, float]:
        if not (abs(lat) <= 90 and abs(lon) <= 360):
            raise UserError(f"lat and lon should be decimal degrees, not {lat:g} and {lon:g}.")
        if not self.grid.reaches(lat, lon):
            raise UserError(f"{lat:g}, {lon:g} is over {REACH / 1000:g} km from the first fix.")
        x, y = self.grid.to_metres(lat, lon)
        return float(x), float(y)

    def write_place(self, x: float, y: float) -> dict[str, float]:
        lat, lon = self.grid.to_degrees(x, y)
        return {"lat": round(float(lat), 8), "lon": round(float(lon), 8)}

    def read_heading(self, course: float, lat: float, lon: float) -> float:
        return self.grid.north(lat, lon) - math.radians(course)

    def write_heading(self, heading: float, lat: float, lon: float) -> float:
        return round(math.degrees(self.grid.north(lat, lon) - heading) % 360, 4) % 360

    def read_ring(self, ring: list[list[float]]) -> list[tuple[float, float]]:
        """RFC 7946's edges are straight in degrees, so on the grid each is cut into pieces."""
        try:
            corners = [self.read_place(lat, lon) for lon, lat in ring]
        except UserError as error:
            raise UserError(f"--fence: {error} GeoJSON gives the longitude first.") from error
        places = []
        for corner, start, end in zip(corners, ring, ring[1:] + ring[:1], strict=True):
            bend = 2 * abs(np.diff(self._along(start, end, 4), 2)).max()  # at its sharpest
            pieces = max(math.ceil(math.sqrt(bend / MOST_BEND)), 1)
            places += [corner, *((x.real, x.imag) for x in self._along(start, end, pieces)[1:-1])]
        return places

    def _along(self, start: list[float], end: list[float], pieces: int) -> Array:
        """Complex places on an edge. No mission is so wide that one goes the long way round."""
        east, shares = math.remainder(end[0] - start[0], 360), np.linspace(0, 1, pieces + 1)
        x, y = self.grid.to_metres(
            start[1] + (end[1] - start[1]) * shares, start[0] + east * shares
        )
        return np.asarray(x + 1j * y)

    def read_message(self, message: bytes, mission: Mission, lat: float, lon: float) -> bytes:
        def to_metres(*counts: int) -> Any:
            sent = unwrapped(counts, (lat, lon), DEGREE_UNIT)
            return np.divide(self.grid.to_metres(*sent), messages.GRID)

        return moved(message, mission, to_metres)

    def write_message(self, message: bytes, mission: Mission, lat: float, lon: float) -> bytes:
        return moved(message, mission, lambda *_: np.divide((lat, lon), DEGREE_UNIT))


def unwrapped(counts: tuple[int, ...], near: tuple[float, float], unit: float) -> list[float]:
    period = 2**24 * unit
    return [x + math.remainder(n * unit - x, period) for n, x in zip(counts, near, strict=True)]


def moved(message: bytes, mission: Mission, move: Callable[..., Any]) -> bytes:
    """A message with other numbers for its sender's place. A damaged one is left as it is."""
    words = messages.from_bytes(message, mission)
    if words is None:
        return message
    first, second = (round(count) % 2**24 for count in move(*divmod(int(words[1]), 2**24)))
    words[1] = first << 24 | second
    return messages.to_bytes(words, mission)


def read_fence(path: Path) -> list[list[list[float]]]:
    """The rings of a GeoJSON file's one polygon: its outline, and then any islands."""
    try:
        if path.stat().st_size > MOST_FENCE_BYTES:
            raise UserError(f"--fence: {path} is over {MOST_FENCE_BYTES // 10**6} MB. Simplify it.")
        found = polygons(json.loads(path.read_bytes()))
        if len(found) != 1:
            raise UserError(f"--fence: {path} should hold one polygon, not {len(found)}.")
        return [[[float(x), float(y)] for x, y, *_ in ring] for ring in found[0]]
    except OSError as error:
        raise UserError(f"--fence: cannot read {path}: {error.strerror}.") from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise UserError(f"--fence: {path} is not GeoJSON ({error}).") from error


def polygons(node: dict[str, Any]) -> list[Any]:
    if node["type"] in ("Polygon", "MultiPolygon"):
        return [node["coordinates"]] if node["type"] == "Polygon" else list(node["coordinates"])
    children = node.get("features") or node.get("geometries") or [node.get("geometry")]
    return [polygon for child in children if child for polygon in polygons(child)]
