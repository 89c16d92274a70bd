"""What a range says: how likely each path that it may have taken is, and what follows from each.

A range is direct, or bounced off the seabed, or stray. A stray one is an echo, which is too long
and tends to come in runs, or a false detection of any length. It moves no filter.
"""

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.estimators.lanes import (
    Filters,
    Lanes,
    at_least,
    at_most,
    pack,
    packs,
    sqrt,
    total,
    where,
)
from marl.navigation.estimators.mixture.hypothesis import (
    BOUNCE,
    BOUNCE_RATE,
    DEPTH,
    ECHO,
    ECHO_ONSET,
    ECHO_STAY,
    GRACE,
    NOISE,
    NOISE_EVIDENCE,
    OFFSET,
    OLD_VX,
    OLD_VY,
    SCALE,
    SINCE,
    SIZE,
    SOURCES,
    VX,
    VY,
    WEIGHT,
    X,
    Y,
    cov,
    depth_of,
)
from marl.navigation.estimators.mixture.selection import BOUNCED, DIRECT, LINK, PATH, STRAY

FREEDOM = 15  # a miss follows Student's t with these degrees, whose density needs no exponential
PEAK = 0.3924  # that density at 0


@kernel
def density(miss: Lanes, variance: Lanes) -> Lanes:
    precision = 1 / variance
    fall = at_least(FREEDOM / (FREEDOM + miss * miss * precision), 0.02)  # no denormals
    fall *= fall
    fall *= fall
    return PEAK * sqrt(precision) * fall * fall


@kernel
def expect(
    filters: Filters, work: Filters, track: Record, ping: Record, bounced: Lanes
) -> tuple[Lanes, Lanes]:
    """By how much a range exceeds what is expected, and the variance of that.

    `bounced` is 1 or 0. The covariance of the mean with the range is left in `work`, from LINK.
    """
    before = at_least(ping.age - filters[SINCE], 0.0)  # seconds of its age before the manoeuvre
    after = ping.age - before
    x = filters[X] - after * filters[VX] - before * filters[OLD_VX] - (ping.x - track.x)
    y = filters[Y] - after * filters[VY] - before * filters[OLD_VY] - (ping.y - track.y)
    below = at_least(filters[DEPTH] + track.given**2, 0.0) + bounced * filters[BOUNCE]
    slant = sqrt(x * x + y * y + below + 1e-2)
    inverse = 1 / slant
    x, y, by_depth = x * inverse, y * inverse, 0.5 * inverse
    stretch = 1 + filters[SCALE]
    by_x, by_y, by_bounce = stretch * x, stretch * y, bounced * by_depth
    by_vx, by_vy = -after * by_x, -after * by_y
    for part in range(SIZE):
        work[LINK + part] = (
            (filters[cov(part, X)] * by_x + filters[cov(part, Y)] * by_y)
            + (filters[cov(part, VX)] * by_vx + filters[cov(part, VY)] * by_vy)
            + (filters[cov(part, DEPTH)] * by_depth + filters[cov(part, BOUNCE)] * by_bounce)
            + (filters[cov(part, SCALE)] * slant + filters[cov(part, OFFSET)])
        )
    variance = (
        (work[LINK + X] * by_x + work[LINK + Y] * by_y)
        + (work[LINK + VX] * by_vx + work[LINK + VY] * by_vy)
        + (work[LINK + DEPTH] * by_depth + work[LINK + BOUNCE] * by_bounce)
        + (work[LINK + SCALE] * slant + work[LINK + OFFSET])
    )
    # The ring bends away from its tangent across the filter's width.
    var_x, var_y = filters[cov(X, X)], filters[cov(Y, Y)]
    along = var_x * x * x + 2 * filters[cov(X, Y)] * x * y + var_y * y * y
    bend = (var_x + var_y - along) * inverse
    variance = at_least(variance, 0.0) + 0.5 * bend * bend + filters[NOISE]
    return ping.slant - stretch * slant - filters[OFFSET], variance


