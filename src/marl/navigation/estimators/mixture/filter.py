"""A mixture Kalman filter: many Kalman filters, each with its own account of what has happened.

An account says which ranges were direct, and when the target turned, stopped or set off. Given
those, the rest is nearly linear. Each step branches the accounts, and keeps as many as there is
room for. Nothing is ever reset: a new track, begun on a range that the old one cannot explain,
has to outweigh it.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, as_record, fields
from marl.core.spaces import Array
from marl.navigation.estimators.estimator import Estimator
from marl.navigation.estimators.kalman import FILTER
from marl.navigation.estimators.lanes import pack, packs, tables
from marl.navigation.estimators.mixture.birth import spread_on_ring, spread_round_drop
from marl.navigation.estimators.mixture.hypothesis import DEPTH, ROWS, SOURCES, TRACK, X, Y
from marl.navigation.estimators.mixture.motion import branch, predict, refine
from marl.navigation.estimators.mixture.ranging import correct, weigh
from marl.navigation.estimators.mixture.selection import (
    SCRATCH_ROWS,
    make_room,
    normalise,
    select,
)
from marl.navigation.estimators.mixture.summary import describe_drop, sample, summarise
from marl.navigation.settings import FilterSettings

SAMPLES = 8  # how many hypotheses `banks` shows
LONGEST_STEP = 60.0  # seconds; a longer wait is taken in parts, so that more can happen in it
MOST_STEPS = 30
FAR = 2000.0  # the origin moves to a vehicle that is further from it than this
FURTHEST = 1e6  # a longer range is no range

TUNE = {
    "ECHO_LENGTH": 150,
    "ECHO_DRIFT": 0.05,
    "ECHO_ALIKE": 0.4,
    "ECHO_RAMP": 4,
    "SHORTEST_ECHO": 10,
    "FALSE_DENSITY": 1e-5,
    "RATE_PRIOR": 15,
    "RATE_MEMORY": 80,
    "NOISE_MEMORY": 50,
    "NOISE_BIAS": 1.0,
    "LEAST_NOISE": 0.1,
    "MOST_NOISE": 50,
    "STAY_PACE": 0.05,
    "RAREST": 0.005,
    "MOST_STAY": 0.85,
    "GRACE_FADE": 0.5,
    "LEAST_ALTITUDE": 8,
    "PRIOR_SECONDS": 2000,
    "TURN_RATE": 5e-4,
    "HALT_RATE": 1.5e-4,
    "SURGE_RATE": 1e-4,
    "CHANGE_RATE": 4e-4,
    "TURN_SHARE": 0.5,
    "HALT_SHARE": 0.15,
    "SURGE_SHARE": 0.12,
    "TURN_SPAN": 1.8,
    "TURN_DOUBT": 0.25,
    "TURN_SLIP": 0.05,
    "SET_OFF": 0.35,
    "FIRST_EVIDENCE": 4,
    "SLIP": 40,
    "MANOEUVRE_MEMORY": 10000,
    "SPEED_SWERVE": 0.1,
    "STEADY": 5e-5,
    "SEABED_DRIFT": 0.05,
    "SPLIT_SHARE": 0.4,
    "SPLIT_WEIGHT": 2,
    "SPLIT_BEND": 0.5,
    "MOST_SWERVE": 2e-3,
    "STRAIGHT": 0.5,
    "LEAST_JITTER": 0.0,
    "MOST_JITTER": 20,
    "MOST_DIVE": 0.3,
    "ALTITUDE": 35,
    "ALTITUDE_DOUBT": 0.6,
    "TRUSTED": 0.35,
    "IGNORED": 0.1,
    "DEPTH_SLICE": 0.12,
    "FIRST_NOISE": 1.2,
    "NOISE_SPAN": 10,
    "FIRST_ONSET": 0.03,
    "FIRST_STAY": 0.65,
    "FIRST_BOUNCE": 0.05,
    "LEAST_ARC": 0.1,
    "THICK": 2,
    "EVENT_SHARE": 0.15,
    "NEW_SHARE": 0.06,
    "LOST_DENSITY": 1e-7,
    "NEW_CLAIM": 0.5,
    "DOUBTED": 0.2,
}


class MixtureKalman(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        self.assumptions = as_record(settings, **{k: float(v) for k, v in TUNE.items()})
        self.tables = tables((worlds, targets), ROWS, settings.hypotheses, np.float32)
        self.tracks = np.zeros((worlds, targets), TRACK)
        self.banks = np.zeros((worlds, targets, SAMPLES), FILTER)
        self._scratch = tables((), SCRATCH_ROWS, settings.hypotheses, np.float32)
        self._slots = np.zeros((2, 2 * self.tables.shape[-1]), int)

    def forget(self, which: Array) -> None:
        super().forget(which)
        self.tracks[which] = 0
        self.banks[which] = 0

    def start_at(self, world: int, target: int, x: float, y: float, spread: float) -> None:
        track, estimate = self.tracks[world, target], self.estimates[world, target]
        track["x"], track["y"], track["drop_spread"] = x, y, max(spread, 1.0)
        estimate["fixed"] = True
        describe_drop(track, self.assumptions["speed"][0], estimate, self.banks[world, target])

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        memory = self.tables, self.tracks, self.estimates, self.banks, self._scratch, self._slots
        update(which, self.assumptions, float(seconds), pings, *memory)

    def state(self) -> dict[str, Array]:
        records = fields(estimates=self.estimates, tracks=self.tracks, banks=self.banks)
        return {"hypotheses": self.tables, **records}


@kernel
def update(
    which: Array,
    assumptions: Array,
    seconds: float,
    pings: Array,
    all_tables: Array,
    tracks: Array,
    estimates: Array,
    banks: Array,
    scratch: Array,
    slots: Array,
) -> None:
    assumed = assumptions[0]
    worlds, targets, count = pings.shape
    steps = min(math.ceil(seconds / LONGEST_STEP), MOST_STEPS)
    for world in range(worlds):
        for target in range(targets if which[world] else 0):
            table, track = all_tables[world, target], tracks[world, target]
            estimate = estimates[world, target]
            estimate.silence += seconds
            for _ in range(steps if estimate.ranges else 0):
                advance(table, scratch, slots, track, estimate, assumed, seconds / steps)
            for slot in range(count):
                ping = pings[world, target, slot]
                source = ping.source % SOURCES
                if 0 < ping.slant < FURTHEST and ping.slant != track.slants[source]:
                    track.slants[source] = ping.slant
                    take_in(table, scratch, slots, track, estimate, assumed, ping)
            if estimate.ranges:
                summarise(table, track, estimate)
                sample(table, track, banks[world, target])
            elif estimate.fixed:
                describe_drop(track, assumed.speed, estimate, banks[world, target])


@kernel
def advance(
    table: Array,
    scratch: Array,
    slots: Array,
    track: Record,
    estimate: Record,
    assumed: Record,
    seconds: float,
) -> None:
    frees = make_room(table, scratch, slots, track, int(assumed.EVENT_SHARE * table.shape[1]))
    frees = refine(table, scratch, slots[0], frees, track, estimate, assumed)
    if frees:
        branch(table, slots[0], frees, track, assumed, seconds)
    predict(table, track, assumed, seconds)
    normalise(table)


@kernel
def take_in(
    table: Array,
    scratch: Array,
    slots: Array,
    track: Record,
    estimate: Record,
    assumed: Record,
    ping: Record,
) -> None:
    size, first = table.shape[1], estimate.ranges == 0
    if first and not estimate.fixed:
        track.x, track.y = ping.x, ping.y
    if not math.isnan(ping.depth):
        if track.given == 0 and not first:  # a depth is given at last: keep the one estimated
            for at in packs(table):
                pack(table, at)[DEPTH] -= ping.depth**2
        track.given = max(ping.depth, 1e-3)
    track.reach = ping.slant
    if first and estimate.fixed:
        variance = track.drop_spread**2 + (assumed.speed * estimate.silence) ** 2
        spread_round_drop(table, track, ping, assumed, variance)
    if max(abs(ping.x - track.x), abs(ping.y - track.y)) > FAR:
        for at in packs(table):
            pack(table, at)[X] -= ping.x - track.x
            pack(table, at)[Y] -= ping.y - track.y
        track.x, track.y = ping.x, ping.y

    likelihood = direct = 0.0
    if estimate.fixed:
        likelihood, direct = weigh(table, scratch, track, ping, assumed)
    if likelihood > 0:
        doubted = first or direct < assumed.DOUBTED * likelihood
        new = max(int(assumed.NEW_SHARE * size), 4) if doubted else 0
        room = size - max(int(assumed.EVENT_SHARE * size), new)
        new = min(new, select(table, scratch, slots, track, 3, room))
        weight = assumed.LOST_DENSITY * (100 if first else 1)
        grace = max(assumed.NEW_CLAIM * likelihood / size * new / weight, 1.0)
        estimate.outlier = 1 - direct / likelihood
    else:
        new, weight, grace = size, 1.0, 1.0
        for index in range(size):
            slots[0, index] = index
    if new:
        spread_on_ring(table, scratch, slots[0, :new], track, ping, assumed, weight, grace)
    correct(table, scratch, track, ping, assumed, estimate.ranges)
    normalise(table)
    estimate.silence = ping.age if first else min(estimate.silence, ping.age)
    estimate.fixed = True
    estimate.ranges += 1
