"""The scripts that plan: a search on the belief, a tour of the tags, and a station-keeper."""

import cmath
import math
from typing import TYPE_CHECKING

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation import belief, tide
from marl.navigation.belief import BEARINGS, COURSES
from marl.navigation.vehicle import wrap

if TYPE_CHECKING:
    from marl.navigation.onboard import Onboard

TURNS = np.abs(np.angle(BEARINGS))
SWEEP_GAIN = 3.0  # how sharply a vehicle off the spiral turns towards it
FAIR_DOUBT = 25.0  # metres: a tag that is this uncertain has a need of 1
MOST_DOUBT = 250.0


def seek(onboard: "Onboard", which: Array, rudders: Array, when_astray: bool = False) -> Array:
    """These rudders, but for the vehicles whose target is sought, or only those that are astray."""
    known = onboard.fixes, onboard.logbooks, onboard.assigned
    believed = onboard.belief.leads, onboard.belief.clouds
    return _seek(which, onboard.rules, *known, *believed, when_astray, rudders.astype(float))


@kernel
def _seek(
    which: Array,
    settings: Array,
    vehicles: Array,
    logbooks: Array,
    assigned: Array,
    leads: Array,
    clouds: Array,
    when_astray: bool,
    rudders: Array,
) -> Array:
    rules, gains = settings[0], np.empty(COURSES)
    for mind, index in np.ndindex(rudders.shape):
        vehicle, lead = vehicles[mind, index], leads[mind, assigned[mind, index]]
        unheard = not lead.found or belief.is_lost(lead, 1.0)
        if not (which[mind] and (belief.is_astray(leads[mind]) if when_astray else unheard)):
            continue
        if lead.far:
            course = math.atan2(lead.y - vehicle.y, lead.x - vehicle.x)
        else:
            look(leads[mind], clouds[mind], vehicle, rules, gains)
            course = best_course(gains, vehicle, rules)
        rudders[mind, index] = make_good(course, vehicle, logbooks[mind, index], rules)
    return rudders


@kernel
def look(leads: Array, clouds: Array, vehicle: Record, rules: Record, gains: Array) -> None:
    """Write what each course is worth to the search, up to 1 for each target that is sought.

    Until the place where the mission put them is exhausted, that is a spiral round the drop. To
    head for the best prospect at each step would leave gaps that are slow to come back to.
    """
    gains[:], sought = 0.0, 0
    for lead in leads:
        sought += lead.sought
        if not lead.found and lead.left > belief.EXHAUSTED:
            radius = rules.sweep * rules.max_start_distance + rules.widening * lead.age
            offset = seen_from(vehicle, lead.x, lead.y)
            course = cmath.phase(offset) - abeam(abs(offset), radius, SWEEP_GAIN)
            for index in range(COURSES):
                gains[index] += (1 + math.cos(course - cmath.phase(BEARINGS[index]))) / 2
    if sought and not gains.any():
        belief.prospects(leads, clouds, vehicle, rules, gains)
        gains *= sought / (gains.max() + 1e-12)


@kernel
def seen_from(vehicle: Record, x: float, y: float) -> complex:
    """A place, as ahead + port × i."""
    return complex(x - vehicle.x, y - vehicle.y) * complex(vehicle.ahead_x, -vehicle.ahead_y)


@kernel
def abeam(away: float, radius: float, gain: float) -> float:
    """The angle from the bow at which to keep a centre, so as to come to a circle round it."""
    return math.pi / 2 - math.atan(gain * (away / radius - 1))


@kernel
def best_course(gains: Array, vehicle: Record, rules: Record) -> float:
    """The peak of the gains, between the COURSES. A turn must pay for its time."""
    gains *= 1 - rules.turn_cost * TURNS / math.pi
    best = gains.argmax()
    before, peak, after = gains[best - 1], gains[best], gains[(best + 1) % COURSES]
    shift = (after - before) / (2 * (2 * peak - before - after) + 1e-12)
    return float(vehicle.heading + (best + shift) * math.tau / COURSES)


