"""A vehicle's latest fixes. They place a late range, and show whether the clock can be believed."""

import math
from typing import NamedTuple

import numpy as np

from marl.core.errors import UserError
from marl.core.spaces import Array

LARGEST = 1e15  # beyond any clock or map, and safe to square
REMEMBERED_STEPS = 256
LONGEST_STEP = 4.0  # a gap of more steps than this is a pause, or a jump of the clock
LONGEST_PAUSE = 3600.0  # seconds, over which an estimate is still worth carrying


class Fix(NamedTuple):
    time: float
    place: complex
    heading: float


class Wake:
    def __init__(self, step_seconds: float) -> None:
        self.fixes = np.full((REMEMBERED_STEPS, 4), np.nan)  # time, x, y, heading; oldest first
        self._step, self._longest_step = step_seconds, LONGEST_STEP * step_seconds

    @property
    def last(self) -> Fix | None:
        return next(iter(self.latest(1)), None)

    def latest(self, count: int = REMEMBERED_STEPS) -> list[Fix]:
        rows = self.fixes[-count:].tolist()
        return [Fix(time, complex(x, y), way) for time, x, y, way in rows if not math.isnan(time)]

    def add(self, fix: Fix) -> None:
        self.fixes[:-1] = self.fixes[1:]
        self.fixes[-1] = fix.time, fix.place.real, fix.place.imag, fix.heading

    def clear(self) -> None:
        self.fixes[:] = np.nan

    def refuse_stale(self, fix: Fix) -> None:
        """A fix that is repeated or late lies back along the wake. One on a new clock does not."""
        if (last := self.last) and 0 <= last.time - fix.time <= self._longest_step:
            then = complex(*self._place_at(fix.time))
            if abs(fix.place - then) <= abs(fix.place - last.place):
                raise UserError(f"time should rise, but {fix.time} follows {last.time}.")

    def is_broken_by(self, fix: Fix) -> bool:
        """Whether the time since the last fix is unknown, or too long to predict across."""
        if not (fixes := self.latest(2)):
            return False
        before, last = fixes[0], fixes[-1]
        gap = fix.time - last.time
        if not 0 < gap <= max(LONGEST_PAUSE, self._longest_step):
            return True
        # In a pause, a vehicle goes on or stops. Across a jump, it has moved as in any step.
        steps = gap / max(last.time - before.time, self._step)
        moved, usual = abs(fix.place - last.place), abs(last.place - before.place)
        return steps > 2.5 and usual / 3 < moved < min(steps / 2, 2.5) * usual

    def pings(self, depths: Array, ranges: Array, taken: Array) -> Array:
        """(x, y, depth, slant, age) for each target. A range from before the wake is dropped."""
        first, now = np.nanmin(self.fixes[:, 0]), self.fixes[-1, 0]
        arrived = (ranges >= 0) & (ranges < LARGEST) & ~(taken < first)
        taken = np.where(arrived, np.fmin(taken, now), now)
        slants = np.where(arrived, ranges, np.nan)
        return np.stack([*self._place_at(taken), depths, slants, now - taken], 1)

    def _place_at(self, time: float | Array) -> tuple[Array, Array]:
        times, xs, ys, _ = self.fixes[~np.isnan(self.fixes[:, 0])].T
        return np.interp(time, times, xs), np.interp(time, times, ys)
