"""A mixture Kalman filter: many Kalman filters, each with its own account of what has happened.

An account says which ranges were direct, and when the target turned, stopped or set off. Given
those, the rest is nearly linear. Each step branches the accounts, and keeps as many as there is
room for. Nothing is ever reset: a new track, begun on a range that the old one cannot explain,
has to outweigh it.
"""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import columns, pack, tables
from marl.core.records import Record, borrowed, fields, record_type
from marl.core.sharing import shared
from marl.core.spaces import Array
from marl.estimators import kalman
from marl.estimators.covariance import normalise
from marl.estimators.estimator import Estimator
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.birth import spread_on_ring
from marl.estimators.mixture.branching import branch, refine
from marl.estimators.mixture.motion import predict
from marl.estimators.mixture.ranging import correct, weigh
from marl.estimators.mixture.selection import (
    PATHS,
    make_room,
    select,
    workspace,
)
from marl.estimators.mixture.silence import heed, suspicion
from marl.estimators.mixture.summary import sample, summarise
from marl.estimators.settings import FilterSettings

LAST_RANGE = record_type("x y slant age")  # from one source; `slant` is 0 before any

SAMPLES = 8  # how many hypotheses `banks` shows
LONGEST_STEP = 60.0  # a longer wait is taken in parts, so that more can happen in it
MOST_STEPS = 30
USUAL_STEP = 30.0  # the guess at a range's lag, until time has passed
FAR = 2000.0  # the origin moves to a vehicle that is further from it than this
LONGEST_RANGE = 1e6

FREE_SHARE = 0.15  # of the columns, kept free for the next step's branches
# When the chance that a range was direct is under DOUBTED, a new track begins on its ring.
DOUBTED = 0.65
NEW_SHARE = 0.04  # of the columns, given to it
NEW_CLAIM = 2.0  # with its grace, each of its hypotheses starts as this many average ones
WRONG_TRACK = 1e-8  # the chance that the track is wrong, for each metre of the range
MOST_WRONG = 1e-2  # as far as a silence can raise that
RIVAL, RIVAL_SHARE = 0.01, 0.45  # a new track with this share of the weight gets more columns


class Memory(NamedTuple):
    """Each array but the first is [world, target, ...]."""

    assumptions: Array
    tables: Array
    tracks: Array
    last_ranges: Array
    estimates: Array
    banks: Array


class MixtureKalman(Estimator):
    def __init__(self, settings: FilterSettings, worlds: int, targets: int) -> None:
        super().__init__(settings, worlds, targets)
        self.banks = tables((worlds, targets), kalman.ROWS, SAMPLES, float)
        self.memory = Memory(
            assumptions=self.assumptions,
            tables=tables((worlds, targets), h.ROWS, settings.hypotheses, np.float32),
            tracks=np.zeros((worlds, targets), h.TRACK),
            last_ranges=np.zeros((worlds, targets, h.SOURCES), LAST_RANGE),
            estimates=self.estimates,
            banks=self.banks,
        )

    def forget(self, which: Array) -> None:
        super().forget(which)
        self.memory.tracks[which] = self.memory.last_ranges[which] = self.banks[which] = 0

    def listen(
        self, which: Array, pings: Array, listeners: Array, earshot: float, seconds: float
    ) -> None:
        listen(self.memory, which, pings, listeners, float(earshot), float(seconds))

    def update(self, which: Array, pings: Array, seconds: float) -> None:
        update(len(which), self.memory, which, pings, float(seconds))

    def state(self) -> dict[str, Array]:
        records = fields(tracks=self.memory.tracks, last_ranges=self.memory.last_ranges)
        return super().state() | {"hypotheses": self.memory.tables, "banks": self.banks} | records


@kernel
def listen(
    memory: Memory, which: Array, pings: Array, listeners: Array, earshot: float, seconds: float
) -> None:
    for world in range(len(which)):
        for target in range(pings.shape[1] if which[world] else 0):
            quiet = memory.estimates[world, target].fixed
            for slot in range(pings.shape[2]):
                quiet &= math.isnan(pings[world, target, slot].slant)
            if quiet:
                table, track = memory.tables[world, target], memory.tracks[world, target]
                heed(table, track, listeners[world], earshot, seconds)


