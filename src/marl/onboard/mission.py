"""What a vehicle is told before it sails, in metres, seconds and radians."""

import math
from typing import Literal

from pydantic import Field

from marl.core.schema import Settings
from marl.estimators.registry import ESTIMATORS, USUAL_ESTIMATOR, Abilities, EstimatorName
from marl.estimators.settings import FilterSettings
from marl.onboard.intervals import is_interval, middle

FULL_RANGES = 30


class ScriptSettings(Settings):
    """How the scripted policies steer."""

    opening_steps: int = Field(12, ge=0)
    """Orbits: the steps of a first hard turn, so that the ranges do not come from one line."""
    approach_gain: float = Field(2.5, gt=0)
    """Orbits: how sharply a vehicle off its circle turns towards it."""
    lead: float = Field(0.0, ge=0)
    """Orbits: how much of the target's velocity and of the current to steer against."""
    radius_per_depth: float = Field(0.0, ge=0)
    """Orbits: added to `orbit_radius` for each metre of the target's estimated depth."""
    radius_per_teammate: float = Field(0.0, ge=0)
    """Orbits: added for each teammate that is nearer to the same target."""
    radius_per_seat: float = Field(0.0, ge=0)
    """Orbits: added for each vehicle before it in the fleet's order, which needs no radio."""
    tolerable_risk: float = Field(0.01, ge=0)
    """`assign-orbit`: how much more risk of a collision than on the safest course it accepts."""
    horizon: int = Field(8, ge=1, le=64)
    """`planner`: the steps in a plan."""
    first_leg: int = Field(3, ge=1, le=64)
    """`planner`: the steps for which a plan holds its first rudder, before its second."""
    target_wander: float = Field(3.0, gt=0)
    """`planner`: how far it expects a target to stray from its prediction in a step."""
    standoff: float = Field(200.0, ge=0)
    """`planner`: the distance from its target beyond which it pays `distance_cost`."""
    distance_cost: float = Field(0.5, ge=0)
    """`planner`: the cost of each 100 m beyond that. One unit is a factor of e in variance."""
    risk_cost: float = Field(30.0, ge=0)
    """`planner`: the cost of a certain collision."""
    other_targets: float = Field(0.0, ge=0)
    """`planner`: the weight of a target that no vehicle has chosen, where its own has 1."""
    sweep: float = Field(0.62, gt=0)
    """`search` and `tour`: the radius of the first sweep, as a share of `max_start_distance`."""
    widening: float = Field(0.03, ge=0)
    """`search` and `tour`: the metres by which that radius grows in a second."""
    passing: float = Field(0.66, ge=0)
    """`tour`: how near it passes to a tag that it is sure of, as a share of the range limit."""
    leeway: float = Field(350.0, ge=0)
    """`keeper`: it works upstream if the tide would set it further than this from its target."""


class Mission(Settings):
    """The settings that code on board may read. The simulator's settings extend them."""

    agents: int = Field(1, ge=1, le=64)
    """How many vehicles there are."""
    targets: int = Field(1, ge=1, le=64)
    """How many targets there are."""
    step_seconds: float = Field(30.0, gt=0)
    """The time between one rudder command, and one range, and the next."""
    vehicle_speed: float = Field(1.0, gt=0)
    """The speed through the water."""
    max_turn: float = Field(0.3, gt=0, le=math.pi)
    """The turn in one step at full rudder."""
    range_limit: float = Field(900.0, gt=0)
    """No range arrives from further than this across the surface."""
    target_clearance: float = Field(20.0, ge=0)
    """A vehicle nearer to a target than this has collided."""
    vehicle_clearance: float = Field(80.0, ge=0)
    """Vehicles nearer to each other than this have collided."""

    min_start_distance: float = Field(40.0, ge=0)
    """A target starts between this far from where it was dropped..."""
    max_start_distance: float = Field(1000.0, ge=0)
    """...and this far."""
    tide_period: float = Field(0.0, ge=0)
    """The seconds in which the current runs one way, back, and the first way again. With 0 it is
    steady. A vehicle is told this, and learns the tide's phase, strength and direction."""

    shared_mind: bool = True
    """The fleet shares all that it knows at once. Otherwise each vehicle keeps its own estimates,
    and learns of the others only by messages."""
    message_every: int = Field(1, ge=1, le=100)
    """With no shared mind, the steps from one of a vehicle's messages to its next."""
    estimator: EstimatorName = USUAL_ESTIMATOR
    """What turns ranges into a position. Each mind has one per target."""
    filter: FilterSettings = Field(default_factory=FilterSettings)
    """What the estimator assumes."""
    current_smoothing: float = Field(0.0, ge=0, lt=1)
    """The share of a vehicle's estimate of the current that it keeps at each step."""
    risk_steps: int = Field(5, ge=1, le=64)
    """How many steps ahead a vehicle looks for collisions."""
    teammate_swerve: float = Field(0.3, ge=0)
    """The doubt in a teammate's velocity, as a share of its speed."""
    urgency: float = 0.0
    """In choosing a target, the metres of travel that each metre of its uncertainty is worth.
    Below 0, vehicles prefer the targets that they are sure of."""
    commitment: float = Field(0.0, ge=0)
    """In choosing a target, the metres of travel that keeping to the same one is worth."""

    observation: Literal["egocentric", "classic", "extended", "planning"] = "egocentric"
    """In the vehicle's own frame; RLforUTracking's vector in the world's frame; the first with
    what `mixture_kalman` learns of the sea, and the same size for any fleet; or that with the
    belief about unheard targets, and the tide."""
    full_ranges: int | None = Field(None, ge=1)
    """The observation counts the ranges taken, up to this many. Unset, it is 30, or the window of
    least squares."""
    neighbours: int = Field(2, ge=0, le=63)
    """`extended`: how many of the nearest teammates, and of the nearest other targets, it shows."""
    advisor: Literal["none", "assign-orbit", "planner"] = "none"
    """`extended`: the script whose rudder it shows, for the policy to follow or not."""
    orbit_radius: float = Field(180.0, gt=0)
    """The circle that `orbit` and `assign-orbit` fly."""
    script: ScriptSettings = Field(default_factory=ScriptSettings)
    """How the scripted policies steer."""

    @property
    def abilities(self) -> Abilities:
        """What its estimator can do."""
        return ESTIMATORS[self.estimator]

    @property
    def is_advised(self) -> bool:
        """Whether the observation shows an advisor's rudder."""
        return self.advisor != "none" and self.observation in ("extended", "planning")

    def nominal(self) -> "Mission":
        """Without what a subclass adds, and with the middle of each interval: never the draw."""
        values = {name: getattr(self, name) for name in Mission.model_fields}
        usual = self.filter.window if self.abilities.windowed else FULL_RANGES
        values["full_ranges"] = self.full_ranges or usual
        return Mission(**{name: middle(x) if is_interval(x) else x for name, x in values.items()})
