"""What the built-in scripts are made of. Positions and pushes are [world, agent, 2].

The rusher, the runner and the pendulum follow Roy et al. (2020).
"""

from functools import cache

import numpy as np

from marl.core.spaces import Array
from marl.envs.particle.controls import Intent

EPSILON = 1e-5
PENDULUM_SAMPLES = 2000
# Tuned for continuous actions, on other episodes than those of `marl eval`.
GAIN, DAMPING, BLIND_GAIN = 12.0, 2.5, 1.2


def say(message: Array) -> Intent:
    return Intent(np.zeros((*message.shape[:-1], 2)), message)


def pairs(seen: Array) -> Array:
    """Part of an observation as vectors, [world, agent, vector, 2]."""
    return seen.reshape(*seen.shape[:2], -1, 2)


def steer(offset: Array, velocity: Array | None = None) -> Array:
    """A proportional-derivative rule. An agent that cannot sense its velocity goes more gently."""
    push = BLIND_GAIN * offset if velocity is None else GAIN * offset - DAMPING * velocity
    return push.clip(-1, 1)


def follow(offsets: Array, heard: Array, velocity: Array) -> Array:
    """Go to the landmark that was named or, until one is, to their middle."""
    weights = heard + 1e-6
    return steer((offsets * weights[..., None]).sum(2) / weights.sum(2, keepdims=True), velocity)


def assigned(landmarks: Array) -> Array:
    """The offset of the landmark that each agent takes, for the least sum of squared distances."""
    from scipy.optimize import linear_sum_assignment

    costs = np.square(landmarks).sum(-1)
    return _pick(landmarks, np.array([linear_sum_assignment(x)[1] for x in costs]))


def most_wanted(landmarks: Array, rivals: Array) -> Array:
    """The offset of the landmark that a rival is nearest to."""
    gaps = np.square(landmarks[:, :, :, None] - rivals[:, :, None]).sum(-1)
    return _pick(landmarks, gaps.min(-1).argmin(-1))


def rusher(predators: Array, prey: Array) -> Array:
    """Each prey pulls by the inverse square of its distance."""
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


def _pick(offsets: Array, which: Array) -> Array:
    """One of each agent's vectors, by an index [world, agent]."""
    return np.take_along_axis(offsets, which[..., None, None], 2)[:, :, 0]


def _pull(own: Array, others: Array) -> Array:
    offsets = others[:, None] - own[:, :, None]
    return np.asarray(((1 + EPSILON) * offsets / (_lengths(offsets) + EPSILON) ** 3).sum(axis=2))


def _capped(push: Array) -> Array:
    return np.asarray(push / np.maximum(_lengths(push), 1))


def _lengths(vectors: Array) -> Array:
    """[..., 1]. NumPy's `norm` is slow along so short an axis."""
    return np.asarray(np.sqrt(vectors[..., :1] ** 2 + vectors[..., 1:] ** 2))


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
