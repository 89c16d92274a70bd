"""The observations. They are given only what is known on board, so they cannot cheat."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.records import Record, borrowed
from marl.core.spaces import Array
from marl.onboard.minds import Minds
from marl.onboard.mission import Mission

# How many features the egocentric observation has of each thing.
VEHICLE, CONTACT, ESTIMATE, DOUBT = 5, 7, 7, 3
OWN, TEAMMATE, TARGET = VEHICLE + CONTACT + ESTIMATE + DOUBT, 6, ESTIMATE + 1
# What the extended observation adds to those.
HELM, SEA = 3, 9
ADVICE = OWN + 2  # where the advisor's rudder is
EXTENDED_OWN, EXTENDED_TEAMMATE = OWN + HELM + SEA, TEAMMATE + 4
NEIGHBOUR = EXTENDED_TEAMMATE + TARGET + 1  # a teammate, then another target
SEARCH, FIELD, WATER = 26, 9, 10  # what the planning observation adds to that

# Scales that bring its features near 1.
NEAR, FAR = 200.0, 1000.0  # metres
LONG_SILENCE = 750.0  # seconds
LEAST_VARIANCE = 0.01  # square metres
KM = 1000.0


def size(mission: Mission) -> int:
    teammates, targets = mission.agents - 1, mission.targets
    if mission.observation == "classic":
        return 6 + 2 * teammates + 4 * targets
    if mission.observation in ("extended", "planning"):
        return EXTENDED_OWN + mission.neighbours * NEIGHBOUR + outlook_size(mission)
    return OWN + teammates * TEAMMATE + (targets - 1) * TARGET


def outlook_size(mission: Mission) -> int:
    size = SEARCH + FIELD * (mission.neighbours > 0) + WATER * (mission.tide_period > 0)
    return size * (mission.observation == "planning")


@kernel
def egocentric(minds: Minds, which: Array, out: Array) -> None:
    """The vehicle with its assigned target, a row per teammate, then a row per other target."""
    minds = borrowed(minds)
    rules = minds.rules[0]
    for mind in range(len(which)):
        for index in range(out.shape[1] if which[mind] else 0):
            fleet, row, own = minds.vehicles[mind], out[mind, index], minds.assigned[mind, index]
            vehicle, estimate = fleet[index], minds.estimates[mind, own]
            see_vehicle(row, vehicle, minds.logbooks[mind, index], minds.risks[mind, index], rules)
            depth = known_depth(minds.pings[mind, own, index - out.shape[1]], estimate)
            see_contact(row, VEHICLE, vehicle, depth, minds.contacts[mind, own, index])
            see_estimate(row, VEHICLE + CONTACT, vehicle, estimate, rules)
            see_doubt(row, OWN - DOUBT, vehicle, estimate, rules)
            at = OWN
            for other in range(rules.agents):
                if other != index:
                    see_teammate(row, at, vehicle, fleet[other])
                    at += TEAMMATE
            for target in range(rules.targets):
                if target != own:
                    see_target(row, at, fleet, index, minds.estimates[mind, target], rules)
                    at += TARGET


@kernel
def extended(minds: Minds, which: Array, out: Array) -> None:
    """As `egocentric` with more of each thing, and rows for the nearest few: zeros for none."""
    minds = borrowed(minds)
    rules = minds.rules[0]
    distances = np.empty(max(rules.agents, rules.targets))
    for mind in range(len(which)):
        for index in range(out.shape[1] if which[mind] else 0):
            fleet, row, own = minds.vehicles[mind], out[mind, index], minds.assigned[mind, index]
            vehicle, logbook = fleet[index], minds.logbooks[mind, index]
            estimate = minds.estimates[mind, own]
            row[:] = 0.0
            see_vehicle(row, vehicle, logbook, minds.risks[mind, index], rules)
            see_contact(row, VEHICLE, vehicle, estimate.depth, minds.contacts[mind, own, index])
            see_estimate(row, VEHICLE + CONTACT, vehicle, estimate, rules)
            see_doubt(row, OWN - DOUBT, vehicle, estimate, rules)
            row[OWN], row[OWN + 1] = logbook.rudder, logbook.turn / rules.max_turn
            if estimate.fixed:
                see_sea(row, OWN + HELM, vehicle, logbook, estimate, rules)

            ages, assigned = minds.ages[mind], minds.assigned[mind]
            see_teammates(row, fleet, index, ages, assigned, estimate, rules, distances)
            see_targets(row, fleet, index, minds.estimates[mind], own, rules, distances)


@kernel
def see_teammates(
    row: Array,
    fleet: Array,
    index: int,
    ages: Array,
    assigned: Array,
    estimate: Record,
    rules: Record,
    distances: Array,
) -> None:
    distances[:] = math.inf
    for other in range(len(fleet)):
        if other != index and ages[other] < math.inf:
            distances[other] = distance(fleet[index], fleet[other])
    for rank in range(rules.neighbours):
        other, at = take_nearest(distances), EXTENDED_OWN + rank * NEIGHBOUR
        if other >= 0:
            see_teammate(row, at, fleet[index], fleet[other])
            row[at + TEAMMATE] = staleness(ages[other])
            if assigned[other] == assigned[index]:
                see_partner(row, at + TEAMMATE + 1, fleet[index], fleet[other], estimate)


@kernel
def see_targets(
    row: Array,
    fleet: Array,
    index: int,
    estimates: Array,
    own: int,
    rules: Record,
    distances: Array,
) -> None:
    distances[:] = math.inf
    for target in range(len(estimates)):
        if target != own and estimates[target].fixed:
            distances[target] = distance(fleet[index], estimates[target])
    for rank in range(rules.neighbours):
        target, at = take_nearest(distances), EXTENDED_OWN + rank * NEIGHBOUR + EXTENDED_TEAMMATE
        if target >= 0:
            see_target(row, at, fleet, index, estimates[target], rules)
            row[at + TARGET] = staleness(estimates[target].silence)


@kernel
def take_nearest(distances: Array) -> int:
    """The index of the least distance, which is struck out; or −1 if none is left."""
    nearest = int(distances.argmin())
    found, distances[nearest] = distances[nearest] < math.inf, math.inf
    return nearest if found else -1


@kernel
def turned(vehicle: Record, x: float, y: float) -> tuple[float, float]:
    """A vector of the world's frame, as (ahead, to port) of a vehicle."""
    return x * vehicle.ahead_x + y * vehicle.ahead_y, y * vehicle.ahead_x - x * vehicle.ahead_y


