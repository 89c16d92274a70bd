"""Settings of underwater tracking, in metres, seconds and radians."""

import math
from typing import ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from marl.core.schema import Settings
from marl.envs.settings import EnvSettings
from marl.navigation.mission import Mission

Motion: TypeAlias = Literal["static", "linear", "random", "levy", "turning"]


class RewardSettings(Settings):
    """The size of each term of the team's reward."""

    bonus: float = 1.0
    """Earned per target for an accurate estimate, and again for a vehicle close to it."""
    slope: float = 1e-5
    """Where a bonus is missed, what each metre of error or distance costs."""
    neutral_error: float = 4.0
    """The error at which that slope passes through zero."""
    neutral_distance: float = 700.0
    """The distance at which that slope passes through zero."""
    out_of_range: float = -0.1
    """Per vehicle with no target inside the range limit."""
    out_of_world: float = -100.0
    """Per vehicle that has strayed. The episode ends."""
    target_collision: float = -1.0
    """Per vehicle too near a target. The episode ends."""
    vehicle_collision: float = -10.0
    """Per vehicle too near another. The episode ends."""


class ShapingSettings(Settings):
    """Hints added to the reward in training. Evaluation never uses them."""

    risk_cost: float = Field(0.0, ge=0)
    """Charged for each unit by which √(collision risk) is higher on the course that a vehicle
    chooses than on its safest."""
    precision_bonus: float = Field(0.0, ge=0)
    """Earned per target for each factor of e by which 1 + error is under 1 + `lost_error`."""
    own_credit: float = Field(0.0, ge=0, le=1)
    """How far a vehicle's reward leans from the team's towards its own terms and its assigned
    target's. The mean over the fleet is always the team's reward."""


class TrackingSettings(Mission, EnvSettings):
    """Surface vehicles find and follow submerged targets by acoustic ranges alone."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "constant": "Hold half rudder.",
        "orbit": "Circle the nearest estimate.",
        "assign-orbit": "Share out the targets, circle them, and keep clear of each other.",
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("success", "error_m", "lost", "collision")
    median_metrics: ClassVar[tuple[str, ...]] = ("error_m",)
    training_hints: ClassVar[tuple[str, ...]] = ("shaping",)

    name: str = "tracking"
    """A name from `marl list`, or your own `package.module:Class`."""
    episode_steps: int = Field(200, ge=1)
    """An episode is cut off after this many steps."""
    max_current: float = Field(0.3, ge=0)
    """Each episode has a steady current of up to this speed. It moves vehicles, not targets."""
    start_extent: float = Field(1000.0, ge=0)
    """Vehicles start within this distance of the origin on each axis."""
    start_spacing: float = Field(200.0, ge=0)
    """Vehicles start at least this far apart."""

    motion: Motion = "linear"
    """How targets move."""
    min_target_speed: float = Field(0.0, ge=0)
    """A moving target's speed is uniform from this..."""
    max_target_speed: float = Field(0.6, ge=0)
    """...to this."""
    min_depth: float = Field(15.0, ge=0)
    """A shallower depth is raised to this one."""
    max_depth: float = Field(300.0, ge=0)
    """A target's depth is a whole number, uniform up to this. The vehicles know it."""
    min_start_distance: float = Field(40.0, ge=0)
    """A target starts between this far from its vehicle..."""
    max_start_distance: float = Field(1000.0, ge=0)
    """...and this far."""
    levy_exponent: float = Field(1.9, ge=0.3, lt=2)
    """`levy` motion: the lower, the heavier the tail of its steps."""
    levy_extent: float = Field(800.0, ge=0)
    """`levy` motion: a target turns back beyond this distance from the origin on an axis."""
    min_leg_steps: int = Field(35, ge=1)
    """`turning` motion: a straight leg lasts from this many steps..."""
    max_leg_steps: int = Field(100, ge=1)
    """...to this many."""
    max_target_turn: float = Field(math.pi / 2, ge=0, le=math.pi)
    """`turning` motion: the largest turn between legs, either way."""

    range_limit: float = Field(900.0, gt=0)
    """No range arrives from further than this across the surface."""
    range_loss: float = Field(0.1, ge=0, le=1)
    """The chance that a range is lost."""
    range_scale: float = Field(1.01, gt=0)
    """Slant ranges are multiplied by this, as by a wrong speed of sound."""
    range_jitter: float = Field(1.0, ge=0)
    """The half-width of uniform noise on a slant range."""
    range_noise: float = Field(0.0, ge=0)
    """The standard deviation of Gaussian noise, added to the jitter."""
    outlier_rate: float = Field(0.0, ge=0, le=1)
    """The chance that a range is an echo."""
    min_outlier: float = Field(50.0, ge=0)
    """An echo is too long by between this..."""
    max_outlier: float = Field(300.0, ge=0)
    """...and this."""

    error_threshold: float = Field(3.0, ge=0)
    """An estimate nearer to its target than this earns the bonus."""
    close_distance: float = Field(300.0, ge=0)
    """A target nearer to a vehicle than this earns the bonus."""
    stray_limits: float = Field(2.0, gt=0)
    """A vehicle is out of the world this many range limits from where it last had a target."""
    reward: RewardSettings = Field(default_factory=RewardSettings)
    """The size of each term of the reward."""
    shaping: ShapingSettings = Field(default_factory=ShapingSettings)
    """Hints for the learner, which no score includes."""

    error_steps: int = Field(100, ge=1)
    """The error metrics average over this many steps at an episode's end."""
    lost_error: float = Field(50.0, gt=0)
    """A target counts as lost when its mean error is over this."""

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for quantity in ("target_speed", "start_distance", "leg_steps", "outlier"):
            low, high = getattr(self, f"min_{quantity}"), getattr(self, f"max_{quantity}")
            if low > high:
                raise ValueError(f"min_{quantity} ({low:g}) is over max_{quantity} ({high:g})")
        # Each vehicle placed rules out a disc. While some of the square is left, the next fits.
        ruled_out = (self.agents - 1) * math.pi * self.start_spacing**2
        if ruled_out > 0.9 * (2 * self.start_extent) ** 2:
            raise ValueError(
                f"{self.agents} agents may not fit start_spacing ({self.start_spacing:g}) apart: "
                f"raise start_extent ({self.start_extent:g})"
            )
        return self
