"""Where each target can still be while it is unheard. Silence is evidence.

A belief is a cloud of guesses. Before a target is found, they lie where the mission says that it
starts. After it is lost, they follow what it may have done since it was last heard. A guess loses
its weight while a vehicle listens near it, and slowly regains it, as a tag may have been mute.
"""

import math
from typing import Any

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance, planar_range
from marl.core.records import Record, record_type
from marl.core.spaces import Array
from marl.onboard.minds import Minds

# What a cloud is made from.
#   x, y, vx, vy        the drop, or the estimate at the last credible range
#   spread, haste       the deviations of that place and that velocity, on each axis
#   from_x, from_y      where that range was taken
#   ring                that range, across the surface
#   age                 the seconds since then; NaN before the mission has begun
#   missed              those of them in which the target should have been in range
#   quiet               the seconds since any range, credible or not
#   recent              a fading count of ranges
#   ranges              how many have come. Until it is found, only a run that agree with each other
#   left                the share of the cloud's weight that silence has left
#   found, sought       ranges have come that are no false detections; the cloud is in use
#   far                 the vehicle began away from the drop, and has not got there yet
LEAD = record_type(
    "x y vx vy spread haste from_x from_y ring age missed quiet recent ranges left",
    found=bool,
    sought=bool,
    far=bool,
)
X, Y, UNHEARD, ALLOWED = range(4)  # a cloud's rows. Its places are from the lead's
GUESSES = 128
COURSES = 12  # evenly round the vehicle, anticlockwise from its bow
BEARINGS = np.exp(1j * math.tau * np.arange(COURSES) / COURSES)

# Shares of the range limit: how near silence counts, how near a search means to pass, and how far
# it looks ahead.
EARSHOT, DEEP, REACH = 0.92, 0.55, 1.3
# A silence of ten minutes is common, and is ridden out better than searched for.
PATIENCE = 1200.0
BRIEF = 150.0  # for so long after a range that may be false, a target counts as heard
RECENT_STEPS = 10  # the half-life of `recent`
SURE, CHAIN = 3.0, 5  # so many recent ranges, or so many that agree, are no false detections
PLENTY = 16  # with fewer ranges, an estimate may be sure of the wrong place
LISTENING, FORGETTING = 120.0, 4 * 3600.0  # seconds in which a guess loses and regains its weight
EXHAUSTED = 0.1  # with less than this left, the target is not where the mission said
WIDE = 150.0  # metres. A vaguer estimate has several modes, and says less than its last range
HINT = 4.0  # what a range that may be false multiplies the guesses on its ring by
STRAYS = 8  # one guess in so many lies anywhere within earshot of where the others do
STRAY_WEIGHT = 0.3
COURSE_MEMORY = 4 * 3600.0  # after so long, a target's first course says nothing more


def _lots() -> Array:
    """For each guess, five numbers from 0 to 1 that fill their cube evenly (Roberts, 2018)."""
    root = 1.1347241384  # of x⁶ = x + 1
    lots = (0.5 + np.arange(1, GUESSES + 1) / root ** np.arange(1, 6)[:, None]) % 1
    lots[0] = np.arange(GUESSES) * (math.sqrt(5) - 1) / 2 % 1  # a sunflower's seeds, with the next
    lots[1] = (np.arange(GUESSES) + 0.5) / GUESSES
    return lots


_TURN, SHARE, _COURSE, _SPEED, FATE = _lots()
AROUND = np.exp(1j * math.tau * _TURN)
SCATTER = AROUND * np.sqrt(-2 * np.log(SHARE))  # these two are standard normals on the plane
WANDER = np.exp(1j * math.tau * _COURSE) * np.sqrt(-2 * np.log(_SPEED))
STRAY = np.arange(GUESSES) % STRAYS == STRAYS // 2
WEIGHTS = (np.where(STRAY, STRAY_WEIGHT, 1) / np.where(STRAY, STRAY_WEIGHT, 1).sum()).astype("f4")
# A lost target swims on, stops, or turns after a part of the time. Or its estimate was wrong.
ON, STOPS, TURNS = 0.2, 0.55, 0.92
STRAIGHT = np.where(FATE < ON, 1, np.clip(2 * _SPEED - 1, 0, 1))
SWERVE = np.where((FATE >= STOPS) & (FATE < TURNS), np.exp(1j * math.tau * _COURSE), 0)


def forget(minds: Minds, which: Array | slice) -> None:
    minds.leads["age"][which] = np.nan


def places(minds: Minds) -> Array:
    """Of the guesses, as complex numbers: [mind, target, guess]."""
    origins = (minds.leads["x"] + 1j * minds.leads["y"])[..., None]
    return np.asarray(origins + minds.clouds[:, :, X] + 1j * minds.clouds[:, :, Y])


def weights(minds: Minds) -> Array:
    """[mind, target, guess], and 0 for a target that is not sought."""
    kept = minds.clouds[:, :, UNHEARD] * minds.clouds[:, :, ALLOWED]
    return np.asarray(WEIGHTS * kept * minds.leads["sought"][..., None])


