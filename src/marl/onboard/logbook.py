"""What a vehicle remembers of its own track and ranges, apart from its estimates."""

import math

from marl.core.kernel import kernel
from marl.core.plane import planar_range
from marl.core.records import record_type
from marl.core.spaces import Array
from marl.onboard.vehicle import wrap

CLOCK = record_type("time", step=int)
# A vehicle's last position and heading, the current it felt, where it last had any range, its
# last rudder, and the turn that came of it.
LOGBOOK = record_type("x y drift_x drift_y heard_x heard_y heading rudder turn")
# One vehicle's last planar range to one target, with its rate and age, and where it was taken.
# Before any, the range is 0 and the place is the vehicle's start.
CONTACT = record_type("range rate age x y")
# How long ago any vehicle last had a range to a target, and from where.
SIGHTING = record_type("age x y")


@kernel
def begin(
    which: Array, vehicles: Array, logbooks: Array, contacts: Array, sightings: Array
) -> None:
    for mind in range(len(which)):
        for index in range(logbooks.shape[1] if which[mind] else 0):
            vehicle, logbook = vehicles[mind, index], logbooks[mind, index]
            logbook.heard_x, logbook.heard_y = vehicle.x, vehicle.y
            logbook.drift_x = logbook.drift_y = logbook.rudder = logbook.turn = 0.0
            for target in range(contacts.shape[1]):
                contact, sighting = contacts[mind, target, index], sightings[mind, target]
                contact.range = contact.rate = contact.age = sighting.age = 0.0
                contact.x, contact.y = sighting.x, sighting.y = vehicle.x, vehicle.y


@kernel
def log_track(
    which: Array, settings: Array, seconds: float, clocks: Array, vehicles: Array, logbooks: Array
) -> None:
    rules = settings[0]
    speed, kept = rules.vehicle_speed, rules.current_smoothing
    for mind in range(len(which)):
        if not which[mind]:
            continue
        for index in range(logbooks.shape[1]):
            vehicle, logbook = vehicles[mind, index], logbooks[mind, index]
            if seconds > 0:  # the current is the motion that the vehicle's own does not explain
                x = (vehicle.x - logbook.x) / seconds - speed * vehicle.ahead_x
                y = (vehicle.y - logbook.y) / seconds - speed * vehicle.ahead_y
                logbook.drift_x = kept * logbook.drift_x + (1 - kept) * x
                logbook.drift_y = kept * logbook.drift_y + (1 - kept) * y
                logbook.turn = wrap(vehicle.heading - logbook.heading)
            logbook.x, logbook.y, logbook.heading = vehicle.x, vehicle.y, vehicle.heading
        clocks[mind].time += seconds
        clocks[mind].step += 1


@kernel
def log_ranges(
    which: Array,
    seconds: float,
    pings: Array,
    estimates: Array,
    logbooks: Array,
    contacts: Array,
    sightings: Array,
) -> None:
    """The last pings are those of the vehicles that have logbooks. Any others were relayed."""
    relayed = pings.shape[2] - logbooks.shape[1]
    for mind in range(len(which)):
        for target in range(pings.shape[1] if which[mind] else 0):
            estimate, sighting = estimates[mind, target], sightings[mind, target]
            sighting.age += seconds
            for index in range(logbooks.shape[1]):
                contacts[mind, target, index].age += seconds
            for slot in range(pings.shape[2]):
                ping = pings[mind, target, slot]
                if math.isnan(ping.slant):
                    continue
                if ping.age <= sighting.age:
                    sighting.age, sighting.x, sighting.y = ping.age, ping.x, ping.y
                if slot < relayed:
                    continue
                contact = contacts[mind, target, slot - relayed]
                logbook = logbooks[mind, slot - relayed]
                estimated = estimate.var_depth > 0 or math.isnan(ping.depth)
                planar = planar_range(ping.slant, estimate.depth if estimated else ping.depth)
                if contact.range > 0 and contact.age > ping.age:
                    contact.rate = (planar - contact.range) / (contact.age - ping.age)
                contact.range, contact.age = planar, ping.age
                contact.x, contact.y = logbook.heard_x, logbook.heard_y = ping.x, ping.y


@kernel
def drop_repeats(which: Array, pings: Array, last_slants: Array) -> None:
    """A modem's driver may repeat its last range when none arrives."""
    for mind in range(len(which)):
        for target in range(pings.shape[1] if which[mind] else 0):
            ping = pings[mind, target, -1]
            if ping.slant == last_slants[mind, target]:
                ping.slant = math.nan
            elif not math.isnan(ping.slant):
                last_slants[mind, target] = ping.slant
