"""A flat grid in metres, x east and y north, that touches the WGS 84 ellipsoid at one place."""

import math
from typing import Any, NamedTuple

import pymap3d

EARTH_RADIUS = 6_371_000.0
REACH = 1_000_000.0  # metres from the origin, at which the grid's distances are up to 1.2% short


class Grid(NamedTuple):
    """Named by its origin, in degrees. Places may be numbers or arrays."""

    lat: float
    lon: float

    def to_metres(self, lat: Any, lon: Any) -> tuple[Any, Any]:
        x, y, _ = pymap3d.geodetic2enu(lat, lon, 0.0, self.lat, self.lon, 0.0)
        return x, y

    def to_degrees(self, x: Any, y: Any) -> tuple[Any, Any]:
        up = -(x**2 + y**2) / (2 * EARTH_RADIUS)  # the sea falls away below the grid
        _, _, height = pymap3d.enu2geodetic(x, y, up, self.lat, self.lon, 0.0)
        lat, lon, _ = pymap3d.enu2geodetic(x, y, up - height, self.lat, self.lon, 0.0)
        return lat, lon

    def reaches(self, lat: Any, lon: Any) -> Any:
        x, y, up = pymap3d.geodetic2enu(lat, lon, 0.0, self.lat, self.lon, 0.0)
        return x**2 + y**2 + up**2 < REACH**2

    def north(self, lat: float, lon: float) -> float:
        """The direction of true north at a place, counter-clockwise from +x: π/2 at the origin."""
        x, y, _ = pymap3d.uvw2enu(*pymap3d.enu2uvw(0.0, 1.0, 0.0, lat, lon), self.lat, self.lon)
        return math.atan2(y, x)