@kernel
def make_good(course: float, vehicle: Record, logbook: Record, rules: Record) -> float:
    """The rudder for a course over the ground."""
    across = logbook.drift_x * math.sin(course) - logbook.drift_y * math.cos(course)
    crab = math.asin(min(max(across / rules.vehicle_speed, -0.8), 0.8))
    return steer_to(course + crab, vehicle, rules)


@kernel
def steer_to(heading: float, vehicle: Record, rules: Record) -> float:
    return float(min(max(wrap(heading - vehicle.heading) / rules.max_turn, -1.0), 1.0))


def visit(onboard: "Onboard", which: Array) -> Array:
    known = onboard.fixes, onboard.logbooks, onboard.estimates
    return _visit(which, onboard.rules, *known, onboard.belief.leads, onboard.belief.clouds)


@kernel
def _visit(
    which: Array,
    settings: Array,
    vehicles: Array,
    logbooks: Array,
    estimates: Array,
    leads: Array,
    clouds: Array,
) -> Array:
    """Take the course that does most for the tags that need it, and for those still sought."""
    rules, gains, rudders = settings[0], np.empty(COURSES), np.zeros(vehicles.shape)
    for mind, index in np.ndindex(vehicles.shape):
        if not which[mind]:
            continue
        vehicle = vehicles[mind, index]
        look(leads[mind], clouds[mind], vehicle, rules, gains)
        gains *= rules.search_weight
        for target in range(leads.shape[1]):
            if leads[mind, target].found and not belief.is_lost(leads[mind, target], 1.0):
                add_visit(gains, estimates[mind, target], vehicle, rules)
        course = best_course(gains, vehicle, rules)
        rudders[mind, index] = make_good(course, vehicle, logbooks[mind, index], rules)
    return rudders


@kernel
def add_visit(gains: Array, estimate: Record, vehicle: Record, rules: Record) -> None:
    """A tag draws a vehicle as far as `orbit_radius`, and then round it, which gives new bearings."""
    doubt = min(math.sqrt(abs(estimate.var_x + estimate.var_y)), MOST_DOUBT)
    need = (doubt / FAIR_DOUBT) ** rules.need_power
    offset = seen_from(vehicle, estimate.x, estimate.y)
    away = abs(offset)
    wanted = abeam(away, rules.orbit_radius, rules.approach_gain)
    for course in range(COURSES):
        off = abs(cmath.phase(offset * BEARINGS[course].conjugate())) - wanted
        gains[course] += need * (1 + math.cos(off)) / 2 / (1 + away / rules.visit_reach) ** 2


def stem(onboard: "Onboard", which: Array, rudders: Array) -> Array:
    """These rudders, but where the tide would come to set a vehicle too far from its target."""
    known = onboard.fixes, onboard.waters, onboard.estimates, onboard.assigned
    return _stem(which, onboard.rules, *known, onboard.belief.leads, rudders)


@kernel
def _stem(
    which: Array,
    settings: Array,
    vehicles: Array,
    waters: Array,
    estimates: Array,
    assigned: Array,
    leads: Array,
    rudders: Array,
) -> Array:
    rules = settings[0]
    for mind, index in np.ndindex(rudders.shape):
        vehicle, own = vehicles[mind, index], assigned[mind, index]
        if which[mind]:
            offset = station(leads[mind, own], estimates[mind, own], vehicle)
            speed = rules.stemming * rules.vehicle_speed
            worst, way = tide.worst_set(waters[mind, index], offset, speed)
            if worst > max(rules.leeway, abs(offset)):
                rudders[mind, index] = steer_to(cmath.phase(way), vehicle, rules)
    return rudders


@kernel
def station(lead: Record, estimate: Record, vehicle: Record) -> complex:
    """From a vehicle to its target or, until that is found, to the drop."""
    x, y = (estimate.x, estimate.y) if lead.found and estimate.fixed else (lead.x, lead.y)
    return complex(x - vehicle.x, y - vehicle.y)
