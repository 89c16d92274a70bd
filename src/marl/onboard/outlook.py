"""What the `planning` observation adds to the `extended` one: the belief and the tide."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, borrowed
from marl.core.spaces import Array
from marl.onboard import belief, tide
from marl.onboard.belief import BEARINGS, COURSES
from marl.onboard.minds import Minds
from marl.onboard.missions import station
from marl.onboard.observation import FAR, SEARCH, WATER, see_place, staleness, turned


@kernel
def see(minds: Minds, which: Array, out: Array) -> None:
    """`out` is the end of each observation."""
    minds = borrowed(minds)
    rules, gains = minds.rules[0], np.empty(COURSES)
    vehicle: Record
    lead: Record
    logbook: Record
    for mind, index in np.ndindex(minds.logbooks.shape):
        if not which[mind]:
            continue
        vehicle, row, leads = minds.vehicles[mind, index], out[mind, index], minds.leads[mind]
        own, logbook = minds.assigned[mind, index], minds.logbooks[mind, index]
        row[:] = 0.0
        belief.prospects(leads, minds.clouds[mind], vehicle, rules, gains)
        if gains.max() > 0:
            see_prospects(row, gains)
        lead, at = leads[own], COURSES + 4
        for other in leads:
            row[at] += other.sought / len(leads)
            if other.sought and not other.found:
                see_place(row, at + 1, vehicle, other.x, other.y)
                row[at + 5] = other.left
        row[at + 6], row[at + 7] = lead.sought, min(lead.recent / belief.SURE, 2.0)
        row[at + 8] = staleness(lead.missed)
        row[at + 9] = math.hypot(vehicle.x - logbook.heard_x, vehicle.y - logbook.heard_y) / FAR
        if rules.neighbours and rules.targets > rules.agents:
            see_field(row, SEARCH, minds.estimates[mind], leads, vehicle)
        if rules.tide_period > 0:
            offset = station(lead, minds.estimates[mind, own], vehicle)
            see_water(row, len(row) - WATER, minds.waters[mind, index], offset, vehicle, rules)


@kernel
def see_prospects(row: Array, gains: Array) -> None:
    """How each course compares with the others, the best of them, and how much is at stake."""
    low, high = gains.min(), gains.max()
    for course in range(COURSES):
        row[course] = (gains[course] - low) / (high - low + 1e-9)
    best = BEARINGS[gains.argmax()]
    row[COURSES], row[COURSES + 1] = best.real, best.imag
    row[COURSES + 2], row[COURSES + 3] = math.sqrt(high), (high - low) / high


@kernel
def see_field(row: Array, at: int, estimates: Array, leads: Array, vehicle: Record) -> None:
    """The middle of the targets, and the one that has gone unheard for longest."""
    here, middle = complex(vehicle.x, vehicle.y), 0j
    for target, lead in enumerate(leads):
        place = here + station(lead, estimates[target], vehicle)
        middle += place / len(leads)
        if staleness(lead.age) >= row[at + 8]:
            see_place(row, at + 4, vehicle, place.real, place.imag)
            row[at + 8] = staleness(lead.age)
    see_place(row, at, vehicle, middle.real, middle.imag)


@kernel
def see_water(
    row: Array, at: int, water: Record, offset: complex, vehicle: Record, rules: Record
) -> None:
    """The current now and in a quarter of a period, its doubt, and the worst set to come."""
    speed, mean = rules.vehicle_speed, water.mean
    now = (mean[tide.STEADY] + mean[tide.TIDE]) / speed
    coming = (mean[tide.STEADY] + mean[tide.COMING]) / speed
    row[at], row[at + 1] = turned(vehicle, now.real, now.imag)
    row[at + 2], row[at + 3] = turned(vehicle, coming.real, coming.imag)
    row[at + 4] = math.hypot(abs(mean[tide.TIDE]), abs(mean[tide.COMING])) / speed
    row[at + 5] = math.sqrt(abs(water.covariance[tide.COMING, tide.COMING])) / speed
    worst, way = tide.worst_set(water, offset, speed)
    row[at + 6], row[at + 7] = turned(vehicle, way.real, way.imag)
    row[at + 8], row[at + 9] = worst / FAR, (worst - abs(offset)) / FAR