@kernel
def nearness(away: float) -> float:
    """A measure of distance that is finest where a collision threatens."""
    return 3 * math.exp(-2 * away / NEAR)


@kernel
def staleness(seconds: float) -> float:
    return min(math.sqrt(seconds / LONG_SILENCE), 3.0)


@kernel
def see_vehicle(row: Array, vehicle: Record, logbook: Record, risk: Array, rules: Record) -> None:
    speed = rules.vehicle_speed
    row[0], row[1] = turned(vehicle, logbook.drift_x / speed, logbook.drift_y / speed)
    for course in range(len(risk)):
        row[2 + course] = 3 * math.sqrt(risk[course])  # the root makes a small risk visible


@kernel
def see_place(row: Array, at: int, vehicle: Record, x: float, y: float) -> None:
    """Four features of a point: its unit bearing, its distance and its nearness."""
    x, y = x - vehicle.x, y - vehicle.y
    away = math.sqrt(x * x + y * y) + 1e-6
    row[at], row[at + 1] = turned(vehicle, x / away, y / away)
    row[at + 2] = min(away / FAR, 2.0)
    row[at + 3] = nearness(away)


@kernel
def see_teammate(row: Array, at: int, vehicle: Record, other: Record) -> None:
    see_place(row, at, vehicle, other.x, other.y)
    row[at + 4], row[at + 5] = turned(vehicle, other.ahead_x, other.ahead_y)


@kernel
def see_partner(row: Array, at: int, vehicle: Record, other: Record, estimate: Record) -> None:
    """A teammate on the same target: the angle between the two as it sees them, and how near."""
    own = complex(vehicle.x - estimate.x, vehicle.y - estimate.y)
    theirs = complex(other.x - estimate.x, other.y - estimate.y)
    angle = theirs * own.conjugate() / (abs(theirs) * abs(own) + 1e-6)
    row[at], row[at + 1], row[at + 2] = angle.real, angle.imag, nearness(abs(theirs))


@kernel
def see_contact(row: Array, at: int, vehicle: Record, depth: float, contact: Record) -> None:
    row[at] = contact.range / FAR
    row[at + 1] = nearness(contact.range) if contact.range > 0 else 0.0
    row[at + 2] = min(max(contact.rate, -2.0), 2.0)
    row[at + 3] = staleness(contact.age)
    x, y = contact.x - vehicle.x, contact.y - vehicle.y
    row[at + 4], row[at + 5] = turned(vehicle, x / FAR, y / FAR)
    row[at + 6] = depth / NEAR


@kernel
def see_estimate(row: Array, at: int, vehicle: Record, estimate: Record, rules: Record) -> None:
    if not estimate.fixed:
        for feature in range(at, at + ESTIMATE):
            row[feature] = 0.0
        return
    see_place(row, at, vehicle, estimate.x, estimate.y)
    speed = rules.vehicle_speed
    row[at + 4], row[at + 5] = turned(vehicle, estimate.vx / speed, estimate.vy / speed)
    row[at + 6] = math.log(estimate.var_x + estimate.var_y + LEAST_VARIANCE) / 10


