"""The numbers that each world's episode runs by. A setting that is an interval is drawn afresh."""

import math
from typing import get_args

import numpy as np

from marl.core.kernel import kernel
from marl.core.random import uniform
from marl.core.records import as_record, record_type
from marl.core.spaces import Array
from marl.envs.tracking.settings import Layout, TrackingSettings
from marl.onboard.intervals import is_interval

# `word` is the setting's place in a record of rules, whose numbers each take 8 bytes.
INTERVAL = record_type("low width", word=int, whole=bool)


class Conditions:
    def __init__(self, settings: TrackingSettings, worlds: int) -> None:
        self.intervals = {name: value for name, value in settings if is_interval(value)}
        layout = get_args(Layout).index(settings.layout)
        sigma = mantegna_sigma(settings.levy_exponent)
        self.rules = as_record(at_lowest(settings), layout=layout, levy_sigma=sigma).repeat(worlds)
        self.table = np.zeros(len(self.intervals), INTERVAL)
        for row, (name, (low, high)) in enumerate(self.intervals.items()):
            word = (self.rules[name].ctypes.data - self.rules.ctypes.data) // 8
            self.table[row] = low, high - low + isinstance(low, int), word, isinstance(low, int)
        self.words = [self.rules.view(kind).reshape(worlds, -1) for kind in (float, int)]

    def draw(self, which: Array, random: Array) -> None:
        """Uniformly, in the worlds of a mask. A count may take either end of its interval."""
        draw(which, random, self.table, *self.words)

    def state(self) -> dict[str, Array]:
        return {f"conditions.{name}": self.rules[name] for name in self.intervals}


def at_lowest(settings: TrackingSettings) -> TrackingSettings:
    """With a number for each interval. Every config's record then suits the same kernels."""
    return settings.model_copy(update={name: x[0] for name, x in settings if is_interval(x)})


def mantegna_sigma(beta: float) -> float:
    """The scale that makes Mantegna's ratio of two normals follow a Lévy-stable law."""
    above = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    below = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    return math.pow(above / below, 1 / beta)


@kernel
def draw(which: Array, random: Array, intervals: Array, numbers: Array, counts: Array) -> None:
    for world in range(len(which)):
        for interval in intervals[: len(intervals) if which[world] else 0]:
            value = interval.low + interval.width * uniform(random, world, 0.0, 1.0)
            if interval.whole:
                counts[world, interval.word] = int(value)
            else:
                numbers[world, interval.word] = value
