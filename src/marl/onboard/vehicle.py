"""A vehicle's position and heading."""

import math

from marl.core.kernel import kernel
from marl.core.records import Record, record_type

# (ahead_x, ahead_y) is the heading as a unit vector.
VEHICLE = record_type("x y heading ahead_x ahead_y")


@kernel
def point(vehicle: Record, heading: float) -> None:
    vehicle.heading = heading
    vehicle.ahead_x, vehicle.ahead_y = math.cos(heading), math.sin(heading)


@kernel
def wrap(angle: float) -> float:
    """The same angle, from −π to π."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)
