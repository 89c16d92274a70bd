"""The two observations. They are given only what is known on board, so they cannot cheat."""

import math

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.mission import Mission

# How many features the egocentric observation has of each thing.
VEHICLE, CONTACT, ESTIMATE, DOUBT = 5, 7, 7, 3
OWN, TEAMMATE, TARGET = VEHICLE + CONTACT + ESTIMATE + DOUBT, 6, ESTIMATE + 1

# Scales that bring its features near 1.
NEAR, FAR = 200.0, 1000.0  # metres
LONG_SILENCE = 750.0  # seconds
LEAST_VARIANCE = 0.01  # square metres
KM = 1000.0


def size(mission: Mission) -> int:
    teammates, targets = mission.agents - 1, mission.targets
    if mission.observation == "classic":
        return 6 + 2 * teammates + 4 * targets
    return OWN + teammates * TEAMMATE + (targets - 1) * TARGET


@kernel
def egocentric(
    which: Array,
    settings: Array,
    vehicles: Array,
    logbooks: Array,
    pings: Array,
    contacts: Array,
    estimates: Array,
    assigned: Array,
    risks: Array,
    out: Array,
) -> None:
    """The vehicle with its assigned target, a row per teammate, then a row per other target."""
    rules = settings[0]
    for world in range(len(which)):
        for index in range(rules.agents if which[world] else 0):
            vehicle, row, own = vehicles[world, index], out[world, index], assigned[world, index]
            see_vehicle(row, vehicle, logbooks[world, index], risks[world, index], rules)
            see_contact(
                row, VEHICLE, vehicle, pings[world, own, index], contacts[world, own, index]
            )
            see_estimate(row, VEHICLE + CONTACT, vehicle, estimates[world, own], rules)
            see_doubt(row, OWN - DOUBT, vehicle, estimates[world, own], rules)
            at = OWN
            for other in range(rules.agents):
                if other != index:
                    see_teammate(row, at, vehicle, vehicles[world, other])
                    at += TEAMMATE
            for target in range(rules.targets):
                if target != own:
                    estimate, attended = estimates[world, target], 0.0
                    for other in range(rules.agents):
                        if other != index and estimate.fixed:
                            away = distance(vehicles[world, other], estimate)
                            attended = max(attended, 1 - away / FAR)
                    see_estimate(row, at, vehicle, estimate, rules)
                    row[at + ESTIMATE] = attended
                    at += TARGET


@kernel
def turned(vehicle: Record, x: float, y: float) -> tuple[float, float]:
    """A vector of the world's frame, as (ahead, to port) of a vehicle."""
    return x * vehicle.ahead_x + y * vehicle.ahead_y, y * vehicle.ahead_x - x * vehicle.ahead_y


@kernel
def nearness(away: float) -> float:
    """A measure of distance that is finest where a collision threatens."""
    return 3 * math.exp(-2 * away / NEAR)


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
def see_contact(row: Array, at: int, vehicle: Record, ping: Record, contact: Record) -> None:
    row[at] = contact.range / FAR
    row[at + 1] = nearness(contact.range) if contact.range > 0 else 0.0
    row[at + 2] = min(max(contact.rate, -2.0), 2.0)
    row[at + 3] = min(math.sqrt(contact.age / LONG_SILENCE), 3.0)
    x, y = contact.x - vehicle.x, contact.y - vehicle.y
    row[at + 4], row[at + 5] = turned(vehicle, x / FAR, y / FAR)
    row[at + 6] = ping.depth / NEAR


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
def see_doubt(row: Array, at: int, vehicle: Record, estimate: Record, rules: Record) -> None:
    """The ranges held, and the uncertainty's long axis at twice its angle, as it has no sign."""
    row[at] = min(estimate.ranges / rules.window, 1.0)
    variance = estimate.var_x + estimate.var_y + LEAST_VARIANCE
    x, y = turned(vehicle, estimate.var_x - estimate.var_y, 2 * estimate.cov_xy)
    row[at + 1], row[at + 2] = turned(vehicle, x / variance, y / variance)


@kernel
def classic(
    which: Array,
    settings: Array,
    vehicles: Array,
    logbooks: Array,
    pings: Array,
    contacts: Array,
    estimates: Array,
    assigned: Array,
    risks: Array,
    out: Array,
) -> None:
    """RLforUTracking's vector, in km and km/s in the world's frame."""
    rules = settings[0]
    for world in range(len(which)):
        for index in range(rules.agents if which[world] else 0):
            vehicle, row = vehicles[world, index], out[world, index]
            speed = rules.vehicle_speed
            at = put(row, 0, speed * vehicle.ahead_x, speed * vehicle.ahead_y)
            at = put(row, at, vehicle.x, vehicle.y)
            for target in range(rules.targets):
                estimate = estimates[world, target]
                if estimate.fixed:
                    at = put(row, at, estimate.x - vehicle.x, estimate.y - vehicle.y)
                else:
                    at = put(row, at, 0.0, 0.0)
            for teammate in range(rules.agents):
                if teammate != index:
                    other = vehicles[world, teammate]
                    at = put(row, at, other.x - vehicle.x, other.y - vehicle.y)
            for target in range(rules.targets):
                ping, contact = pings[world, target, index], contacts[world, target, index]
                row[at + target] = -1.0 if math.isnan(ping.slant) else contact.range / KM
                row[at + rules.targets + target] = ping.depth / KM
            logbook = logbooks[world, index]
            put(row, at + 2 * rules.targets, logbook.heard_x, logbook.heard_y)


@kernel
def put(row: Array, at: int, x: float, y: float) -> int:
    """Write a vector in km, and give the index that follows it."""
    row[at], row[at + 1] = x / KM, y / KM
    return at + 2