@shared
def update(world: int, memory: Memory, which: Array, pings: Array, seconds: float) -> None:
    memory = borrowed(memory)
    if not which[world]:
        return
    assumed, (worlds, targets, count) = memory.assumptions[0], pings.shape
    scratch, slots = workspace(memory.tables.shape[2])
    steps = math.ceil(min(seconds / LONGEST_STEP, MOST_STEPS))
    for target in range(targets):
        table, track = memory.tables[world, target], memory.tracks[world, target]
        estimate, after = memory.estimates[world, target], target + 1
        upcoming = memory.tables[min(world + after // targets, worlds - 1), after % targets]
        estimate.silence += seconds
        track.step = min(seconds or track.step or USUAL_STEP, LONGEST_STEP)
        for source in range(h.SOURCES):
            memory.last_ranges[world, target, source].age += seconds
        for _ in range(steps if estimate.ranges else 0):
            advance(table, upcoming, scratch, slots, track, assumed, seconds / steps)
        for slot in range(count):
            ping = pings[world, target, slot]
            last = memory.last_ranges[world, target, ping.source % h.SOURCES]
            if 0 < ping.slant < LONGEST_RANGE and ping.slant != last.slant:
                note(table, track, last, estimate, ping)
                take_in(table, scratch, slots, track, estimate, assumed, ping)
        if estimate.ranges:
            summarise(table, track, estimate)
            sample(table, track, memory.banks[world, target])


@kernel
def advance(
    table: Array,
    upcoming: Array,
    scratch: Array,
    slots: Array,
    track: Record,
    assumed: Record,
    seconds: float,
) -> None:
    frees = make_room(table, scratch, slots, track, int(FREE_SHARE * columns(table)))
    frees = refine(table, scratch, slots, frees, track)
    if frees:
        branch(table, scratch, slots, frees, track, assumed, seconds)
    predict(table, upcoming, track, assumed, seconds)
    normalise(table, h.WEIGHT)


@kernel
def note(table: Array, track: Record, last: Record, estimate: Record, ping: Record) -> None:
    """Bring what the hypotheses share up to date with a new range."""
    gap = last.age - ping.age
    rate = 1 / gap if gap > 0 and last.slant > 0 else 0.0
    track.sail_x, track.sail_y = rate * (ping.x - last.x), rate * (ping.y - last.y)
    last.x, last.y, last.slant, last.age = ping.x, ping.y, ping.slant, ping.age
    track.slant, track.from_x, track.from_y = ping.slant, ping.x, ping.y

    if not math.isnan(ping.depth):
        if track.given == 0:  # the first depth given: keep the one estimated so far
            shift(table, h.DEPTH, -(ping.depth**2))
        track.given = max(ping.depth, 1e-3)
    if not estimate.fixed:
        track.x, track.y = ping.x, ping.y
    elif max(abs(ping.x - track.x), abs(ping.y - track.y)) > FAR:
        shift(table, h.X, track.x - ping.x)
        shift(table, h.Y, track.y - ping.y)
        track.x, track.y = ping.x, ping.y


@kernel
def shift(table: Array, row: int, amount: float) -> None:
    for at in range(len(table)):
        pack(table, at)[row] += amount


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
    size = columns(table)
    likelihood, direct = weigh(table, scratch, track, ping) if estimate.fixed else (0.0, 0.0)
    if likelihood > 0:
        estimate.outlier = 1 - direct / likelihood
        estimate.evidence += math.log(likelihood)
        weight = min(WRONG_TRACK * suspicion(track, estimate), MOST_WRONG)
        extra = RIVAL_SHARE * (weight > RIVAL * likelihood)
        frees = select(table, scratch, slots, track, PATHS, size - int((FREE_SHARE + extra) * size))
        doubted = extra > 0 or direct < DOUBTED * likelihood
        new = min(max(int((NEW_SHARE + extra) * size), 4), frees) if doubted else 0
        grace = max(NEW_CLAIM * likelihood / size * new / weight, 1.0)
    else:  # there is no track yet
        new, weight, grace = size, 1.0, 1.0
        for index in range(size):
            slots[0, index] = index
    if new:
        spread_on_ring(table, scratch, slots[0, :new], track, ping, assumed, weight, grace)
    correct(table, scratch, track, ping, estimate.ranges)
    normalise(table, h.WEIGHT)
    estimate.silence = min(estimate.silence, ping.age) if estimate.fixed else ping.age
    estimate.fixed, track.missed = True, 0.0
    estimate.ranges += 1