@kernel
def update(minds: Minds, which: Array, seconds: float) -> None:
    rules, steered = minds.rules[0], minds.logbooks.shape[1]
    fade = 0.5 ** (seconds / (RECENT_STEPS * rules.step_seconds))
    for mind in range(len(which)):
        for target in range(rules.targets if which[mind] else 0):
            lead, cloud = minds.leads[mind, target], minds.clouds[mind, target]
            estimate, listeners = minds.estimates[mind, target], minds.vehicles[mind, :steered]
            if math.isnan(lead.age):
                begin(lead, minds.drops[mind, target], listeners[0], rules)
            lead.age += seconds
            lead.quiet += seconds
            lead.recent *= fade
            hear(lead, cloud, minds.pings[mind, target], estimate)
            near = False
            for vehicle in listeners:
                near |= distance(vehicle, estimate) < EARSHOT * rules.range_limit
                lead.far &= not lead.found and distance(vehicle, lead) > arrived_within(rules)
            lead.missed += seconds * (lead.found and lead.age > 0 and near)
            was_sought, lead.sought = lead.sought, not lead.found or is_lost(lead, 0.5)
            if lead.sought:
                if not was_sought:
                    cloud[UNHEARD] = 1.0
                scatter(cloud, lead, rules)
                listen(cloud, lead, listeners, seconds, rules)


@kernel
def begin(lead: Record, drop: complex, vehicle: Record, rules: Record) -> None:
    lead.far = not math.isnan(drop.real)
    lead.x, lead.y = (drop.real, drop.imag) if lead.far else (vehicle.x, vehicle.y)
    lead.age = lead.missed = lead.quiet = lead.recent = lead.spread = 0.0
    lead.ranges, lead.found, lead.sought, lead.left = 0.0, False, False, 1.0


@kernel
def arrived_within(rules: Record) -> float:
    """Three times the radius of a vehicle's tightest turn."""
    return float(3 * rules.vehicle_speed * rules.step_seconds / rules.max_turn)


@kernel
def hear(lead: Record, cloud: Array, pings: Array, estimate: Record) -> None:
    """Take in a step's ranges. One that may be false does not move the lead."""
    for ping in pings:
        if math.isnan(ping.slant):
            continue
        depth = min(estimate.depth, ping.slant / 2) if math.isnan(ping.depth) else ping.depth
        ring = planar_range(ping.slant, depth)
        lead.ranges *= lead.found or lead.quiet < PATIENCE
        moved = math.hypot(ping.x - lead.from_x, ping.y - lead.from_y)
        if lead.found:
            lead.ranges += 1
        elif not lead.ranges or abs(ring - lead.ring) < moved + WIDE:
            lead.ranges, lead.ring, lead.from_x, lead.from_y = lead.ranges + 1, ring, ping.x, ping.y
        lead.quiet, lead.recent = 0.0, lead.recent + 1
        found = lead.found or lead.recent > SURE or lead.ranges >= CHAIN
        credible = estimate.outlier < 0.5 and (lead.missed < PATIENCE or lead.recent > SURE / 2)
        if found and estimate.fixed and credible:
            follow(lead, estimate, complex(ping.x, ping.y), ring)
        elif lead.sought:
            for guess in range(GUESSES):
                x, y = cloud[X, guess] + lead.x - ping.x, cloud[Y, guess] + lead.y - ping.y
                if abs(math.sqrt(x * x + y * y) - ring) < WIDE:
                    cloud[UNHEARD, guess] *= HINT


@kernel
def follow(lead: Record, estimate: Record, heard_from: complex, ring: float) -> None:
    lead.x, lead.y, lead.vx, lead.vy = estimate.x, estimate.y, estimate.vx, estimate.vy
    lead.spread = math.sqrt(abs(estimate.var_x + estimate.var_y) / 2)
    lead.haste = math.sqrt(abs(estimate.var_v)) / 2  # most of it is the chance of a manoeuvre
    lead.from_x, lead.from_y, lead.ring = heard_from.real, heard_from.imag, ring
    lead.age, lead.missed, lead.found = 0.0, 0.0, True


@kernel
def is_vague(lead: Record) -> bool:
    return bool(lead.spread > WIDE or lead.ranges < PLENTY)


@kernel
def is_lost(lead: Record, share: float) -> bool:
    """Whether this share of the patience has run out. A vague estimate is not worth much of it."""
    return bool(lead.missed > share * (BRIEF if is_vague(lead) else PATIENCE))


