"""How a hypothesis moves between events: straight on, with a little diffusion."""

from marl.core.kernel import kernel
from marl.core.lanes import Filters, Lanes, at_least, pack, prefetch, where
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.covariance import doubt_velocity, run_on
from marl.estimators.mixture import diving
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.hypothesis import VX, VY, X, Y, cov

# How far each of these wanders in a second, as a standard deviation:
VELOCITY_WALK = 1e-4  # m/s on each axis, unless the target is still
SPEED_WALK = 0.2  # a wandering target's speed, as a share of its velocity's sideways walk
# The place of a target that is known to be still, in metres for each radian by which its course
# would wander. It may swing on a mooring, or the vehicle's own position may be drifting.
ASTRAY_WALK = 30.0
DEPTH_WALK = 0.1  # the depth, in metres for each m/s of the setting `speed`
SEABED_WALK = 0.1  # the target's altitude, in metres
# Sound speed and the vehicle's own fixes give real ranges a slow error, which is not motion.
OFFSET_WALK = 0.012  # metres
OFFSET_WALK_BY_RANGE = 5e-5

MANOEUVRE_MEMORY = 7000.0  # the seconds for which a manoeuvre makes others likelier
PRIOR_SECONDS = 3600.0  # the prior on the scale counts once more in each such time


@kernel
def predict(table: Array, upcoming: Array, track: Record, assumed: Record, seconds: float) -> None:
    """Meanwhile it fetches the table that is next, as many tables do not fit in the cache."""
    fade = 1 / (1 + seconds / MANOEUVRE_MEMORY)
    track.watched = fade * (track.watched + seconds)
    for at in range(len(table)):
        filters = pack(table, at)
        for row in range(h.ROWS):
            prefetch(pack(upcoming, at), row)
        diffuse(filters, track, assumed, seconds)
        if assumed.scale_error > 0:
            recall_prior(filters, min(seconds / PRIOR_SECONDS, 1.0) / assumed.scale_error**2)
        run_on(h.PARTS, filters, X, VX, seconds)
        run_on(h.PARTS, filters, Y, VY, seconds)
        run_on(h.PARTS, filters, h.DEPTH, h.CLIMB, seconds)
        diving.curve(filters, track, seconds)
        filters[h.SINCE] += seconds
        for count in range(h.TURNS, h.SURGES + 1):
            filters[count] = at_least(fade * filters[count], 1e-6)  # denormals are slow


@kernel
def diffuse(filters: Filters, track: Record, assumed: Record, seconds: float) -> None:
    steady = where(is_still(filters), 0.0, seconds * VELOCITY_WALK**2)
    across = seconds * filters[h.SWERVE]
    doubt_velocity(h.PARTS, filters, across, SPEED_WALK**2 * across)
    filters[cov(VX, VX)] += steady
    filters[cov(VY, VY)] += steady
    if assumed.speed == 0:
        filters[cov(X, X)] += ASTRAY_WALK**2 * across
        filters[cov(Y, Y)] += ASTRAY_WALK**2 * across

    h.multiply(filters, h.CLIMB, 1 / (1 + seconds * diving.by_kind(filters, diving.FADES)))
    # From a variance of the depth in each second to one of its square in this step.
    factor = 4 * seconds * at_least(h.squared_depth(filters, track), diving.SHALLOW**2)
    walk = (DEPTH_WALK * assumed.speed) ** 2 if assumed.depth_error > 0 else 0.0
    by_speed, usual = diving.by_kind(filters, diving.DEPTH_WALKS), filters[h.DIVE]
    filters[cov(h.DEPTH, h.DEPTH)] += factor * (walk + by_speed * by_speed * usual)
    filters[cov(h.CLIMB, h.CLIMB)] += factor * usual * diving.by_kind(filters, diving.SPEED_WALKS)
    filters[cov(h.BOUNCE, h.BOUNCE)] += factor * (2 * SEABED_WALK) ** 2
    slow_error = OFFSET_WALK**2 + (OFFSET_WALK_BY_RANGE * track.slant) ** 2
    # It wanders within about `offset_error`. Unbounded, it would trade with the depth for ever.
    h.multiply(filters, h.OFFSET, 1 / (1 + seconds * slow_error / (assumed.offset_error**2 + 1)))
    filters[cov(h.OFFSET, h.OFFSET)] += seconds * slow_error


@kernel
def recall_prior(filters: Filters, precision: float) -> None:
    """Pull the scale towards 1, and with it whatever is confounded with it.

    From a perfect circle, the scale cannot be told from the depth and the distance off centre.
    Errors of linearisation then push all three one way, by tens of metres in a week.
    """
    pull = precision * filters[h.SCALE]
    for part in range(h.SIZE):
        filters[part] -= pull * filters[cov(part, h.SCALE)]


@kernel
def is_still(filters: Filters) -> Lanes:
    return filters[cov(VX, VX)] == 0
