"""What a Pilot is given: checking it, placing late ranges, and noticing the wrong units."""

import cmath
import math
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from marl.core.errors import UserError
from marl.core.spaces import Array
from marl.navigation.fence import Fence
from marl.navigation.mission import Mission

LARGEST = 1e15  # beyond any clock or map, and safe to square
DEEPEST = 1e6
REMEMBERED_STEPS = 256
CLOCK_SLIP = 1.0  # seconds by which a modem's clock may run ahead


class Fix(NamedTuple):
    time: float
    place: complex
    heading: float


def read_fix(time: float, position: Any, heading: float, last: Fix | None) -> Fix:
    try:
        x, y = position
    except (TypeError, ValueError):
        raise UserError(f"position should be (x, y), not {position!r:.60}.") from None
    time, x, y, heading = map(finite, ("time", "x", "y", "heading"), (time, x, y, heading))
    if last and time <= last.time:
        raise UserError(f"time should rise, but {time} follows {last.time}.")
    return Fix(time, complex(x, y), heading)


def finite(name: str, value: Any) -> float:
    try:
        if abs(value) < LARGEST:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise UserError(f"{name} should be a finite number, not {value!r:.60}.")


def per_target(name: str, value: Any, targets: int, shared: bool) -> Array:
    """A number for each target, NaN for None. One number serves for all, if it can be `shared`."""
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError, OverflowError):
        raise UserError(f"{name} should be numbers or None, not {value!r:.60}.") from None
    if numbers.ndim == 0 and (shared or targets == 1 or np.isnan(numbers)):
        return np.full(targets, numbers)
    if numbers.shape != (targets,):
        raise UserError(f"{name} should have one entry for each of {targets} target(s).")
    return numbers


def read_drops(start: Any, targets: int) -> Array:
    """A complex place for each target, from one (x, y) for all or from one each. NaN for None."""
    try:
        several = any(place is None or np.ndim(place) for place in start)
        places = [None if x is None else complex(*x) for x in start] if several else None
        drops = np.array(places or [complex(*start)] * targets, complex)
        pairs = all(x is None or len(x) == 2 for x in (start if several else [start]))
    except (TypeError, ValueError):
        pairs = False
    if not pairs or len(drops) != targets or (abs(drops) > LARGEST).any():
        raise UserError(f"start should be (x, y), or one for each target, not {start!r:.60}.")
    return drops


def read_messages(messages: Iterable[bytes] | None) -> list[bytes]:
    try:
        return [bytes(memoryview(message)) for message in messages or ()]
    except TypeError:
        raise UserError(f"messages should be a list of bytes, not {messages!r:.60}.") from None


class Wake:
    """The vehicle's latest fixes, oldest first."""

    def __init__(self) -> None:
        self.fixes = np.full((REMEMBERED_STEPS, 4), np.nan)  # time, x, y, heading

    @property
    def last(self) -> Fix | None:
        time, x, y, heading = self.fixes[-1].tolist()
        return None if math.isnan(time) else Fix(time, complex(x, y), heading)

    def add(self, fix: Fix) -> None:
        self.fixes[:-1] = self.fixes[1:]
        self.fixes[-1] = fix.time, fix.place.real, fix.place.imag, fix.heading

    def pings(self, depths: Array, ranges: Array, taken: Array) -> Array:
        """(x, y, depth, slant, age) for each target. A range from before the wake is dropped."""
        times, xs, ys, _ = self.fixes[~np.isnan(self.fixes[:, 0])].T
        arrived = (ranges >= 0) & (ranges < LARGEST) & ~(taken < times[0])
        taken = np.where(arrived, np.fmin(taken, times[-1]), times[-1])
        x, y = np.interp(taken, times, xs), np.interp(taken, times, ys)
        return np.stack([x, y, depths, np.where(arrived, ranges, np.nan), times[-1] - taken], 1)


class UnitCheck:
    """Warns, once for each kind, of values that look like another unit. It refuses nothing."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._signs: Counter[str] = Counter()
        self._said: set[str] = set()
        self._ranged = False

    def check(self, fix: Fix, last: Fix | None, pings: Array) -> None:
        for _, _, depth, slant, _ in pings.tolist():
            if slant > 0:
                small, large = slant < 5, slant > 10 * self._mission.range_limit + np.fmax(depth, 0)
                self._ranged |= not small  # after that, a lone short one is a false detection
                needed = 1 if slant < depth / 3 and not self._ranged else 3
                self._note(small, needed, "The ranges look like km or seconds. Give metres.")
                self._note(large, 3, "The ranges are far beyond the range limit. Give metres.")
            self._note(depth > 11_000, 1, "The depth is more than any sea's. Give metres.")
        self._note(fix.time > 1e12, 1, "The time looks like milliseconds. Give seconds.")
        if last:
            self._check_step(fix, last)

    def check_fence(self, fence: Fence | None, place: complex) -> None:
        if fence:
            mission = self._mission
            circle = 2 * mission.vehicle_speed * mission.step_seconds / mission.max_turn
            advice = f"Give metres, with room for circles {circle:.0f} m across."
            self._note(fence.extent < 2 * circle, 1, f"The fence is too small to keep to. {advice}")
            outside = "The vehicle is outside the fence, and is steered to its nearest point."
            self._note(not fence.contains(place), 1, outside)

    def _check_step(self, fix: Fix, last: Fix) -> None:
        usual, seconds = self._mission.step_seconds, fix.time - last.time
        regular = usual / 3 < seconds < 3 * usual
        self._note(not regular, 3, f"The policy was trained for a step every {usual:g} seconds.")
        moved = fix.place - last.place
        pace = abs(moved) / (self._mission.vehicle_speed * min(seconds, usual))
        degrees = 0 < pace < 2e-4 and max(abs(fix.place.real), abs(fix.place.imag)) <= 360
        self._note(degrees, 1, "The position looks like degrees. Give metres, on a flat grid.")
        self._note(2e-4 <= pace < 3e-3, 3, "The position hardly moves. Give metres, not km.")

        # A heading that was never wrapped is sound, so its size alone says nothing.
        heading, track = fix.heading, cmath.phase(moved)
        leap = gap(heading, last.heading) > 2 * self._mission.max_turn + 0.3
        odd = abs(heading) > math.tau and leap
        if pace > 0.5:
            as_degrees = min(gap(math.radians(x), track) for x in (heading, 90 - heading))
            odd |= gap(heading, track) > (0.7 if abs(heading) > 7 and as_degrees < 0.1 else 1.2)
        advice = "Give radians, counter-clockwise from +x, not degrees or a compass course."
        self._note(regular and odd, 3, f"The heading does not fit the vehicle's track. {advice}")

    def _note(self, seen: bool, needed: int, warning: str) -> None:
        """Warn when a sign has been seen `needed` times more often than not."""
        self._signs[warning] = max(self._signs[warning] + (1 if seen else -1), 0)
        if self._signs[warning] >= needed and warning not in self._said:
            self._said.add(warning)
            warnings.warn(warning, stacklevel=2)


def gap(angle: float, other: float) -> float:
    return abs(math.remainder(angle - other, math.tau))
