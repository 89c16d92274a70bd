"""How a vehicle with a mind of its own tells the others what it knows, and hears from them.

A range is sent once, by the vehicle that took it, and a message is read only if it is newer than
its sender's last. So no range counts twice.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, as_record, fields, record_type
from marl.core.spaces import Array
from marl.onboard import messages
from marl.onboard.messages import MOST_RANGES, TICK, WORDS
from marl.onboard.mission import Mission
from marl.onboard.vehicle import point

REPORT = record_type("x y heading", tick=int, target=int)  # a vehicle's latest message
UNSENT = record_type("x y slant", tick=int, target=int)  # a range that waits for the next one
NEVER = -(2**62)
MOST_RELAYED = 16  # teammates' ranges to one target in one step
MISSED_MESSAGES = 8  # after so many, a teammate is taken to be gone
RECKONED_STEPS = 3  # for how long a teammate is taken to hold its heading
NOWHERE = 1e6  # metres: how far off a teammate that is gone is put, out of every calculation


def relayed_slots(mission: Mission) -> int:
    return min((mission.agents - 1) * (mission.message_every + 1), MOST_RELAYED)


class Radio:
    """One for each mind. `seats` are their vehicles' indices in the fleet.

    Append to `inbox` and count in `waiting`. Where `sending`, `outbox` holds a message.
    """

    def __init__(self, mission: Mission, seats: Array) -> None:
        minds = len(seats)
        self.rules = as_record(mission, **messages.range_units(mission))
        self.seats = seats
        self.reports = np.zeros((minds, mission.agents), REPORT)
        self.unsent = np.zeros((minds, MOST_RANGES), UNSENT)  # a ring, which keeps the newest
        self.unsent_count = np.zeros(minds, int)
        self.outbox, self.sending = np.zeros((minds, WORDS), int), np.zeros(minds, bool)
        self.inbox = np.zeros((minds, 4 * mission.agents, WORDS), int)
        self.waiting = np.zeros(minds, int)

    def restart(self, which: Array) -> None:
        self.reports["tick"][which] = NEVER
        self.unsent_count[which] = 0

    def listen(self, which: Array, clocks: Array, vehicles: Array, pings: Array) -> None:
        """Put the ranges of the waiting messages before each mind's own ping, and note that one."""
        mail = self.seats, self.inbox, self.waiting, self.reports
        read(which, self.rules, *mail, clocks, vehicles, pings)
        keep_for_sending(which, clocks, pings, self.unsent, self.unsent_count)

    def reckon(self, which: Array, clocks: Array, logbooks: Array, *fleet: Array) -> None:
        """Update each mind's picture of its teammates: `vehicles`, `ages` and `assigned`."""
        reckon(which, self.rules, self.reports, clocks, logbooks, *fleet)

    def send(self, clocks: Array, vehicles: Array, logbooks: Array, assigned: Array) -> None:
        self.sending[:] = clocks["step"] % self.rules["message_every"] == 0
        known = self.seats, clocks, vehicles, logbooks, assigned, self.reports
        write(self.sending, self.rules, *known, self.unsent, self.unsent_count, self.outbox)

    def state(self) -> dict[str, Array]:
        return {"unsent_count": self.unsent_count} | fields(
            reports=self.reports, unsent=self.unsent
        )


@kernel
def ticks(seconds: float) -> int:
    return round(seconds / TICK)


@kernel
def patience(rules: Record) -> int:
    """How far a message's time may be from now, in ticks."""
    return ticks((MISSED_MESSAGES + 1.5) * rules.message_every * rules.step_seconds)


