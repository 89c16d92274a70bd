"""How a vehicle with a mind of its own tells the others what it knows, and hears from them.

A range is sent once, by the vehicle that took it, and a message is read only if it is newer than
its sender's last. So no range counts twice.
"""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, as_record, borrowed, fields, record_type
from marl.core.spaces import Array
from marl.onboard import messages
from marl.onboard.messages import MOST_RANGES, TICK, WORDS
from marl.onboard.minds import Minds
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


class Radio(NamedTuple):
    """One for each mind. Append to `inbox` and count in `waiting`."""

    units: Array  # one record: those of the ranges in a message
    reports: Array  # [mind, vehicle]
    unsent: Array  # [mind, range]: a ring, which keeps the newest
    unsent_count: Array
    outbox: Array  # [mind, word]: a message, where `sending`
    sending: Array
    inbox: Array  # [mind, message, word]
    waiting: Array

    @classmethod
    def silent(cls, mission: Mission, minds: int) -> "Radio":
        return cls(
            units=as_record(**messages.range_units(mission)),
            reports=np.zeros((minds, mission.agents), REPORT),
            unsent=np.zeros((minds, MOST_RANGES), UNSENT),
            unsent_count=np.zeros(minds, int),
            outbox=np.zeros((minds, WORDS), int),
            sending=np.zeros(minds, bool),
            inbox=np.zeros((minds, 4 * mission.agents, WORDS), int),
            waiting=np.zeros(minds, int),
        )

    def restart(self, which: Array) -> None:
        self.reports["tick"][which] = NEVER
        self.unsent_count[which] = 0

    def state(self) -> dict[str, Array]:
        records = fields(reports=self.reports, unsent=self.unsent)
        return {"unsent_count": self.unsent_count} | records


@kernel
def listen(minds: Minds, which: Array, radio: Radio) -> None:
    minds, radio = borrowed(minds), borrowed(radio)
    read(minds, which, radio)
    keep_for_sending(minds, which, radio)
    reckon(minds, which, radio)


@kernel
def ticks(seconds: float) -> int:
    return round(seconds / TICK)


@kernel
def patience(rules: Record) -> int:
    """How far a message's time may be from now, in ticks."""
    return ticks((MISSED_MESSAGES + 1.5) * rules.message_every * rules.step_seconds)


@kernel
def read(minds: Minds, which: Array, radio: Radio) -> None:
    """Put the ranges of the waiting messages before each mind's own ping."""
    rules, pings, own = minds.rules[0], minds.pings, minds.pings.shape[2] - 1
    filled = np.zeros(rules.targets, np.int64)
    for mind in range(len(which)):
        if not which[mind]:
            continue
        for target in range(rules.targets):
            filled[target] = 0
            for slot in range(own):
                pings[mind, target, slot].slant = math.nan
        now, seat = ticks(minds.clocks[mind].time), minds.seats[mind]
        for letter in range(radio.waiting[mind]):
            words = radio.inbox[mind, letter]
            sender, sent = messages.sender_of(words), messages.tick_of(words, now)
            if sender == seat or sender >= rules.agents or abs(now - sent) > patience(rules):
                continue
            report = radio.reports[mind, sender + (sender < seat)]  # its own vehicle comes first
            if sent <= report.tick:
                continue
            messages.read_header(words, now, minds.vehicles[mind, 0], report)
            for index in range(messages.range_count(words)):
                target = messages.target_of(words, index)
                if target < rules.targets and filled[target] < own:
                    ping = pings[mind, target, filled[target]]
                    messages.read_range(words, index, radio.units[0], report, now, ping)
                    ping.depth = pings[mind, target, own].depth
                    filled[target] += 1
        radio.waiting[mind] = 0


@kernel
def keep_for_sending(minds: Minds, which: Array, radio: Radio) -> None:
    targets = minds.pings.shape[1]
    for mind in range(len(which)):
        for turn in range(targets if which[mind] else 0):
            target = (turn + minds.clocks[mind].step) % targets  # so none is always crowded out
            ping = minds.pings[mind, target, -1]
            if not math.isnan(ping.slant):
                kept = radio.unsent[mind, radio.unsent_count[mind] % MOST_RANGES]
                kept.x, kept.y, kept.slant, kept.target = ping.x, ping.y, ping.slant, target
                kept.tick = ticks(minds.clocks[mind].time - ping.age)
                radio.unsent_count[mind] += 1


@kernel
def reckon(minds: Minds, which: Array, radio: Radio) -> None:
    """Update each mind's picture of its teammates."""
    rules = minds.rules[0]
    for mind in range(len(which)):
        own, logbook = minds.vehicles[mind, 0], minds.logbooks[mind, 0]
        for index in range(1, rules.agents if which[mind] else 0):
            report, other = radio.reports[mind, index], minds.vehicles[mind, index]
            elapsed = ticks(minds.clocks[mind].time) - report.tick
            if elapsed > patience(rules):
                other.x, other.y = own.x + NOWHERE, own.y
                point(other, 0.0)
                minds.ages[mind, index], minds.assigned[mind, index] = math.inf, -1
                continue
            minds.ages[mind, index] = max(elapsed * TICK, 0.0)
            minds.assigned[mind, index] = report.target
            seconds = min(minds.ages[mind, index], RECKONED_STEPS * rules.step_seconds)
            point(other, report.heading)
            other.x = report.x + seconds * (rules.vehicle_speed * other.ahead_x + logbook.drift_x)
            other.y = report.y + seconds * (rules.vehicle_speed * other.ahead_y + logbook.drift_y)


@kernel
def send(minds: Minds, radio: Radio) -> None:
    rules, units, counts = minds.rules[0], radio.units[0], radio.unsent_count
    for mind in range(len(counts)):
        radio.sending[mind] = minds.clocks[mind].step % rules.message_every == 0
        if not radio.sending[mind]:
            continue
        vehicle, report, words = minds.vehicles[mind, 0], radio.reports[mind, 0], radio.outbox[mind]
        report.x, report.y, report.tick = vehicle.x, vehicle.y, ticks(minds.clocks[mind].time)
        report.heading = vehicle.heading + rules.max_turn * minds.logbooks[mind, 0].rudder
        report.target = minds.assigned[mind, 0]
        messages.write_header(words, minds.seats[mind], report)
        for index in range(max(counts[mind] - MOST_RANGES, 0), counts[mind]):
            messages.append_range(words, units, report, radio.unsent[mind, index % MOST_RANGES])
        counts[mind] = 0
