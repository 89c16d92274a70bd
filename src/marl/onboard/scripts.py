"""Steering rules that need no training. Like a learner, they use only what is known on board.

Each gives rudders, [mind, vehicle], for the minds of a mask.
"""

import math
from collections.abc import Callable

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.records import Record
from marl.core.spaces import Array
from marl.onboard.hazard import RUDDERS
from marl.onboard.minds import Minds
from marl.onboard.missions import lap, seek, stem
from marl.onboard.planner import plan
from marl.onboard.vehicle import wrap


def constant(minds: Minds, which: Array) -> Array:
    return np.full(minds.logbooks.shape, 0.5)


def orbit(minds: Minds, which: Array) -> Array:
    """Each vehicle circles the estimate nearest to it."""
    vehicles, estimates = minds.vehicles[:, :, None], minds.estimates[:, None]
    away = np.hypot(estimates["x"] - vehicles["x"], estimates["y"] - vehicles["y"])
    return circle(minds, which, np.where(estimates["fixed"], away, np.inf).argmin(axis=2))


def assign_orbit(minds: Minds, which: Array) -> Array:
    """Each vehicle circles its assigned estimate, unless another course is clearly safer."""
    return safer(minds, circle(minds, which, minds.assigned))


def search(minds: Minds, which: Array) -> Array:
    """As `assign_orbit`, but a target that is unheard is sought where it can still be."""
    rudders = circle(minds, which, minds.assigned)
    return safer(minds, seek(minds, which, rudders, when_astray=False))


def tour(minds: Minds, which: Array) -> Array:
    return safer(minds, lap(minds, which))


def keeper(minds: Minds, which: Array) -> Array:
    """As `search`, but it works upstream before a tide that it could not stem."""
    rudders = seek(minds, which, circle(minds, which, minds.assigned), when_astray=False)
    return safer(minds, stem(minds, which, rudders))


@kernel
def safer(minds: Minds, rudders: Array) -> Array:
    """These rudders, or the safest where they needlessly risk a collision."""
    chosen = np.empty(rudders.shape)
    for mind, index in np.ndindex(rudders.shape):
        rudder, risk, nearest, safest = rudders[mind, index], minds.risks[mind, index], 0, 0
        for course in range(1, len(RUDDERS)):
            if abs(rudder - RUDDERS[course]) < abs(rudder - RUDDERS[nearest]):
                nearest = course
            if risk[course] < risk[safest]:
                safest = course
        needless = risk[nearest] - risk[safest] > minds.rules[0].tolerable_risk
        chosen[mind, index] = RUDDERS[safest] if needless else rudder
    return chosen


@kernel
def circle(minds: Minds, which: Array, chosen: Array) -> Array:
    """The rudder that takes each vehicle counter-clockwise round the estimate that it chose."""
    rules, rudders = minds.rules[0], np.ones(minds.logbooks.shape)
    for mind in range(len(which)):
        for index in range(minds.logbooks.shape[1] if which[mind] else 0):
            vehicle = minds.vehicles[mind, index]
            centre = minds.estimates[mind, chosen[mind, index]]
            away = distance(vehicle, centre)
            if minds.clocks[mind].step < rules.opening_steps or not centre.fixed or away == 0:
                continue
            radius = rules.orbit_radius + rules.radius_per_depth * centre.depth
            radius += rules.radius_per_seat * (minds.seats[mind] + index)
            for other in range(rules.agents):
                nearer = distance(minds.vehicles[mind, other], centre) < away
                if nearer and chosen[mind, other] == chosen[mind, index]:
                    radius += rules.radius_per_teammate
            turn = turn_for_circle(vehicle, minds.logbooks[mind, index], centre, radius, rules)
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


SCRIPTS: dict[str, Callable[[Minds, Array], Array]] = {
    "constant": constant,
    "orbit": orbit,
    "assign-orbit": assign_orbit,
    "planner": plan,
    "search": search,
    "tour": tour,
    "keeper": keeper,
}