@kernel
def weigh(
    table: Array, scratch: Array, track: Record, ping: Record, assumed: Record
) -> tuple[float, float]:
    """Write the weight of each hypothesis with each path. Returns the sum, and its direct part."""
    run = ECHO + ping.source % SOURCES
    everything = direct = pack(table, 0)[GRACE] * 0.0
    for at in packs(table):
        filters, work = pack(table, at), pack(scratch, at)
        weight, last = filters[WEIGHT], filters[run]
        echoing = where(last > 0, filters[ECHO_STAY], filters[ECHO_ONSET])
        clear = weight * (1 - echoing)

        miss, variance = expect(filters, work, track, ping, 1.0)
        as_bounced = clear * filters[BOUNCE_RATE] * density(miss, variance)
        miss, variance = expect(filters, work, track, ping, 0.0)
        as_direct = clear * (1 - filters[BOUNCE_RATE]) * density(miss, variance)

        excess = at_least(miss, 0.0)
        reach = assumed.ECHO_LENGTH + excess
        echo = assumed.ECHO_LENGTH / (reach * reach)
        drift = assumed.ECHO_DRIFT * last
        alike = density(miss - last, 2 * filters[NOISE] + drift * drift)
        echo = where(last > 0, echo + assumed.ECHO_ALIKE * (alike - echo), echo)
        square = excess * excess
        echo *= square / (square + assumed.ECHO_RAMP * filters[NOISE] + assumed.SHORTEST_ECHO**2)
        as_stray = weight * (echoing * echo + assumed.FALSE_DENSITY)

        # A filter that rounding has broken gives NaN, and is dropped here.
        work[DIRECT], work[BOUNCED] = at_least(as_direct, 0.0), at_least(as_bounced, 0.0)
        work[STRAY] = where(variance < 1e12, at_least(as_stray, 0.0), 0.0)
        direct += work[DIRECT]
        everything += work[DIRECT] + work[BOUNCED] + work[STRAY]
    return total(everything), total(direct)


@kernel
def correct(
    table: Array, scratch: Array, track: Record, ping: Record, assumed: Record, ranges: int
) -> None:
    """Take the range into each hypothesis, by the PATH that it supposes."""
    run = ECHO + ping.source % SOURCES
    pace = 1 / min(ranges + assumed.RATE_PRIOR, assumed.RATE_MEMORY)
    for at in packs(table):
        filters, work = pack(table, at), pack(scratch, at)
        bounced = where(work[PATH] == BOUNCED, 1.0, 0.0)
        heard = where(work[PATH] == STRAY, 0.0, where(filters[WEIGHT] > 0, 1.0, 0.0))
        miss, variance = expect(filters, work, track, ping, bounced)
        surprise = miss * miss / variance
        precision = heard / (variance * at_least((FREEDOM + surprise) * (1 / (FREEDOM + 1)), 1.0))
        for part in range(SIZE):
            gain = work[LINK + part] * precision
            filters[part] += gain * miss
            for other in range(part + 1):
                filters[cov(part, other)] -= gain * work[LINK + other]
        keep_physical(filters, track, assumed)

        # A miss speaks of the noise only as far as the noise, not the filter's doubt, explains it.
        share = filters[NOISE] * precision
        evidence = at_most(filters[NOISE_EVIDENCE] + share, assumed.NOISE_MEMORY)
        noise = filters[NOISE] * (1 + share * (assumed.NOISE_BIAS * surprise - 1) / evidence)
        filters[NOISE] = at_most(at_least(noise, assumed.LEAST_NOISE**2), assumed.MOST_NOISE**2)
        filters[NOISE_EVIDENCE] = evidence

        echoed, running = where(miss > 0, 1 - heard, 0.0), where(filters[run] > 0, 1.0, 0.0)
        onset, stay, rate = filters[ECHO_ONSET], filters[ECHO_STAY], filters[BOUNCE_RATE]
        onset += pace * (1 - running) * (echoed - onset)
        stay += assumed.STAY_PACE * running * (echoed - stay)
        rate += pace * heard * (bounced - rate)
        filters[ECHO_ONSET] = at_most(at_least(onset, assumed.RAREST), 0.4)
        filters[ECHO_STAY] = at_most(at_least(stay, 0.3), assumed.MOST_STAY)
        filters[BOUNCE_RATE] = at_most(at_least(rate, assumed.RAREST), 0.5)
        filters[run] = echoed * miss
        filters[GRACE] = at_least(filters[GRACE] * assumed.GRACE_FADE, 1.0)


@kernel
def keep_physical(filters: Filters, track: Record, assumed: Record) -> None:
    """Keep the target below the surface, and the seabed below the target."""
    lift = at_least(-(filters[DEPTH] + track.given**2), 0.0) / (filters[cov(DEPTH, DEPTH)] + 1)
    for part in range(SIZE):
        filters[part] += lift * filters[cov(part, DEPTH)]
    least = 4 * assumed.LEAST_ALTITUDE * (depth_of(filters, track) + assumed.LEAST_ALTITUDE)
    filters[BOUNCE] = at_least(filters[BOUNCE], least)
