"""A simple script for each coordination task, to set beside the learners.

Each uses only what an agent observes. Positions, velocities and pushes are [world, body, 2].
"""

import numpy as np

from marl.core.spaces import Array
from marl.envs.particle import heuristic

# The gains and weights were tuned on other episodes than those of `marl eval`.
GAIN, DAMPING = 100.0, 20.0
BOUNCE_HEIGHT, BOUNCE_REACH = 0.0, 0.2
# Of the agent's velocity and position, the offsets of its teammate and the prey, and the prey's
# velocity.
TRAP_WEIGHTS = np.array([-16.7, -0.3, -2.3, 25.8, 15.9])


def assign(agents: Array, velocities: Array, landmarks: Array) -> Array:
    """Spread: each agent takes the landmark that makes the team's squared distances least."""
    own = heuristic.assign(agents[:, :, None] - landmarks[:, None])
    goals = np.take_along_axis(landmarks, own[..., None], 1)
    return _steer(goals - agents, velocities)


def nearer(agents: Array, velocities: Array, landmarks: Array) -> Array:
    """Compromise: both push the way of the agent that is nearer to its own landmark."""
    offsets = landmarks - agents
    leader = np.linalg.norm(offsets, axis=-1).argmin(1)
    offset = np.take_along_axis(offsets, leader[:, None, None], 1)
    return _steer(offset, velocities)


def mirror(agents: Array, velocities: Array, ball: Array, target: Array) -> Array:
    """Bounce: hold the spring under the ball, tilted to reflect it at the target."""
    centre = np.stack([ball[:, 0], np.full(len(ball), BOUNCE_HEIGHT)], -1)
    x, y = (target - centre).T
    tilt = -np.arctan2(x, y) / 2  # the normal lies half-way between straight up and the target
    along = np.stack([np.cos(tilt), np.sin(tilt)], -1)
    sides = np.where(agents[:, :1, 0] < agents[:, 1:, 0], [-1, 1], [1, -1])
    to_wall = (1 - sides * centre[:, :1]) / along[:, :1]
    reach = sides * np.minimum(BOUNCE_REACH, to_wall)
    goals = centre[:, None] + reach[..., None] * along[:, None]
    return _steer(goals - agents, velocities)


def trap(agents: Array, velocities: Array, prey: Array, prey_velocity: Array) -> Array:
    """Chase: a weighted sum of the five vectors that a predator observes."""
    seen = (velocities, agents, agents[:, ::-1] - agents, prey - agents, prey_velocity)
    return np.asarray(sum(weight * x for weight, x in zip(TRAP_WEIGHTS, seen, strict=True)))


def _steer(offsets: Array, velocities: Array) -> Array:
    """A proportional-derivative rule. The push keeps its direction as it is cut to the square."""
    push = GAIN * offsets - DAMPING * velocities
    return np.asarray(push / np.maximum(np.abs(push).max(-1, keepdims=True), 1))
