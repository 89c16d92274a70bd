"""Between a group's actions and what they mean: a push [..., 2] and a message [..., symbols]."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.envs.particle.bodies import Agents

# Idle, left, right, down, up.
MOVES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]], np.float32)


class Controls:
    """A continuous action weighs each move, then each symbol. A discrete one picks one of each."""

    def __init__(self, kind: Agents, moves: Array, continuous: bool) -> None:
        self.moves = moves if kind.moves else moves[:0]
        self.symbols = kind.symbols
        self.continuous = continuous
        self.low, self.high = kind.action_range
        # The vector that each discrete action stands for: move + symbol × the number of moves.
        move, symbol = (np.eye(max(count, 1), count) for count in (len(self.moves), self.symbols))
        self.vectors = np.array([[*m, *s] for s in symbol for m in move], np.float32)
        choices, size = self.vectors.shape
        self.space = Box(self.low, self.high, (size,)) if continuous else Discrete(choices)

    def read(self, actions: Array) -> tuple[Array, Array]:
        """The push and the message."""
        vectors = actions if self.continuous else self.vectors[actions]
        low, high = map(np.float32, (self.low, self.high) if self.continuous else (0, 1))
        push = np.empty((*vectors.shape[:-1], 2), np.result_type(vectors, self.moves))
        _weigh(vectors.reshape(-1, vectors.shape[-1]), self.moves, low, high, push.reshape(-1, 2))
        message = vectors[..., len(self.moves) :]
        return push, message.clip(low, high) if self.symbols else message

    def write(self, push: Array) -> Array:
        """The action nearest to a push. It says nothing, or the first symbol if it must speak."""
        along = push @ self.moves.T
        if not self.continuous:
            return np.asarray(along.argmax(-1))
        if self.low < 0:
            along = along / 2  # two opposite moves each give half
        silence = np.zeros((*push.shape[:-1], self.symbols))
        return np.concatenate([along.clip(self.low, self.high), silence], -1, dtype=np.float32)


@kernel
def _weigh(weights: Array, moves: Array, low: np.float32, high: np.float32, push: Array) -> None:
    """Sum the moves by their clipped weights. NumPy is slow on rows as short as these."""
    for row in range(len(weights)):
        x = y = np.float32(0)
        for move in range(len(moves)):
            weight = min(max(weights[row, move], low), high)
            x += weight * moves[move, 0]
            y += weight * moves[move, 1]
        push[row, 0], push[row, 1] = x, y
