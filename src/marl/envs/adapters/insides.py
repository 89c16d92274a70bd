"""What an outside environment keeps in its attributes: generators, and running statistics."""

import random
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import Space

MOST_OBJECTS = 500  # that are looked at, nearest first
OPAQUE = (type, ModuleType, FunctionType, Space)


def seed_generators(env: Any, seed: int) -> None:
    """Much code draws from a generator that `reset(seed)` never reaches, so all copies agree."""
    kinds = np.random.Generator, np.random.RandomState, random.Random
    for index, held in enumerate(x for x in _held_by(env) if isinstance(x, kinds)):
        if isinstance(held, np.random.Generator):
            held.bit_generator.state = type(held.bit_generator)([seed, index]).state
        else:
            held.seed((seed + 7919 * (index + 1)) % 2**32)


def running_statistics(env: Any) -> dict[str, float]:
    """By the class of the layer that holds it, how many values a running mean has taken in."""
    counts, seen = {}, set()
    for layer in reversed(layers(env)):
        for held in _held_by(layer):
            if {"mean", "var", "count"} <= _attributes(held).keys() and id(held) not in seen:
                seen.add(id(held))
                counts[type(layer).__name__] = float(np.sum(held.count))
    return counts


def layers(env: Any) -> list[Any]:
    """Its wrappers from the outermost, and last the environment that they wrap."""
    inner = vars(env).get("env", vars(env).get("aec_env")) if hasattr(env, "__dict__") else None
    return [env, *layers(inner)] if hasattr(inner, "step") and inner is not env else [env]


def _held_by(env: Any) -> Iterator[Any]:
    found = layers(env)
    seen = set(map(id, found))
    for held in found:  # it grows as it is read
        yield held
        if isinstance(held, Space):
            parts = [vars(held).get("_np_random")]
        elif isinstance(held, list | tuple):
            parts = list(held[:MOST_OBJECTS])
        else:
            parts = list((held if isinstance(held, dict) else _attributes(held)).values())
        for part in parts[:MOST_OBJECTS]:
            is_plain = part is None or isinstance(part, str | int | float | np.ndarray | np.generic)
            if not is_plain and id(part) not in seen and len(found) < MOST_OBJECTS:
                seen.add(id(part))
                found.append(part)


def _attributes(held: Any) -> dict[str, Any]:
    return {} if isinstance(held, OPAQUE) else getattr(held, "__dict__", {})
