"""Settings of underwater tracking, in metres, seconds and radians."""

import math
from typing import Any, ClassVar, Literal, Self, TypeAlias, get_args

from pydantic import Field, field_validator, model_validator

from marl.core.errors import suggest
from marl.core.schema import Settings
from marl.envs.settings import EnvSettings
from marl.estimators.registry import USUAL_ESTIMATOR
from marl.onboard.intervals import (
    Amount,
    Angle,
    Chance,
    Delay,
    Positive,
    Signed,
    Steps,
    Turn,
    ends,
)
from marl.onboard.mission import Mission

Motion: TypeAlias = Literal["static", "linear", "random", "levy", "turning", "stop_go", "wander"]
Layout: TypeAlias = Literal["scattered", "shoal", "huddle", "field"]
# Each has a `min_` and a `max_` setting.
BOUNDED = (
    "current",
    "target_speed",
    "start_distance",
    "leg_steps",
    "spell_steps",
    "target_turn",
    "outlier",
)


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
    advice_cost: float = Field(0.0, ge=0)
    """Charged for the squared difference between a vehicle's rudder and its `advisor`'s, if
    the observation shows one."""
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
        "planner": "Try short plans, and begin the safe one that leaves the least uncertainty.",
        "search": "Seek an unheard target where it can still be, and then circle it.",
        "tour": "Seek several tags, and then lap them, passing closest to the least sure.",
        "keeper": "Circle a target, and work upstream before a tide that is too strong.",
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("success", "error_m", "lost", "collision")
    median_metrics: ClassVar[tuple[str, ...]] = ("error_m",)
    training_hints: ClassVar[tuple[str, ...]] = ("shaping",)
    method_keys: ClassVar[tuple[str, ...]] = ("estimator", "filter", "observation")
    has_tracks: ClassVar[bool] = True

    name: str = "tracking"
    """A name from `marl list`, or your own `package.module:Class`."""
    episode_steps: int = Field(200, ge=1)
    """An episode is cut off after this many steps."""

    vehicle_speed: Positive = 1.0  # type: ignore[assignment]
    """Speed through the water. This and every physical setting below may be an interval,
    `[low, high]`, which each episode draws from. The vehicles are never told the draw."""
    speed_noise: Amount = 0.0
    """The standard deviation of the speed from step to step."""
    max_turn: Turn = 0.3  # type: ignore[assignment]
    """The turn in one step at full rudder."""
    turn_noise: Amount = 0.0
    """The standard deviation of each step's turn."""
    turn_lag: Amount = 0.0
    """The time constant, in seconds, with which the rate of turn follows the rudder."""
    position_noise: Amount = 0.0
    """The standard deviation, on each axis, of the position that a vehicle reads."""
    compass_bias: Signed = 0.0
    """Added to the heading that a vehicle reads."""
    compass_noise: Amount = 0.0
    """The standard deviation of that heading."""
    min_current: Amount = 0.0
    """Each episode's current has a speed, or in a tide a peak speed, from this..."""
    max_current: Amount = 0.3
    """...to this. It moves vehicles, not targets."""

    layout: Layout = "scattered"
    """How an episode starts. `scattered`: vehicles anywhere, and each target near one. `shoal`:
    targets together, and each vehicle near one. `huddle`: all together. `field`: as `scattered`,
    but targets lie evenly over the area, and not evenly by distance."""
    start_extent: Amount = 1000.0
    """`scattered`: vehicles start within this distance of the origin on each axis."""
    start_spread: Amount = 600.0
    """Those that start together are within this distance of each other."""
    start_spacing: Amount = 200.0
    """Vehicles start at least this far apart."""
    min_start_distance: Amount = 40.0  # type: ignore[assignment]
    """A target starts between this far from its vehicle..."""
    max_start_distance: Amount = 1000.0  # type: ignore[assignment]
    """...and this far."""

    motion: Motion | tuple[Motion, ...] = "linear"
    """How targets move. From a list, each target draws one."""
    min_target_speed: Amount = 0.0
    """A moving target's speed is uniform from this..."""
    max_target_speed: Amount = 0.6
    """...to this."""
    levy_exponent: float = Field(1.9, ge=0.3, lt=2)
    """`levy` motion: the lower, the heavier the tail of its steps."""
    levy_extent: Amount = 800.0
    """`levy` motion: a target turns back beyond this distance from the origin on an axis."""
    min_leg_steps: Steps = 35
    """`turning` motion: a straight leg lasts from this many steps..."""
    max_leg_steps: Steps = 100
    """...to this many."""
    min_target_turn: Angle = 0.0
    """`turning` motion: the turn between legs, either way, is from this..."""
    max_target_turn: Angle = math.pi / 2
    """...to this."""
    turn_by_speed: bool = False
    """`turning` motion: multiply that turn by the target's share of the vehicles' speed."""
    min_spell_steps: Steps = 20
    """`stop_go` motion: a stop, or a run on a new course, lasts from this many steps..."""
    max_spell_steps: Steps = 60
    """...to this many."""
    wander_turn: Amount = 0.1
    """`wander` motion: the standard deviation of each step's change of course."""

    min_depth: Amount = 15.0
    """A shallower depth is raised to this one."""
    max_depth: Amount = 300.0
    """A target's first depth is a whole number, uniform up to this."""
    depth_drift: Amount = 0.0
    """The standard deviation of each step's change of depth. The vehicles are not told of it."""
    diving: Chance = 0.0
    """The chance that a target dives and climbs, between `min_depth` and `max_depth`. The vehicles
    are not told of it."""
    dive_speed: Positive = 0.3
    """A diving target's vertical speed."""
    depth_error: Signed = 0.0
    """Added to the first depth, to make the one that the vehicles are given."""
    depth_unknown: Chance = 0.0
    """The chance that they are given no depth for a target."""

    range_limit: Positive = 900.0  # type: ignore[assignment]
    """No range arrives from further than this across the surface."""
    range_loss: Chance = 0.1
    """The chance that a range is lost."""
    range_scale: Positive = 1.01
    """Slant ranges are multiplied by this, as by a wrong speed of sound."""
    range_offset: Signed = 0.0
    """Added to slant ranges, as by a wrong turnaround time."""
    range_jitter: Amount = 1.0
    """The half-width of uniform noise on a slant range."""
    range_noise: Amount = 0.0
    """The standard deviation of Gaussian noise, added to the jitter."""
    outlier_rate: Chance = 0.0
    """The chance that a range is a lone echo."""
    min_outlier: Amount = 50.0
    """An echo is too long by between this..."""
    max_outlier: Amount = 300.0
    """...and this."""
    echo_rate: Chance = 0.0
    """The share of steps that fall in runs of echoes, all too long by the same amount."""
    echo_steps: Steps = 5
    """The length of such a run."""
    bounce_rate: Chance = 0.0
    """The chance that a range comes by way of the seabed."""
    seabed_gap: Amount = 30.0
    """How far below a target the seabed is."""
    false_rate: Chance = 0.0
    """The chance of a false detection: a range of any length up to the limit, from nothing."""
    dropout_rate: Chance = 0.0
    """The share of steps that fall in silences."""
    dropout_steps: Steps = 20
    """The length of a silence."""
    repeat_rate: Chance = 0.0
    """The chance that the modem repeats its last range when none arrives."""
    range_every: Steps = 1
    """The steps from one ping to the next."""
    range_delay: Delay = 0
    """The steps after which a range arrives, with the time at which it was taken."""

    message_loss: Chance = 0.0
    """With no shared mind, the chance that a vehicle misses a message. The rest take a step."""
    message_range: Amount = 5000.0
    """No message arrives from further than this."""

    error_threshold: float = Field(3.0, ge=0)
    """An estimate nearer to its target than this earns the bonus."""
    close_distance: float = Field(300.0, ge=0)
    """A target nearer to a vehicle than this earns the bonus."""
    stray_limits: float = Field(2.0, gt=0)
    """A vehicle is out of the world this many range limits from where it last had a target."""
    fence: tuple[tuple[float, float], ...] | None = Field(None, min_length=3)
    """The `[x, y]` corners of a polygon, for the metric `left_fence`. It does not steer."""
    reward: RewardSettings = Field(default_factory=RewardSettings)
    """The size of each term of the reward."""
    shaping: ShapingSettings = Field(default_factory=ShapingSettings)
    """Hints for the learner, which no score includes."""

    error_steps: int = Field(100, ge=1)
    """The error metrics average over this many steps at an episode's end."""
    lost_error: float = Field(50.0, gt=0)
    """A target counts as lost when its mean error is over this."""

    @field_validator("motion", mode="before")
    @classmethod
    def _read_motions(cls, value: Any) -> Any:
        several = isinstance(value, list | tuple) and len(value) > 0
        names = [str(name).lower() for name in (value if several else [value])]
        for name in names:
            if name not in get_args(Motion):
                raise ValueError(f"'{name}' is not a choice. {suggest(name, get_args(Motion))}")
        return names if several else names[0]

    @property
    def motions(self) -> tuple[Motion, ...]:
        return self.motion if isinstance(self.motion, tuple) else (self.motion,)

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for quantity in BOUNDED:
            low = max(ends(getattr(self, f"min_{quantity}")))
            high = min(ends(getattr(self, f"max_{quantity}")))
            if low > high:
                raise ValueError(f"min_{quantity} ({low:g}) is over max_{quantity} ({high:g})")
        if max(ends(self.depth_unknown)) > 0 and not self.abilities.learns:
            raise ValueError(
                f"{self.estimator} needs a depth: set depth_unknown=0"
                f" or estimator={USUAL_ESTIMATOR}"
            )
        return self

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        # Each vehicle placed rules out a disc. While some of the square is left, the next fits.
        spacing, extent = max(ends(self.start_spacing)), min(ends(self.start_extent))
        ruled_out = (self.agents - 1) * math.pi * spacing**2
        if self.layout in ("scattered", "field") and ruled_out > 0.9 * (2 * extent) ** 2:
            raise ValueError(
                f"{self.agents} agents may not fit start_spacing ({spacing:g}) apart: "
                f"raise start_extent ({extent:g})"
            )
        return self
