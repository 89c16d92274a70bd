"""What a vehicle's estimator assumes, in metres, seconds and radians."""

import math

from pydantic import Field

from marl.core.schema import Settings


class FilterSettings(Settings):
    """What an estimator assumes. It is never told the simulator's own values."""

    range_noise: float = Field(0.6, gt=0)
    """The standard deviation of a slant range. The mixture Kalman filter learns it instead."""
    outlier_rate: float = Field(0.01, gt=0, lt=1)
    """The chance that a range says nothing about the target. The mixture learns this too."""
    scale_error: float = Field(0.02, ge=0, le=0.5)
    """The standard deviation of the factor, near 1, that is common to all ranges."""
    speed: float = Field(0.3, ge=0)
    """The standard deviation of a new target's velocity on each axis."""
    hypotheses: int = Field(256, ge=32, le=65_536)
    """Mixture: how many it holds, rounded up to a multiple of 16. Its cost is in proportion."""
    depth_error: float = Field(30.0, ge=0, le=10_000)
    """Mixture: the standard deviation of a given depth that is wrong. 0 takes it as exact."""
    dive_speed: float = Field(0.0, ge=0, le=10)
    """Mixture: the vertical speed of a target that is known to dive. With 0 it learns whether one
    does, and how fast."""
    offset_error: float = Field(3.0, ge=0, le=10_000)
    """Mixture: the standard deviation of a length that is added to all ranges."""
    velocity_noise: float = Field(2e-5, ge=0)
    """Kalman bank: how far a steady target's velocity wanders on each axis, in m/s per √s."""
    turn_rate: float = Field(1e-4, ge=0)
    """Kalman bank: how many sudden changes of course or speed to expect each second. The mixture
    learns its own rates, and scales them by this over its default."""
    turn_angle: float = Field(2.0, ge=0, le=math.pi)
    """Kalman bank and mixture: the largest usual change of course, either way."""
    speed_change: float = Field(0.2, ge=0)
    """Kalman bank: the standard deviation, on each axis, of a change that is not just a turn."""
    filters: int = Field(24, ge=4, le=1000)
    """Kalman bank: how many filters it holds."""
    particles: int = Field(1000, ge=10, le=100_000)
    """Particle filter: how many particles it holds."""
    particle_position_noise: float = Field(0.8, ge=0)
    """Particle filter: how far a particle wanders on each axis, in m per √s."""
    particle_velocity_noise: float = Field(0.002, ge=0)
    """Particle filter: how far its velocity wanders on each axis, in m/s per √s."""
    reseed_share: float = Field(0.05, ge=0, le=1)
    """Particle filter: the share of particles that each resampling scatters round the estimate."""
    reseed_spread: float = Field(100.0, ge=0)
    """Particle filter: the standard deviation of that scatter on each axis."""
    window: int = Field(30, ge=4, le=10_000)
    """Least squares: how many of the latest ranges it fits."""