@kernel
def scatter(cloud: Array, lead: Record, rules: Record) -> None:
    """Put the guesses where they are by now."""
    # Once its course says nothing more, the search begins again from where the target was heard.
    on_course = lead.age < COURSE_MEMORY
    age = lead.age if on_course or not lead.found else lead.age - COURSE_MEMORY
    run = age / math.sqrt(1 + age / COURSE_MEMORY)  # as far as a wanderer gets, in seconds
    velocity, heard = complex(lead.vx, lead.vy), complex(lead.from_x - lead.x, lead.from_y - lead.y)
    speed = 2 * rules.assumed_speed if is_vague(lead) else abs(velocity) + lead.haste
    inner, outer = rules.min_start_distance**2, rules.max_start_distance**2
    for guess in range(GUESSES):
        if not lead.found:
            radius = math.sqrt(inner + SHARE[guess] * (outer - inner))
            if STRAY[guess]:
                radius = math.sqrt(SHARE[guess]) * (rules.max_start_distance + rules.range_limit)
            place = radius * AROUND[guess] + run * rules.assumed_speed * WANDER[guess]
        elif FATE[guess] < TURNS and not is_vague(lead):
            path = STRAIGHT[guess] + (1 - STRAIGHT[guess]) * SWERVE[guess]
            way = age * (velocity + lead.haste * WANDER[guess])
            way = way if on_course else run * speed * WANDER[guess] / 2
            place = lead.spread * SCATTER[guess] + way * path
        else:
            place = heard + lead.ring * AROUND[guess] + run * speed * WANDER[guess] / 2
        cloud[X, guess], cloud[Y, guess] = place.real, place.imag


@kernel
def listen(cloud: Array, lead: Record, listeners: Array, seconds: float, rules: Record) -> None:
    silence, regained = math.exp(-seconds / LISTENING), 1 - math.exp(-seconds / FORGETTING)
    earshot, left = (EARSHOT * rules.range_limit) ** 2, 0.0
    for guess in range(GUESSES):
        unheard = cloud[UNHEARD, guess]
        unheard += regained * (1 - unheard)
        for vehicle in listeners:
            x, y = cloud[X, guess] + lead.x - vehicle.x, cloud[Y, guess] + lead.y - vehicle.y
            unheard *= silence if x * x + y * y < earshot else 1.0
        cloud[UNHEARD, guess] = unheard
        left += WEIGHTS[guess] * unheard * cloud[ALLOWED, guess]
    lead.left = left


@kernel
def prospects(leads: Array, clouds: Array, vehicle: Record, rules: Record, out: Array) -> None:
    """Write, for each of the COURSES, the chance of hearing a sought target, worth more if soon.

    One that comes into earshot after REACH counts for a quarter.
    """
    out[:] = 0.0
    near, scale = np.float32(DEEP * rules.range_limit), np.float32(1 / (REACH * rules.range_limit))
    for target in range(len(leads)):
        lead, cloud = leads[target], clouds[target]
        if not lead.sought:
            continue
        from_x, from_y = np.float32(vehicle.x - lead.x), np.float32(vehicle.y - lead.y)
        weights = WEIGHTS * cloud[UNHEARD] * cloud[ALLOWED]
        total, worths = weights.sum() + 1e-9, np.empty(GUESSES, np.float32)
        for course in range(COURSES):
            way = complex(vehicle.ahead_x, vehicle.ahead_y) * BEARINGS[course]
            cos, sin = np.float32(way.real), np.float32(way.imag)
            for guess in range(GUESSES):
                x, y = cloud[X, guess] - from_x, cloud[Y, guess] - from_y
                ahead, aside = x * cos + y * sin, y * cos - x * sin
                worths[guess] = weights[guess] * worth(ahead, aside, near, scale)
            out[course] += worths.sum() / total


@kernel
def worth(ahead: Any, aside: Any, earshot: Any, scale: Any) -> float:  # in float32
    """Of a place to a vehicle on a course: 1 at best, and less the further off it is heard."""
    zero, one = np.float32(0), np.float32(1)
    along = max(ahead - math.sqrt(max(earshot * earshot - aside * aside, zero)), zero)
    behind = min(ahead, zero)
    passes = math.sqrt(aside * aside + behind * behind)
    way = along + np.float32(2) * max(passes - earshot, zero) + np.float32(0.1) * passes
    return float(one / ((one + way * scale) * (one + way * scale)))


@kernel
def likeliest(lead: Record, cloud: Array) -> complex:
    """The guess with the most weight within WIDE × 3 of it."""
    weights, best, most = WEIGHTS * cloud[UNHEARD] * cloud[ALLOWED], 0, -1.0
    for guess in range(0, GUESSES, 3):
        near = np.float32(0)
        for other in range(GUESSES):
            x, y = cloud[X, other] - cloud[X, guess], cloud[Y, other] - cloud[Y, guess]
            near += weights[other] * (x * x + y * y < (3 * WIDE) ** 2)
        if near > most:
            best, most = guess, float(near)
    return complex(lead.x + cloud[X, best], lead.y + cloud[Y, best])


@kernel
def is_astray(leads: Array, own: int, rules: Record) -> bool:
    """Whether a vehicle has yet to reach the drop, or its target is not where it should have been.

    A vehicle that has other targets to attend to is astray only if it hears none of them either.
    """
    lead = leads[own]
    silent = lead.age > PATIENCE and lead.quiet > BRIEF
    for other in leads[: len(leads) if rules.targets > rules.agents else 0]:
        silent &= other.quiet > PATIENCE
    missing = lead.missed > PATIENCE or (not lead.found and lead.left < EXHAUSTED)
    return bool(lead.far or (silent and missing))
