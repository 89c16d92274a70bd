"""The scripts that plan: a search on the belief, a tour of the tags, and a station-keeper."""

import cmath
import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, borrowed
from marl.core.spaces import Array
from marl.onboard import belief, tide
from marl.onboard.belief import BEARINGS, COURSES
from marl.onboard.minds import Minds
from marl.onboard.vehicle import wrap

TURN_SHARES = 1 - 0.3 * np.abs(np.angle(BEARINGS)) / math.pi  # a turn must pay for its time
SWEEP_GAIN = 3.0  # how sharply a vehicle off a wide circle turns towards it
# The tour passes a tag more closely, by a power of its doubt, for up to ten times a fair doubt.
FAIR_DOUBT, MOST_DOUBTS, NEED_POWER = 25.0, 10.0, 0.25
SWING_LEAD, SWING_WIDTH = 0.2, 0.85  # the angles by which its swing leads a tag, and that it spans


@kernel
def seek(minds: Minds, which: Array, rudders: Array, when_astray: bool) -> Array:
    """Change the rudders of the vehicles whose target is sought, or only of those astray."""
    minds = borrowed(minds)
    rules, gains = minds.rules[0], np.empty(COURSES)
    vehicle: Record
    lead: Record
    for mind, index in np.ndindex(rudders.shape):
        own, leads = minds.assigned[mind, index], minds.leads[mind]
        vehicle, lead = minds.vehicles[mind, index], leads[own]
        unheard = not lead.found or belief.is_lost(lead, 1.0)
        if when_astray:
            unheard = belief.is_astray(leads, int(own), rules)
        if not (which[mind] and unheard):
            continue
        offset = complex(lead.x - vehicle.x, lead.y - vehicle.y)
        if lead.far:
            course = cmath.phase(offset)
        elif not lead.found and lead.left > belief.EXHAUSTED:
            # To head for the best prospect would leave gaps that are slow to come back to.
            course = round_about(offset, sweep_radius(lead, rules))
        else:
            belief.prospects(leads, minds.clouds[mind], vehicle, rules, gains)
            course = vehicle.heading + best_turn((gains - gains.min()) * TURN_SHARES)
        rudders[mind, index] = make_good(course, vehicle, minds.logbooks[mind, index], rules)
    return rudders


@kernel
def best_turn(gains: Array) -> float:
    """Astern is taken by its better side, or the rudder would go from one to the other for ever."""
    best, astern = gains.argmax(), COURSES // 2
    if best == astern:
        best += 1 if gains[astern + 1] > gains[astern - 1] else -1
    return float(np.angle(BEARINGS[best]))


@kernel
def sweep_radius(lead: Record, rules: Record) -> float:
    return float(rules.sweep * rules.max_start_distance + rules.widening * lead.age)


@kernel
def round_about(centre: complex, radius: float) -> float:
    """The course that comes to a circle round an offset, and follows it anticlockwise."""
    return cmath.phase(centre) - math.pi / 2 + math.atan(SWEEP_GAIN * (abs(centre) / radius - 1))


@kernel
def make_good(course: float, vehicle: Record, logbook: Record, rules: Record) -> float:
    """The rudder for a course over the ground."""
    across = logbook.drift_x * math.sin(course) - logbook.drift_y * math.cos(course)
    crab = math.asin(min(max(across / rules.vehicle_speed, -0.8), 0.8))
    return float(min(max((wrap(course - vehicle.heading) + crab) / rules.max_turn, -1.0), 1.0))


@kernel
def steer_to(heading: float, vehicle: Record, rules: Record) -> float:
    return float(min(max(wrap(heading - vehicle.heading) / rules.max_turn, -1.0), 1.0))


@kernel
def lap(minds: Minds, which: Array) -> Array:
    """Go round the middle of the tags, and swing out towards each as it comes up."""
    rules, rudders = minds.rules[0], np.zeros(minds.logbooks.shape)
    vehicle: Record
    places, needs = np.empty(rules.targets, np.complex128), np.empty(rules.targets)
    for mind, index in np.ndindex(rudders.shape):
        if not which[mind]:
            continue
        vehicle, radius, drop = minds.vehicles[mind, index], rules.orbit_radius, -1
        for target, lead in enumerate(minds.leads[mind]):
            estimate = minds.estimates[mind, target]
            places[target] = complex(estimate.x, estimate.y)
            if not lead.found and lead.left > belief.EXHAUSTED:
                radius, drop = max(radius, sweep_radius(lead, rules)), target
                places[target] = complex(lead.x, lead.y)
            elif lead.sought:
                places[target] = belief.likeliest(lead, minds.clouds[mind, target])
            doubt = math.sqrt(abs(estimate.var_x + estimate.var_y))
            needs[target] = min(max(doubt / FAIR_DOUBT, 1.0), MOST_DOUBTS)
        centre = places[drop] if drop >= 0 else places.mean()
        outward = complex(vehicle.x, vehicle.y) - centre
        for target, need in enumerate(needs):
            spoke = places[target] - centre
            angle = wrap(cmath.phase(spoke) - cmath.phase(outward) - SWING_LEAD)
            passing = rules.passing * rules.range_limit / need**NEED_POWER
            swing = math.exp(-0.5 * (angle / SWING_WIDTH) ** 2)
            radius = max(radius, swing * (abs(spoke) - passing))
        course = round_about(-outward, radius)
        rudders[mind, index] = make_good(course, vehicle, minds.logbooks[mind, index], rules)
    return rudders


@kernel
def stem(minds: Minds, which: Array, rudders: Array) -> Array:
    """Change the rudders where the tide would come to set a vehicle too far from its target."""
    rules = minds.rules[0]
    for mind, index in np.ndindex(rudders.shape):
        vehicle, own = minds.vehicles[mind, index], minds.assigned[mind, index]
        if which[mind]:
            offset = station(minds.leads[mind, own], minds.estimates[mind, own], vehicle)
            worst, way = tide.worst_set(minds.waters[mind, index], offset, rules.vehicle_speed)
            if worst > max(rules.leeway, abs(offset)):
                rudders[mind, index] = steer_to(cmath.phase(way), vehicle, rules)
    return rudders


@kernel
def station(lead: Record, estimate: Record, vehicle: Record) -> complex:
    """From a vehicle to its target or, until that is found, to the drop."""
    x, y = (estimate.x, estimate.y) if lead.found and estimate.fixed else (lead.x, lead.y)
    return complex(x - vehicle.x, y - vehicle.y)
