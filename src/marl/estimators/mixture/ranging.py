"""What a range says: how likely each path that it may have taken is, and what follows from each.

A range is direct, or bounced off the seabed, or stray. A stray one is an echo, which is too long
and tends to come in runs, or a false detection of any length. It moves no filter.
"""

from marl.core.kernel import kernel
from marl.core.lanes import (
    Filters,
    Lanes,
    at_least,
    at_most,
    pack,
    sqrt,
    total,
    where,
)
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators import covariance
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.birth import bounce
from marl.estimators.mixture.hypothesis import VX, VY, X, Y, cov
from marl.estimators.mixture.selection import BOUNCED, DIRECT, PATH, STRAY

FREEDOM = 15  # a miss follows Student's t with these degrees, whose density needs no exponential
PEAK = 0.3924  # that density at 0

FALSE_DENSITY = 8e-6  # the chance of a false detection, for each metre that it could fall in
ECHO_LENGTH = 140.0  # the median by which an echo is too long
SHORTEST_ECHO = 8.0  # a range that is too long by less, or by less than the noise, is no echo
ECHO_ALIKE = 0.35  # the chance that an echo is about as long as the one before it
ECHO_DRIFT = 0.2  # how much the two then differ, as a share of the excess
LEAST_ALTITUDE = 8.0  # a seabed that is nearer to the target counts as noise

CAUTION = 1.4  # the filters use this multiple of the variance that the ranges show
LEAST_NOISE, MOST_NOISE = 0.1, 50.0
LEAST_NOISE_BY_RANGE = 7e-4
MEMORY = 50  # how many of the latest ranges the noise and the rates are learned from
RATE_EVIDENCE = 15  # the first guesses at the rates count for this many ranges
RAREST = 0.004  # echoes and bounces are always expected at least this often
GRACE_FADE = 0.4  # at each range


@kernel
def weigh(table: Array, scratch: Array, track: Record, ping: Record) -> tuple[float, float]:
    """Write the weight of each hypothesis with each path. Returns the sum, and its direct part."""
    run = h.ECHO + ping.source % h.SOURCES
    everything = direct = pack(table, 0)[h.GRACE] * 0.0
    for at in range(len(table)):
        filters, work = pack(table, at), pack(scratch, at)
        weight, bouncing = filters[h.WEIGHT], filters[h.BOUNCE_RATE]
        echoing = where(filters[run] > 0, filters[h.ECHO_STAY], filters[h.ECHO_ONSET])

        miss, variance = expect(filters, work, track, ping, 1.0)
        as_bounced = (1 - echoing) * bouncing * density(miss, variance)
        miss, variance = expect(filters, work, track, ping, 0.0)
        as_direct = (1 - echoing) * (1 - bouncing) * density(miss, variance)
        as_stray = echoing * echo_density(miss, filters[run], filters[h.NOISE]) + FALSE_DENSITY

        weight = where(variance < 1e15, weight, 0.0)  # drop a filter that rounding has broken
        work[DIRECT] = at_least(weight * as_direct, 0.0)
        work[BOUNCED] = at_least(weight * as_bounced, 0.0)
        work[STRAY] = at_least(weight * as_stray, 0.0)
        direct += work[DIRECT]
        everything += work[DIRECT] + work[BOUNCED] + work[STRAY]
    return total(everything), total(direct)


@kernel
def density(miss: Lanes, variance: Lanes) -> Lanes:
    precision = 1 / variance
    fall = at_least(FREEDOM / (FREEDOM + miss * miss * precision), 0.02)  # denormals are slow
    fall *= fall
    fall *= fall
    return PEAK * sqrt(precision) * fall * fall


@kernel
def echo_density(miss: Lanes, last: Lanes, noise: Lanes) -> Lanes:
    """The density of an echo's excess, given the last one's in this run, or 0."""
    excess = at_least(miss, 0.0)
    fresh = ECHO_LENGTH / ((ECHO_LENGTH + excess) * (ECHO_LENGTH + excess))
    alike = density(miss - last, 2 * noise + ECHO_DRIFT**2 * last * last)
    ramp = excess * excess / (excess * excess + 5 * noise + SHORTEST_ECHO**2)
    return ramp * where(last > 0, fresh + ECHO_ALIKE * (alike - fresh), fresh)


