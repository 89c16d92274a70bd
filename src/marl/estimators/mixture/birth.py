"""The priors, and new hypotheses drawn from them on a range's ring."""

import math

from marl.core.kernel import kernel
from marl.core.lanes import Filters, column
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.mixture import diving
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.hypothesis import cov, draw, variance_of_square
from marl.estimators.mixture.selection import DIRECT, PATH

# The shares of new hypotheses in which:
STILL = 0.15  # the target is not moving
WANDERING = 0.2  # its course diffuses
FAST = 0.04  # it may be HASTE times as fast as the setting `speed` says
DRIFTING = 0.25  # its depth drifts
DIVING = 0.06  # it dives
TRUSTING = 0.15  # a given depth is nearly exact
IGNORING = 0.05  # a given depth says nothing
LAGGING = 0.04  # each range is a step older than it says

MOST_SWERVE = 4e-4  # rad²/s
HASTE = 4.0
ALTITUDE = 50.0  # of the target above the seabed, give or take half
LEAST_NOISE, MOST_NOISE = 1.7, 16.0  # the first guesses; each hypothesis learns on from its own
GUESS_EVIDENCE = 1.0  # such a guess counts for this many ranges
DEPTH_SLICE = 0.15  # the doubt in a guessed depth, as a share of the range
LEAST_ARC = 0.13  # a new filter's deviation, as a share of its ring's radius


@kernel
def guess_swerve(one: Filters, lot: float) -> None:
    one[h.SWERVE] = MOST_SWERVE * max(1 - lot / WANDERING, 0.0) ** 2


@kernel
def guess_dive(one: Filters, lot: float, depth: float, track: Record, assumed: Record) -> None:
    if diving.is_told(assumed) or (diving.may_dive(assumed) and lot > 1 - DIVING):
        diving.set_dive(one, draw(track), depth, assumed)
    else:
        drift = diving.may_dive(assumed) * diving.MOST_DRIFT * max(1 - lot / DRIFTING, 0.0)
        diving.set_drift(one, max(drift, assumed.dive_speed), depth)


@kernel
def guess_seabed(one: Filters, depth: float) -> None:
    h.make_certain(one, h.BOUNCE, bounce(depth, ALTITUDE))
    one[cov(h.BOUNCE, h.BOUNCE)] = (one[h.BOUNCE] / 2) ** 2


@kernel
def bounce(depth: float, altitude: float) -> float:
    """What the seabed adds to a squared range: the target's image is twice its altitude deeper."""
    return 4 * altitude * (depth + altitude)


@kernel
def guess_depth(track: Record, assumed: Record) -> tuple[float, float]:
    """A depth, and the standard deviation that is left about it."""
    kind, lot, error = draw(track), draw(track), assumed.depth_error
    if track.given == 0 or (error > 0 and kind < IGNORING):
        return lot * track.slant, DEPTH_SLICE * track.slant
    if kind < IGNORING + TRUSTING:
        return track.given, error / 15
    # Half of the variance lies between the hypotheses, and half within each.
    return abs(track.given + math.sqrt(6) * error * (lot - 0.5)), error / math.sqrt(2)


@kernel
def begin(one: Filters, track: Record, ping: Record, assumed: Record) -> float:
    """Draw everything but the position and the weight. Returns the depth."""
    for row in range(h.ROWS):
        one[row] = 0.0
    depth, deviation = guess_depth(track, assumed)
    one[h.DEPTH] = depth**2 - track.given**2
    one[cov(h.DEPTH, h.DEPTH)] = variance_of_square(depth, deviation)
    lot = draw(track)
    speed = assumed.speed * (HASTE if lot > 1 - FAST else lot > STILL)
    one[cov(h.VX, h.VX)] = one[cov(h.VY, h.VY)] = speed**2
    one[cov(h.SCALE, h.SCALE)] = assumed.scale_error**2
    one[cov(h.OFFSET, h.OFFSET)] = assumed.offset_error**2
    guess_seabed(one, depth)
    guess_swerve(one, draw(track))
    guess_dive(one, draw(track), depth, track, assumed)
    one[h.NOISE] = (LEAST_NOISE + (MOST_NOISE - LEAST_NOISE) * draw(track) ** 2) ** 2
    one[h.NOISE_EVIDENCE] = GUESS_EVIDENCE
    one[h.ECHO_ONSET], one[h.ECHO_STAY], one[h.BOUNCE_RATE] = 0.02, 0.7, 0.025
    one[h.LAG] = track.step * (draw(track) < LAGGING)
    one[h.SINCE], one[h.GRACE] = ping.age, 1.0
    return depth


@kernel
def spread_on_ring(
    table: Array,
    scratch: Array,
    slots: Array,
    track: Record,
    ping: Record,
    assumed: Record,
    weight: float,
    grace: float,
) -> None:
    """Share a weight among new hypotheses in some columns. They take the range to be direct."""
    bearing, arc = math.tau * draw(track), max(LEAST_ARC, 2.5 / len(slots))
    for slot in slots:
        one = column(table, slot)
        depth = begin(one, track, ping, assumed)
        radius = math.sqrt(max(ping.slant**2 - depth**2, 0.0))
        # A range near the depth says little about the radius.
        slant_error = math.sqrt(one[h.NOISE] + (assumed.scale_error * ping.slant) ** 2)
        doubt = one[cov(h.DEPTH, h.DEPTH)] + variance_of_square(ping.slant, slant_error)
        thickness = math.sqrt(radius**2 + math.sqrt(doubt)) - radius
        bearing += math.tau * h.GOLDEN
        one[h.X] = ping.x - track.x + radius * math.cos(bearing)
        one[h.Y] = ping.y - track.y + radius * math.sin(bearing)
        one[cov(h.X, h.X)] = one[cov(h.Y, h.Y)] = max(arc * radius, thickness) ** 2
        one[h.WEIGHT], one[h.GRACE] = weight / len(slots), grace
        column(scratch, slot)[PATH] = DIRECT
