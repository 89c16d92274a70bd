"""The numbers that each world's episode runs by. A setting that is an interval is drawn afresh."""

import numpy as np

from marl.core.kernel import kernel
from marl.core.random import uniform
from marl.core.records import as_record
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.navigation.intervals import is_interval


class Conditions:
    def __init__(self, settings: TrackingSettings, worlds: int, **constants: float) -> None:
        self.intervals = {name: value for name, value in settings if is_interval(value)}
        lows = {name: low for name, (low, _) in self.intervals.items()}
        self.rules = as_record(settings, **lows, **constants).repeat(worlds)

    def draw(self, which: Array, random: Array) -> None:
        """Uniformly, in the worlds of a mask. A count may take either end of its interval."""
        if not self.intervals:
            return
        worlds = np.flatnonzero(which)
        draws = uniforms(worlds, random, len(self.intervals))
        for (name, (low, high)), draw in zip(self.intervals.items(), draws, strict=True):
            choices = high - low + isinstance(low, int)
            self.rules[name][worlds] = low + choices * draw  # a count is rounded down

    def state(self) -> dict[str, Array]:
        return {f"conditions.{name}": self.rules[name] for name in self.intervals}


@kernel
def uniforms(worlds: Array, random: Array, count: int) -> Array:
    draws = np.empty((count, len(worlds)))
    for column, world in enumerate(worlds):
        for row in range(count):
            draws[row, column] = uniform(random, world, 0.0, 1.0)
    return draws
