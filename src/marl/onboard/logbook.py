"""What a vehicle remembers of its own track and ranges, apart from its estimates."""

import math

from marl.core.kernel import kernel
from marl.core.plane import planar_range
from marl.core.records import record_type
from marl.core.spaces import Array
from marl.onboard.minds import Minds
from marl.onboard.vehicle import wrap

CLOCK = record_type("time", step=int)
# A vehicle's last position and heading, the current it felt, where it last had any range, its
# last rudder, and the turn that came of it.
LOGBOOK = record_type("x y drift_x drift_y heard_x heard_y heading rudder turn")
# One vehicle's last planar range to one target, with its rate and age, and where it was taken.
# Before any, the range is 0 and the place is the vehicle's start.
CONTACT = record_type("range rate age x y")


@kernel
def begin(minds: Minds, which: Array) -> None:
    for mind in range(len(which)):
        for index in range(minds.logbooks.shape[1] if which[mind] else 0):
            vehicle, logbook = minds.vehicles[mind, index], minds.logbooks[mind, index]
            logbook.heard_x, logbook.heard_y = vehicle.x, vehicle.y
            logbook.drift_x = logbook.drift_y = logbook.rudder = logbook.turn = 0.0
            for target in range(minds.contacts.shape[1]):
                contact = minds.contacts[mind, target, index]
                contact.range = contact.rate = contact.age = 0.0
                contact.x, contact.y = vehicle.x, vehicle.y


@kernel
def log_track(minds: Minds, which: Array, seconds: float) -> None:
    rules = minds.rules[0]
    speed, kept = rules.vehicle_speed, rules.current_smoothing
    for mind in range(len(which)):
        if not which[mind]:
            continue
        for index in range(minds.logbooks.shape[1]):
            vehicle, logbook = minds.vehicles[mind, index], minds.logbooks[mind, index]
            if seconds > 0:  # the current is the motion that the vehicle's own does not explain
                x = (vehicle.x - logbook.x) / seconds - speed * vehicle.ahead_x
                y = (vehicle.y - logbook.y) / seconds - speed * vehicle.ahead_y
                logbook.drift_x = kept * logbook.drift_x + (1 - kept) * x
                logbook.drift_y = kept * logbook.drift_y + (1 - kept) * y
                logbook.turn = wrap(vehicle.heading - logbook.heading)
            logbook.x, logbook.y, logbook.heading = vehicle.x, vehicle.y, vehicle.heading
        minds.clocks[mind].time += seconds
        minds.clocks[mind].step += 1


@kernel
def log_ranges(minds: Minds, which: Array, seconds: float) -> None:
    """The last pings are those of the vehicles that have logbooks. Any others were relayed."""
    relayed = minds.pings.shape[2] - minds.logbooks.shape[1]
    for mind in range(len(which)):
        for target in range(minds.pings.shape[1] if which[mind] else 0):
            estimate = minds.estimates[mind, target]
            for index in range(minds.logbooks.shape[1]):
                minds.contacts[mind, target, index].age += seconds
            for slot in range(relayed, minds.pings.shape[2]):
                ping = minds.pings[mind, target, slot]
                if math.isnan(ping.slant):
                    continue
                contact = minds.contacts[mind, target, slot - relayed]
                logbook = minds.logbooks[mind, slot - relayed]
                estimated = estimate.var_depth > 0 or math.isnan(ping.depth)
                planar = planar_range(ping.slant, estimate.depth if estimated else ping.depth)
                if contact.range > 0 and contact.age > ping.age:
                    contact.rate = (planar - contact.range) / (contact.age - ping.age)
                contact.range, contact.age = planar, ping.age
                contact.x, contact.y = logbook.heard_x, logbook.heard_y = ping.x, ping.y


@kernel
def drop_repeats(minds: Minds, which: Array) -> None:
    """A modem's driver may repeat its last range when none arrives."""
    for mind in range(len(which)):
        for target in range(minds.pings.shape[1] if which[mind] else 0):
            ping = minds.pings[mind, target, -1]
            if ping.slant == minds.last_slants[mind, target]:
                ping.slant = math.nan
            elif not math.isnan(ping.slant):
                minds.last_slants[mind, target] = ping.slant