@kernel
def see_target(
    row: Array, at: int, fleet: Array, index: int, estimate: Record, rules: Record
) -> None:
    """Another target's estimate, and how near a teammate is to it."""
    see_estimate(row, at, fleet[index], estimate, rules)
    attended = 0.0
    for other in range(len(fleet)):
        if other != index and estimate.fixed:
            attended = max(attended, 1 - distance(fleet[other], estimate) / FAR)
    row[at + ESTIMATE] = attended


@kernel
def see_sea(
    row: Array, at: int, vehicle: Record, logbook: Record, estimate: Record, rules: Record
) -> None:
    """Where the target will be in a step; the doubt in it; and what the ranges are like."""
    x = estimate.x - vehicle.x + rules.step_seconds * (estimate.vx - logbook.drift_x)
    y = estimate.y - vehicle.y + rules.step_seconds * (estimate.vy - logbook.drift_y)
    away = math.sqrt(x * x + y * y) + 1e-6
    softened = away + 2 * rules.step_seconds * rules.vehicle_speed
    row[at], row[at + 1] = turned(vehicle, x / softened, y / softened)
    x, y, variance = x / away, y / away, estimate.var_x + estimate.var_y + LEAST_VARIANCE
    skew, cross = (estimate.var_x - estimate.var_y) / variance, 2 * estimate.cov_xy / variance
    # The uncertainty's long axis again, now from the line of sight.
    row[at + 2] = skew * (x * x - y * y) + cross * 2 * x * y
    row[at + 3] = cross * (x * x - y * y) - skew * 2 * x * y
    row[at + 4] = math.sqrt(estimate.var_v) / rules.vehicle_speed
    row[at + 5] = math.log1p(estimate.var_depth) / 10
    row[at + 6] = math.log1p(estimate.noise) / 2
    row[at + 7] = estimate.outlier
    row[at + 8] = staleness(estimate.silence)


@kernel
def see_doubt(row: Array, at: int, vehicle: Record, estimate: Record, rules: Record) -> None:
    """The ranges held, and the uncertainty's long axis at twice its angle, as it has no sign."""
    row[at] = min(estimate.ranges / rules.full_ranges, 1.0)
    variance = estimate.var_x + estimate.var_y + LEAST_VARIANCE
    x, y = turned(vehicle, estimate.var_x - estimate.var_y, 2 * estimate.cov_xy)
    row[at + 1], row[at + 2] = turned(vehicle, x / variance, y / variance)


@kernel
def classic(minds: Minds, which: Array, out: Array) -> None:
    """RLforUTracking's vector, in km and km/s in the world's frame."""
    rules = minds.rules[0]
    for mind in range(len(which)):
        for index in range(out.shape[1] if which[mind] else 0):
            vehicle, row = minds.vehicles[mind, index], out[mind, index]
            speed = rules.vehicle_speed
            at = put(row, 0, speed * vehicle.ahead_x, speed * vehicle.ahead_y)
            at = put(row, at, vehicle.x, vehicle.y)
            for target in range(rules.targets):
                estimate = minds.estimates[mind, target]
                if estimate.fixed:
                    at = put(row, at, estimate.x - vehicle.x, estimate.y - vehicle.y)
                else:
                    at = put(row, at, 0.0, 0.0)
            for teammate in range(rules.agents):
                if teammate != index:
                    other = minds.vehicles[mind, teammate]
                    at = put(row, at, other.x - vehicle.x, other.y - vehicle.y)
            for target in range(rules.targets):
                ping = minds.pings[mind, target, index - out.shape[1]]
                contact = minds.contacts[mind, target, index]
                depth = known_depth(ping, minds.estimates[mind, target])
                row[at + target] = -1.0 if math.isnan(ping.slant) else contact.range / KM
                row[at + rules.targets + target] = depth / KM
            logbook = minds.logbooks[mind, index]
            put(row, at + 2 * rules.targets, logbook.heard_x, logbook.heard_y)


@kernel
def known_depth(ping: Record, estimate: Record) -> float:
    """The depth given or, if there is none, the one estimated."""
    return float(estimate.depth if math.isnan(ping.depth) else ping.depth)


@kernel
def put(row: Array, at: int, x: float, y: float) -> int:
    """Write a vector in km, and give the index that follows it."""
    row[at], row[at + 1] = x / KM, y / KM
    return at + 2


# Each writes [mind, steered, feature] for the minds of a mask. `outlook` has the rest of the last.
LAYOUTS = {"egocentric": egocentric, "classic": classic, "extended": extended, "planning": extended}
