"""Rewards in units of their own returns, as in SimbaV2 (Lee et al., 2025)."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from marl.core.spaces import Array, any_of
from marl.replay.storage import writable

LARGEST_RETURN = 20  # in those units, which bounds a rare reward's value


class RewardScale(nn.Module):
    """It divides by the deviation of each agent's running discounted return, over the whole run.

    Replay keeps rewards as they came, so that old and new ones are always scaled alike.
    """

    def __init__(self, gamma: float, agents: int, worlds: int, device: torch.device) -> None:
        super().__init__()
        self.gamma = gamma
        self.factor = nn.Buffer(torch.ones((), device=device))
        # These stay on the CPU, where NumPy updates them.
        self.returns = nn.Buffer(torch.zeros(worlds, agents, dtype=torch.float64))
        # Of the returns: their count, sum and sum of squares, and the largest.
        self.moments = nn.Buffer(torch.zeros(4, dtype=torch.float64))

    def observe(self, rewards: Array, done: Array) -> None:
        """Take in a step's rewards, [world, agent]."""
        returns, moments, factor = self._arrays
        returns *= self.gamma
        returns += rewards
        count, total, squares, largest = moments.tolist()
        flat = returns.ravel()
        count, total = count + flat.size, total + float(np.add.reduce(flat))
        squares += (own := float(np.add.reduce(flat * flat)))
        if own > largest * largest:  # or else none of them can be the largest
            largest = max(largest, float(np.abs(flat).max()))
        moments[:] = count, total, squares, largest
        if any_of(done):
            returns[done] = 0
        deviation = math.sqrt(max(0, squares / count - (total / count) ** 2))
        factor[...] = 1 / (max(deviation, largest / LARGEST_RETURN) or 1)

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Any]:
        """Made late, as A3C first moves the tensors to shared memory."""
        return self.returns.numpy(), self.moments.numpy(), writable(self.factor)
