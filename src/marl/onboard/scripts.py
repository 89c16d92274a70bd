"""Steering rules that need no training. Like a learner, they use only what is known on board.

Each gives rudders, [mind, vehicle], for the minds of a mask.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.records import Record
from marl.core.spaces import Array
from marl.onboard.hazard import RUDDERS
from marl.onboard.missions import lap, seek, stem
from marl.onboard.planner import plan
from marl.onboard.vehicle import wrap

if TYPE_CHECKING:
    from marl.onboard.onboard import Onboard


def constant(onboard: "Onboard", which: Array) -> Array:
    return np.full(onboard.fixes.shape, 0.5)


def orbit(onboard: "Onboard", which: Array) -> Array:
    """Each vehicle circles the estimate nearest to it."""
    vehicles, estimates = onboard.vehicles[:, :, None], onboard.estimates[:, None]
    away = np.hypot(estimates["x"] - vehicles["x"], estimates["y"] - vehicles["y"])
    return _circle(onboard, which, np.where(estimates["fixed"], away, np.inf).argmin(axis=2))


def assign_orbit(onboard: "Onboard", which: Array) -> Array:
    """Each vehicle circles its assigned estimate, unless another course is clearly safer."""
    return safer(onboard, _circle(onboard, which, onboard.assigned))


def search(onboard: "Onboard", which: Array) -> Array:
    """As `assign_orbit`, but a target that is unheard is sought where it can still be."""
    return safer(onboard, seek(onboard, which, _circle(onboard, which, onboard.assigned)))


def tour(onboard: "Onboard", which: Array) -> Array:
    return safer(onboard, lap(onboard, which))


def keeper(onboard: "Onboard", which: Array) -> Array:
    """As `search`, but it works upstream before a tide that it could not stem."""
    rudders = seek(onboard, which, _circle(onboard, which, onboard.assigned))
    return safer(onboard, stem(onboard, which, rudders))


def safer(onboard: "Onboard", rudders: Array) -> Array:
    """These rudders, or the safest where they needlessly risk a collision."""
    return _safer(onboard.risks, onboard.mission.script.tolerable_risk, rudders)


@kernel
def _safer(risks: Array, tolerable: float, rudders: Array) -> Array:
    chosen = np.empty(rudders.shape)
    for mind, index in np.ndindex(rudders.shape):
        rudder, risk, nearest, safest = rudders[mind, index], risks[mind, index], 0, 0
        for course in range(1, len(RUDDERS)):
            if abs(rudder - RUDDERS[course]) < abs(rudder - RUDDERS[nearest]):
                nearest = course
            if risk[course] < risk[safest]:
                safest = course
        needless = risk[nearest] - risk[safest] > tolerable
        chosen[mind, index] = RUDDERS[safest] if needless else rudder
    return chosen


def _circle(onboard: "Onboard", which: Array, chosen: Array) -> Array:
    known = onboard.clocks, onboard.vehicles, onboard.logbooks, onboard.estimates
    return circle(which, onboard.rules, *known, onboard.seats, chosen)


@kernel
def circle(
    which: Array,
    settings: Array,
    clocks: Array,
    vehicles: Array,
    logbooks: Array,
    estimates: Array,
    seats: Array,
    chosen: Array,
) -> Array:
    """The rudder that takes each vehicle counter-clockwise round the estimate that it chose."""
    rules, rudders = settings[0], np.ones(logbooks.shape)
    for mind in range(len(which)):
        for index in range(logbooks.shape[1] if which[mind] else 0):
            vehicle, centre = vehicles[mind, index], estimates[mind, chosen[mind, index]]
            away = distance(vehicle, centre)
            if clocks[mind].step < rules.opening_steps or not centre.fixed or away == 0:
                continue
            radius = rules.orbit_radius + rules.radius_per_depth * centre.depth
            radius += rules.radius_per_seat * (seats[mind] + index)
            for other in range(rules.agents):
                nearer = distance(vehicles[mind, other], centre) < away
                if nearer and chosen[mind, other] == chosen[mind, index]:
                    radius += rules.radius_per_teammate
            turn = turn_for_circle(vehicle, logbooks[mind, index], centre, radius, rules)
            rudders[mind, index] = min(max(turn / rules.max_turn, -1.0), 1.0)
    return rudders


@kernel
def turn_for_circle(
    vehicle: Record, logbook: Record, centre: Record, radius: float, rules: Record
) -> float:
    away = distance(vehicle, centre)
    inward = math.atan(rules.approach_gain * (away - radius) / radius)
    course = math.atan2(centre.y - vehicle.y, centre.x - vehicle.x) - math.pi / 2 + inward
    # Crab, so as to hold that course as the target sees it.
    x, y = centre.vx - logbook.drift_x, centre.vy - logbook.drift_y
    across = rules.lead * (y * math.cos(course) - x * math.sin(course)) / rules.vehicle_speed
    course += math.asin(min(max(across, -1.0), 1.0))
    # A chord of the circle leads its tangent by half the angle that it spans.
    chord = rules.vehicle_speed * rules.step_seconds * math.cos(inward)
    return float(wrap(course - vehicle.heading) + chord / 2 / max(away, radius))


SCRIPTS: dict[str, Callable[["Onboard", Array], Array]] = {
    "constant": constant,
    "orbit": orbit,
    "assign-orbit": assign_orbit,
    "planner": plan,
    "search": search,
    "tour": tour,
    "keeper": keeper,
}