@kernel
def expect(
    filters: Filters, work: Filters, track: Record, ping: Record, bounced: Lanes
) -> tuple[Lanes, Lanes]:
    """By how much a range exceeds what is expected, and the variance of that.

    `bounced` is 1 or 0. The covariance of the mean with the range is left in `work`.
    """
    # Go back to when the range was taken, through the last manoeuvre if that came after it.
    lag = filters[h.LAG]
    before = at_least(ping.age + lag - filters[h.SINCE], 0.0)
    after = ping.age + lag - before
    x = filters[X] - after * filters[VX] - before * filters[h.OLD_VX]
    y = filters[Y] - after * filters[VY] - before * filters[h.OLD_VY]
    x -= ping.x - track.x - lag * track.sail_x
    y -= ping.y - track.y - lag * track.sail_y
    below = h.squared_depth(filters, track) + bounced * filters[h.BOUNCE]
    slant = sqrt(x * x + y * y + below + 1e-2)

    inverse, stretch = 1 / slant, 1 + filters[h.SCALE]
    x, y = x * inverse, y * inverse
    by_x, by_y, by_depth = stretch * x, stretch * y, 0.5 * inverse
    by_vx, by_vy, by_bounce = -after * by_x, -after * by_y, bounced * by_depth
    for part in range(h.SIZE):
        work[part] = (
            (filters[cov(part, X)] * by_x + filters[cov(part, Y)] * by_y)
            + (filters[cov(part, VX)] * by_vx + filters[cov(part, VY)] * by_vy)
            + (filters[cov(part, h.DEPTH)] * by_depth + filters[cov(part, h.BOUNCE)] * by_bounce)
            + (filters[cov(part, h.SCALE)] * slant + filters[cov(part, h.OFFSET)])
        )
    variance = (
        (work[X] * by_x + work[Y] * by_y)
        + (work[VX] * by_vx + work[VY] * by_vy)
        + (work[h.DEPTH] * by_depth + work[h.BOUNCE] * by_bounce)
        + (work[h.SCALE] * slant + work[h.OFFSET])
    )
    bend = covariance.curvature(h.PARTS, filters, x, y, inverse)
    variance = at_least(variance, 0.0) + bend + filters[h.NOISE]
    return ping.slant - stretch * slant - filters[h.OFFSET], variance


@kernel
def correct(table: Array, scratch: Array, track: Record, ping: Record, ranges: int) -> None:
    """Take the range into each hypothesis, by the PATH that it supposes."""
    run, pace = h.ECHO + ping.source % h.SOURCES, 1 / min(RATE_EVIDENCE + ranges, MEMORY)
    for at in range(len(table)):
        filters, work = pack(table, at), pack(scratch, at)
        bounced = where(work[PATH] == BOUNCED, 1.0, 0.0)
        heard = where(work[PATH] == STRAY, 0.0, where(filters[h.WEIGHT] > 0, 1.0, 0.0))
        miss, variance = expect(filters, work, track, ping, bounced)
        surprise = miss * miss / variance
        # Under Student's t, a larger miss is trusted less.
        precision = heard / (variance * at_least((FREEDOM + surprise) * (1 / (FREEDOM + 1)), 1.0))
        covariance.correct(h.PARTS, filters, work, miss, precision)
        keep_physical(filters, track)
        learn_noise(filters, surprise, precision, ping.slant)
        learn_rates(filters, run, miss, heard, bounced, pace)
        filters[h.GRACE] = at_least(GRACE_FADE * filters[h.GRACE], 1.0)


@kernel
def keep_physical(filters: Filters, track: Record) -> None:
    """Keep the target below the surface, and the seabed below the target."""
    above = at_least(-(filters[h.DEPTH] + track.given**2), 0.0)
    sink = above / at_least(filters[cov(h.DEPTH, h.DEPTH)], 1.0)
    for part in range(h.SIZE):
        filters[part] += sink * filters[cov(part, h.DEPTH)]
    least = bounce(sqrt(h.squared_depth(filters, track)), LEAST_ALTITUDE)
    filters[h.BOUNCE] = at_least(filters[h.BOUNCE], least)


@kernel
def learn_noise(filters: Filters, surprise: Lanes, precision: Lanes, slant: float) -> None:
    """A miss speaks of the noise only as far as the noise, not the filter's doubt, explains it."""
    share = filters[h.NOISE] * precision
    evidence = filters[h.NOISE_EVIDENCE] = at_most(filters[h.NOISE_EVIDENCE] + share, MEMORY)
    noise = filters[h.NOISE] * (1 + share * (CAUTION * surprise - 1) / evidence)
    least = LEAST_NOISE**2 + (LEAST_NOISE_BY_RANGE * slant) ** 2
    filters[h.NOISE] = at_most(at_least(noise, least), MOST_NOISE**2)


@kernel
def learn_rates(
    filters: Filters, run: int, miss: Lanes, heard: Lanes, bounced: Lanes, pace: float
) -> None:
    """Running means of how often runs of echoes start and go on, and how often ranges bounce."""
    echoed, running = where(miss > 0, 1 - heard, 0.0), where(filters[run] > 0, 1.0, 0.0)
    onset, stay, rate = filters[h.ECHO_ONSET], filters[h.ECHO_STAY], filters[h.BOUNCE_RATE]
    onset += pace * (1 - running) * (echoed - onset)
    stay += running * (echoed - stay) * (1 / RATE_EVIDENCE)
    rate += pace * heard * (bounced - rate)
    # The ceilings keep a wrong track from explaining every range away.
    filters[h.ECHO_ONSET] = at_most(at_least(onset, RAREST), 0.4)
    filters[h.ECHO_STAY] = at_most(at_least(stay, 0.3), 0.9)
    filters[h.BOUNCE_RATE] = at_most(at_least(rate, RAREST), 0.5)
    filters[run] = echoed * miss
