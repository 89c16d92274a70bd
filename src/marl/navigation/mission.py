"""What a vehicle is told before it sails, in metres, seconds and radians."""

import math
from typing import Literal

from pydantic import Field

from marl.core.schema import Settings
from marl.navigation.settings import EstimatorName, FilterSettings


class Mission(Settings):
    """The settings that code on board may read. The simulator's settings extend them."""

    agents: int = Field(1, ge=1, le=64)
    """How many vehicles there are."""
    targets: int = Field(1, ge=1, le=64)
    """How many targets there are."""
    step_seconds: float = Field(30.0, gt=0)
    """The time between one rudder command, and one range, and the next."""
    observation: Literal["egocentric", "classic"] = "egocentric"
    """In the vehicle's own frame, or RLforUTracking's vector in the world's frame."""
    estimator: EstimatorName = "kalman_bank"
    """What turns ranges into a position. The fleet shares one per target."""
    filter: FilterSettings = Field(default_factory=FilterSettings)
    """What the estimator assumes."""
    vehicle_speed: float = Field(1.0, gt=0)
    """Speed through the water."""
    max_turn: float = Field(0.3, gt=0, le=math.pi)
    """The turn in one step at full rudder."""
    target_clearance: float = Field(20.0, ge=0)
    """A vehicle nearer to a target than this has collided."""
    vehicle_clearance: float = Field(80.0, ge=0)
    """Vehicles nearer to each other than this have collided."""
    orbit_radius: float = Field(180.0, gt=0)
    """The circle that the scripted policies fly."""

    def numbers(self) -> dict[str, float]:
        """Its numbers by name, without those that a subclass adds."""
        values = {name: getattr(self, name) for name in Mission.model_fields}
        return {name: value for name, value in values.items() if isinstance(value, int | float)}
