"""Between a group's actions and what they mean."""

from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from marl.core.spaces import Array
from marl.envs.particle.bodies import Agents
from marl.envs.particle.sized import kernel

# Idle, left, right, down, up.
MOVES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]], np.float32)


class Intent(NamedTuple):
    push: Array  # [..., 2]
    message: Array | None = None  # [..., symbols]. Without one it is silent, or says the first


class Controls:
    """A continuous action weighs each move, then each symbol. A discrete one picks one of each."""

    def __init__(self, kind: Agents, moves: Array, continuous: bool) -> None:
        self.moves = moves if kind.moves else moves[:0]
        self.symbols = kind.symbols
        self.continuous = continuous
        self.low, self.high = kind.action_range
        self.full = self.high - self.low  # the strongest push along an axis
        # The vector that each discrete action stands for: move + symbol × the number of moves.
        move, symbol = (np.eye(max(count, 1), count) for count in (len(self.moves), self.symbols))
        self.vectors = np.array([[*m, *s] for s in symbol for m in move], np.float32)
        choices, size = self.vectors.shape
        self.space = Box(self.low, self.high, (size,)) if continuous else Discrete(choices)
        self.limits = np.array(kind.action_range if continuous else (0, 1), np.float32)
        # Which moves go right, up, left and down. If there are none, the weights cancel.
        self.axes = np.array([*moves.argmax(0), *moves.argmin(0)], np.uint8) * kind.moves

    def drive(self, actions: Array, agents: Array, accel: float) -> Array:
        """Give the group's bodies the force of their pushes, and return their messages."""
        vectors = actions if self.continuous else self.vectors[actions]
        _drive(agents, vectors, self.axes, self.limits, accel)
        message = vectors[..., len(self.moves) :]
        return message.clip(*self.limits) if self.symbols else message

    def write(self, intent: Intent) -> Array:
        """The nearest action. A push that is too strong is cut short on each axis."""
        along, message = intent.push @ self.moves.T, intent.message
        message = np.zeros((*along.shape[:-1], self.symbols)) if message is None else message
        if not self.continuous:
            move, symbol = (x.argmax(-1) if x.size else 0 for x in (along, message))
            return np.asarray(move + max(len(self.moves), 1) * symbol)
        # Two opposite weights lie as far apart as the push is strong, and as near to 0 as they can.
        action = np.minimum(np.maximum(along / 2, self.low + along), self.high + along)
        if self.symbols:
            action = np.concatenate([action, message], -1)
        return np.asarray(action, np.float32).clip(self.low, self.high)


def shortened(push: Array, full: float = 1.0) -> Array:
    """A push that keeps its direction as it is cut to at most `full` on each axis."""
    return np.asarray(push * full / np.maximum(np.abs(push).max(-1, keepdims=True), full))


@kernel
def _drive(agents: Array, weights: Array, axes: Array, limits: Array, accel: float) -> None:
    (right, up, left, down), (low, high) = axes, limits
    for world in range(len(agents)):
        for number in range(agents.shape[1]):
            me, own = agents[world, number], weights[world, number]
            me.fx = accel * (_clip(own[right], low, high) - _clip(own[left], low, high))
            me.fy = accel * (_clip(own[up], low, high) - _clip(own[down], low, high))


@kernel
def _clip(weight: float, low: float, high: float) -> float:
    weight = low if weight < low else weight  # unlike `min` and `max`, each is one instruction
    return high if weight > high else weight
