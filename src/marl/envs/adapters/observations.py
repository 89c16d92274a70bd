"""From an outside observation to a flat row, in the order of `gymnasium.spaces.flatten`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from marl.core.errors import UserError
from marl.core.spaces import Array

LARGEST_OBSERVATION = 10_000


def observation_size(agent: str, space: Space[Any]) -> int:
    try:
        # Text would flatten, but to character codes that mean nothing.
        size = 0 if isinstance(space, spaces.Text) else spaces.flatdim(space)
    except (ValueError, NotImplementedError):
        size = 0
    if not 0 < size <= LARGEST_OBSERVATION:
        raise UserError(
            f"The observation space of '{agent}' is {space}. It must be a Gymnasium space that"
            f" flattens to a fixed count of numbers, from 1 to {LARGEST_OBSERVATION:,}:"
            " there are no networks for images."
        )
    return size


def flatten(space: Space[Any], value: Any, beyond: Callable[[], None] | None = None) -> Array:
    """Gymnasium's own would let a wrong size or a negative index pass, and cut off fractions.

    With `beyond`, an index of up to twice its space's size is kept, and that is called.
    PettingZoo's own tutorial gives such indices.
    """
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return _numbers(space, value)
    if isinstance(space, spaces.Dict):
        if not (isinstance(value, Mapping) and value.keys() >= space.keys()):
            raise ValueError(f"it should be a dictionary of {', '.join(map(repr, space.keys()))}")
        return np.concatenate([flatten(part, value[key], beyond) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        if len(value) != len(space):
            raise ValueError(f"it should have {len(space)} parts")
        return np.concatenate([flatten(*pair, beyond) for pair in zip(space, value, strict=True)])
    if isinstance(space, spaces.Discrete):
        return _one_hot(np.asarray(value).item(), int(space.n), int(space.start), beyond)
    if isinstance(space, spaces.MultiDiscrete):
        parts = _numbers(space, value).tolist(), space.nvec.flat, space.start.flat
        return np.concatenate([_one_hot(*part, beyond) for part in zip(*parts, strict=True)])
    return np.asarray(spaces.flatten(space, value))


def _numbers(space: Space[Any], value: Any) -> Array:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        numbers = np.array([float(number) for number in numbers.flat]).reshape(numbers.shape)
    if numbers.shape != space.shape and numbers.size != np.prod(space.shape or ()):
        raise ValueError(f"it has the shape {numbers.shape}, and its space {space.shape}")
    return numbers.ravel()


def _one_hot(value: float, count: int, start: int, beyond: Callable[[], None] | None) -> Array:
    last = start + count - 1
    if not (start <= value <= (last + count * bool(beyond)) and value == int(value)):
        raise ValueError(f"{value} is not a whole number from {start} to {last}")
    if beyond and value > last:
        beyond()
    row = np.zeros(count, np.float32)
    row[int(min(value, last)) - start] = 1 + max(0, value - last)
    return row