@kernel
def read(
    which: Array,
    settings: Array,
    seats: Array,
    inbox: Array,
    waiting: Array,
    reports: Array,
    clocks: Array,
    vehicles: Array,
    pings: Array,
) -> None:
    rules, own = settings[0], pings.shape[2] - 1
    filled = np.zeros(rules.targets, np.int64)
    for mind in range(len(which)):
        if not which[mind]:
            continue
        for target in range(rules.targets):
            filled[target] = 0
            for slot in range(own):
                pings[mind, target, slot].slant = math.nan
        now, seat = ticks(clocks[mind].time), seats[mind]
        for letter in range(waiting[mind]):
            words = inbox[mind, letter]
            sender, sent = messages.sender_of(words), messages.tick_of(words, now)
            if sender == seat or sender >= rules.agents or abs(now - sent) > patience(rules):
                continue
            report = reports[mind, sender + (sender < seat)]  # the mind's own vehicle comes first
            if sent <= report.tick:
                continue
            messages.read_header(words, now, vehicles[mind, 0], report)
            for index in range(messages.range_count(words)):
                target = messages.target_of(words, index)
                if target < rules.targets and filled[target] < own:
                    ping = pings[mind, target, filled[target]]
                    messages.read_range(words, index, rules, report, now, ping)
                    ping.depth = pings[mind, target, own].depth
                    filled[target] += 1
        waiting[mind] = 0


@kernel
def keep_for_sending(
    which: Array, clocks: Array, pings: Array, unsent: Array, counts: Array
) -> None:
    targets = pings.shape[1]
    for mind in range(len(which)):
        for turn in range(targets if which[mind] else 0):
            target = (turn + clocks[mind].step) % targets  # so that no target is always crowded out
            ping = pings[mind, target, -1]
            if not math.isnan(ping.slant):
                kept = unsent[mind, counts[mind] % MOST_RANGES]
                kept.x, kept.y, kept.slant, kept.target = ping.x, ping.y, ping.slant, target
                kept.tick = ticks(clocks[mind].time - ping.age)
                counts[mind] += 1


@kernel
def reckon(
    which: Array,
    settings: Array,
    reports: Array,
    clocks: Array,
    logbooks: Array,
    vehicles: Array,
    ages: Array,
    assigned: Array,
) -> None:
    rules = settings[0]
    for mind in range(len(which)):
        own, logbook = vehicles[mind, 0], logbooks[mind, 0]
        for index in range(1, rules.agents if which[mind] else 0):
            report, other = reports[mind, index], vehicles[mind, index]
            elapsed = ticks(clocks[mind].time) - report.tick
            if elapsed > patience(rules):
                other.x, other.y = own.x + NOWHERE, own.y
                point(other, 0.0)
                ages[mind, index], assigned[mind, index] = math.inf, -1
                continue
            ages[mind, index], assigned[mind, index] = max(elapsed * TICK, 0.0), report.target
            seconds = min(ages[mind, index], RECKONED_STEPS * rules.step_seconds)
            point(other, report.heading)
            other.x = report.x + seconds * (rules.vehicle_speed * other.ahead_x + logbook.drift_x)
            other.y = report.y + seconds * (rules.vehicle_speed * other.ahead_y + logbook.drift_y)


@kernel
def write(
    which: Array,
    settings: Array,
    seats: Array,
    clocks: Array,
    vehicles: Array,
    logbooks: Array,
    assigned: Array,
    reports: Array,
    unsent: Array,
    counts: Array,
    outbox: Array,
) -> None:
    rules = settings[0]
    for mind in range(len(which)):
        if not which[mind]:
            continue
        vehicle, report, words = vehicles[mind, 0], reports[mind, 0], outbox[mind]
        report.x, report.y, report.tick = vehicle.x, vehicle.y, ticks(clocks[mind].time)
        report.heading = vehicle.heading + rules.max_turn * logbooks[mind, 0].rudder
        report.target = assigned[mind, 0]
        messages.write_header(words, seats[mind], report)
        for index in range(max(counts[mind] - MOST_RANGES, 0), counts[mind]):
            messages.append_range(words, rules, report, unsent[mind, index % MOST_RANGES])
        counts[mind] = 0
