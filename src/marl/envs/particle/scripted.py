"""Scripted policies, after Roy et al. (2020). Each gives a push, [world, agent, 2]."""

from functools import cache

import numpy as np

from marl.core.spaces import Array

EPSILON = 1e-5
PENDULUM_SAMPLES = 2000


def rusher(predators: Array, prey: Array) -> Array:
    """Each prey pulls by the inverse square of its distance. Positions are [world, agent, 2]."""
    return _capped(_pull(predators, prey))


def runner(prey: Array, predators: Array) -> Array:
    """Each predator, and each edge of the arena, pushes by the inverse square of its distance."""
    # An edge is no wall here, so one that has been crossed goes on pushing inwards at its hardest.
    to_low, to_high = (np.maximum(1 + sign * prey, 0) + 2 * EPSILON for sign in (1, -1))
    return _capped(to_low**-2 - to_high**-2 - _pull(prey, predators))


def pendulum(playback: Array, agents: int) -> Array:
    """The swing at each world's place in a looped recording, with agents spread evenly along it."""
    swing = _swing()
    return swing[(playback[:, None] + np.arange(agents) * len(swing) // agents) % len(swing)]


def _pull(own: Array, others: Array) -> Array:
    offsets = others[:, None] - own[:, :, None]
    distances = np.linalg.norm(offsets, axis=-1, keepdims=True)
    return np.asarray(((1 + EPSILON) * offsets / (distances + EPSILON) ** 3).sum(axis=2))


def _capped(push: Array) -> Array:
    return np.asarray(push / np.maximum(np.linalg.norm(push, axis=-1, keepdims=True), 1))


@cache
def _swing() -> Array:
    """Pushes [time, 2] from a frictionless double pendulum with unit masses and lengths."""
    from scipy.integrate import odeint

    def slope(state: Array, _time: float) -> list[float]:
        upper, upper_rate, lower, lower_rate = state
        gravity, cos, sin = 3.0, np.cos(upper - lower), np.sin(upper - lower)
        upper_torque = -(lower_rate**2) * sin - 2 * gravity * np.sin(upper)
        lower_torque = upper_rate**2 * sin - gravity * np.sin(lower)
        determinant = 2 - cos**2  # of the mass matrix, [[2, cos], [cos, 1]]
        return [
            upper_rate,
            (upper_torque - cos * lower_torque) / determinant,
            lower_rate,
            (2 * lower_torque - cos * upper_torque) / determinant,
        ]

    states = odeint(slope, np.radians([120, 120, 100, -50]), 0.05 * np.arange(PENDULUM_SAMPLES))
    rates = states[:, [1, 3]]  # the published policy takes these where angles would be expected
    tip = np.stack([np.sin(rates).sum(axis=1), -np.cos(rates).sum(axis=1)], axis=1)
    return 100 * np.diff(tip, axis=0)
