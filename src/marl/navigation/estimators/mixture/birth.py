"""New hypotheses: round a range's ring, or round the place where the target was dropped."""

import math

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.estimators.lanes import Filters, column
from marl.navigation.estimators.mixture.hypothesis import (
    BOUNCE,
    BOUNCE_RATE,
    DEPTH,
    DIVE,
    ECHO_ONSET,
    ECHO_STAY,
    GOLDEN,
    GRACE,
    JITTER,
    NOISE,
    NOISE_EVIDENCE,
    OFFSET,
    ROWS,
    SCALE,
    SINCE,
    SWERVE,
    VX,
    VY,
    WEIGHT,
    X,
    Y,
    cov,
    draw,
)
from marl.navigation.estimators.mixture.selection import DIRECT, PATH


@kernel
def draw_swerve(lot: float, assumed: Record) -> float:
    return float(
        assumed.MOST_SWERVE * max(0.0, (lot - assumed.STRAIGHT) / (1 - assumed.STRAIGHT)) ** 2
    )


@kernel
def draw_jitter(lot: float, assumed: Record) -> float:
    return float(
        assumed.speed**2 * (assumed.LEAST_JITTER + assumed.MOST_JITTER * max(0.0, 4 * lot - 3) ** 2)
    )


@kernel
def draw_dive(lot: float, assumed: Record) -> float:
    if assumed.speed == 0 or assumed.depth_error == 0:
        return 0.0
    return float(assumed.MOST_DIVE * max(0.0, 2 * lot - 1) ** 2)


@kernel
def doubt_depth(depth: float, error: float) -> float:
    """The variance of a depth's square, given the depth's standard deviation."""
    return 4 * depth**2 * error**2 + 2 * error**4


@kernel
def guess_seabed(one: Filters, depth: float, assumed: Record) -> None:
    """A bounce seems to come from the target's mirror image, twice its altitude below it."""
    one[BOUNCE] = 4 * assumed.ALTITUDE * (depth + assumed.ALTITUDE)
    one[cov(BOUNCE, BOUNCE)] = (assumed.ALTITUDE_DOUBT * one[BOUNCE]) ** 2


@kernel
def begin(one: Filters, track: Record, ping: Record, assumed: Record) -> float:
    """Draw everything but the position from the prior. Returns the depth."""
    for row in range(ROWS):
        one[row] = 0.0
    lot, kind = draw(track), draw(track)
    if math.isnan(ping.depth) and track.given == 0:
        kind = 1.0
    elif assumed.depth_error == 0:
        kind = 0.0
    if kind < assumed.TRUSTED:
        depth, error = track.given, assumed.depth_error / 15
    elif kind < 1 - assumed.IGNORED:
        depth = abs(track.given + 2.4 * assumed.depth_error * (lot - 0.5))
        error = 0.7 * assumed.depth_error
    else:
        depth, error = lot * ping.slant, assumed.DEPTH_SLICE * ping.slant
    one[DEPTH], one[cov(DEPTH, DEPTH)] = depth**2 - track.given**2, doubt_depth(depth, error)
    guess_seabed(one, depth, assumed)
    one[cov(VX, VX)] = one[cov(VY, VY)] = assumed.speed**2
    one[cov(SCALE, SCALE)] = assumed.scale_error**2
    one[cov(OFFSET, OFFSET)] = assumed.offset_error**2
    one[NOISE] = (assumed.FIRST_NOISE * (1 + assumed.NOISE_SPAN * draw(track) ** 2)) ** 2
    one[NOISE_EVIDENCE] = assumed.FIRST_EVIDENCE
    one[ECHO_ONSET], one[ECHO_STAY] = assumed.FIRST_ONSET, assumed.FIRST_STAY
    one[BOUNCE_RATE] = assumed.FIRST_BOUNCE
    one[SWERVE] = draw_swerve(draw(track), assumed)
    one[JITTER] = draw_jitter(draw(track), assumed)
    one[DIVE] = draw_dive(draw(track), assumed)
    one[SINCE], one[GRACE] = ping.age, 1.0
    return float(depth)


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
    """Share a weight among new hypotheses, which take the range as direct, in those columns."""
    bearing, arc = math.tau * draw(track), max(assumed.LEAST_ARC, 2.5 / len(slots))
    for slot in slots:
        one = column(table, slot)
        depth = begin(one, track, ping, assumed)
        radius = math.sqrt(max(ping.slant**2 - depth**2, 0.0))
        # The variance of the radius's square. A range near the depth says little about the radius.
        slant_variance = one[NOISE] + (assumed.scale_error * ping.slant) ** 2
        doubt = one[cov(DEPTH, DEPTH)] + 4 * ping.slant**2 * slant_variance
        thickness = math.sqrt(radius**2 + math.sqrt(doubt)) - radius
        bearing += math.tau * GOLDEN
        one[X] = ping.x - track.x + radius * math.cos(bearing)
        one[Y] = ping.y - track.y + radius * math.sin(bearing)
        one[cov(X, X)] = one[cov(Y, Y)] = max(arc * radius, assumed.THICK * thickness, 1.0) ** 2
        one[WEIGHT], one[GRACE], scratch[PATH, slot] = weight / len(slots), grace, DIRECT


@kernel
def spread_round_drop(
    table: Array, track: Record, ping: Record, assumed: Record, variance: float
) -> None:
    """Fill the table from a normal distribution about the track's origin."""
    own = min(variance / 2, (assumed.LEAST_ARC * ping.slant) ** 2 + 1)  # each filter's part of it
    count = table.shape[1]
    for slot in range(count):
        one = column(table, slot)
        begin(one, track, ping, assumed)
        radius = math.sqrt(-2 * (variance - own) * math.log((slot + 0.5) / count))
        one[X] = radius * math.cos(math.tau * GOLDEN * slot)
        one[Y] = radius * math.sin(math.tau * GOLDEN * slot)
        one[cov(X, X)] = one[cov(Y, Y)] = own
        one[WEIGHT] = 1 / count
