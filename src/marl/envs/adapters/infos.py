"""The numbers in an episode's last infos, as metrics."""

import sys
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from marl.envs.adapters.games import MASK
from marl.envs.contract import Environment
from marl.envs.failures import Tell

# The names of marl's own metrics and columns, and the two that `numpy.savez` takes for itself.
RESERVED = {"return", "team_return", "agent_return", "learner_return", "length", "episode"}
RESERVED |= {"file", "allow_pickle"}
MOST_METRICS = 200


def record(env: Environment, world: int, figures: Mapping[str, float], tell: Tell) -> None:
    """Write the metrics of an episode that has just ended. Any that it lacks are NaN."""
    for name in figures:
        if name not in env.metrics and len(env.metrics) < MOST_METRICS:
            env.metrics[name] = np.full(env.worlds, np.nan)
        elif name not in env.metrics:
            tell(f"Only the first {MOST_METRICS} numbers in the infos become metrics.")
    for name, values in env.metrics.items():
        values[world] = figures.get(name, np.nan)


def info_metrics(by_group: Mapping[str, Sequence[Any]]) -> dict[str, float]:
    """Each number's mean over the agents that have it. Of several groups, each has its own too."""
    values: dict[str, list[float]] = {}
    for group, infos in by_group.items():
        for info in infos:
            for name, number in numbers_in(info).items():
                values.setdefault(name, []).append(number)
                if len(by_group) > 1:
                    values.setdefault(f"{name}/{group}", []).append(number)
    return {name: fmean(numbers) for name, numbers in values.items()}


def numbers_in(info: Any) -> dict[str, float]:
    numbers = {}
    for key, value in info.items() if isinstance(info, Mapping) else ():
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        is_number = isinstance(value, int | float) and abs(value) <= sys.float_info.max
        if is_number and isinstance(key, str) and key not in ("", MASK):
            numbers[f"info/{key}" if key.partition("/")[0] in RESERVED else key] = float(value)
    return numbers
