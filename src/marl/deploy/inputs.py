"""What a Pilot is given: checking it, and noticing the wrong units."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from marl.core.errors import UserError
from marl.core.spaces import Array
from marl.deploy.wake import LARGEST, Fix, Wake
from marl.onboard.fence import Fence
from marl.onboard.handling import Handling
from marl.onboard.mission import Mission

DEEPEST = 1e6
CLOCK_SLIP = 1.0  # seconds by which a modem's clock may run ahead
FEWEST_TURNS, MOST_TURNS = 8, 20  # the fixes over which headings are compared with the track


def read_fix(time: float, position: Any, heading: float) -> Fix:
    try:
        x, y = position
    except (TypeError, ValueError):
        raise UserError(f"position should be (x, y), not {position!r:.60}.") from None
    time, x, y, heading = map(finite, ("time", "x", "y", "heading"), (time, x, y, heading))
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


class UnitCheck:
    """Warns, once for each kind, of values that look like another unit. It refuses nothing."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._signs: Counter[str] = Counter()
        self._said: set[str] = set()
        self._ranged = self._moved = False

    def check(self, wake: Wake, pings: Array) -> None:
        fixes = wake.latest(MOST_TURNS)
        for _, _, depth, slant, _ in pings.tolist():
            if slant > 0:
                small, large = slant < 5, slant > 10 * self._mission.range_limit + np.fmax(depth, 0)
                self._ranged |= not small  # after that, a lone short one is a false detection
                needed = 1 if slant < depth / 3 and not self._ranged else 3
                self._note(small, needed, "The ranges look like km or seconds. Give metres.")
                self._note(large, 3, "The ranges are far beyond the range limit. Give metres.")
            self._note(depth > 11_000, 1, "The depth is more than any sea's. Give metres.")
        self._note(fixes[-1].time > 1e12, 1, "The time looks like milliseconds. Give seconds.")
        if len(fixes) > 1:
            self._check_step(fixes)

    def check_dropped(self, ranges: Array, pings: Array) -> None:
        if (given := (ranges >= 0) & (ranges < LARGEST)).any():
            advice = "Give range_time on the same clock as time."
            dropped = bool(np.isnan(pings[given, 3]).all())
            self._note(dropped, 3, f"The ranges are too old. {advice}")

    def check_fence(self, fence: Fence, place: complex, holds: bool, handling: Handling) -> None:
        mission, inside = self._mission, fence.contains(place)
        circle = 2 * mission.vehicle_speed * mission.step_seconds / mission.max_turn
        advice = f"Give metres, with room for circles {circle:.0f} m across."
        self._note(fence.extent < 2 * circle, 1, f"The fence is too small to keep to. {advice}")
        outside = "The vehicle is outside the fence, and is steered to its nearest point."
        self._note(not inside, 1, outside)
        speeds = f"The vehicle makes {abs(handling.way):.2f} m/s"
        speeds += f" in a current of {abs(handling.current):.2f} m/s."
        self._note(inside and not holds, 1, "The fence cannot be held if this goes on. ", speeds)

    def _check_step(self, fixes: list[Fix]) -> None:
        last, fix = fixes[-2:]
        usual, seconds = self._mission.step_seconds, fix.time - last.time
        regular = usual / 3 < seconds < 3 * usual
        self._note(not regular, 3, f"The policy was trained for a step every {usual:g} seconds.")
        pace = abs(fix.place - last.place) / (self._mission.vehicle_speed * min(seconds, usual))
        self._moved |= pace > 0.05  # after that, it is only stemming a current
        if not self._moved:
            degrees = 0 < pace < 2e-4 and max(abs(fix.place.real), abs(fix.place.imag)) <= 360
            self._note(degrees, 1, "The position looks like degrees. Give metres, on a flat grid.")
            self._note(2e-4 <= pace < 3e-3, 3, "The position hardly moves. Give metres, not km.")

        # A heading that was never wrapped is sound, so its size alone says nothing.
        turn = abs(math.remainder(fix.heading - last.heading, math.tau))
        leaps = abs(fix.heading) > math.tau and turn > 2 * self._mission.max_turn + 0.3
        odd = leaps or (len(fixes) >= FEWEST_TURNS and misread(fixes, self._mission.vehicle_speed))
        advice = "Give radians, counter-clockwise from +x, not degrees or a compass course."
        self._note(regular and odd, 3, f"The heading does not fit the vehicle's track. {advice}")

    def _note(self, seen: bool, needed: int, warning: str, detail: str = "") -> None:
        """Warn when a sign has been seen `needed` times more often than not."""
        self._signs[warning] = max(self._signs[warning] + (1 if seen else -1), 0)
        if self._signs[warning] >= needed and warning not in self._said:
            self._said.add(warning)
            warnings.warn(warning + detail, stacklevel=2)


def misread(fixes: list[Fix], speed: float) -> bool:
    """Whether the track turns as it would if the headings were in degrees, or by the compass.

    A current can set a vehicle any way at all, so only the changes of its velocity count.
    """
    times, places, headings = map(np.array, zip(*fixes, strict=True))
    changes = np.diff(places) / np.maximum(np.diff(times), 1e-3)
    changes -= changes.mean()
    if changes.std() < 0.25 * speed:
        return False
    degrees = np.radians(headings)
    bows = np.exp(1j * np.array([headings, degrees, np.pi / 2 - headings, np.pi / 2 - degrees]))
    bows = bows[:, 1:] - bows[:, 1:].mean(axis=1, keepdims=True)
    fits = (bows.conj() * changes).real.mean(axis=1) / (bows.std(axis=1) * changes.std() + 1e-9)
    return bool(fits[0] < 0.4 and fits.max() > 0.85)
