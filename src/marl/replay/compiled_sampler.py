"""Prioritized replay on a CPU, where torch's many small calls would cost as much as an update."""

import math

import numpy as np
import torch
from torch import Tensor

from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.replay.samplers import FAN_OUT, LARGEST_ERROR, PrioritizedSampler
from marl.replay.settings import ReplaySettings


class CompiledPrioritizedSampler(PrioritizedSampler):
    """The same state and the same draws."""

    def __init__(self, size: int, device: torch.device, settings: ReplaySettings) -> None:
        super().__init__(size, device, settings)
        firsts = np.cumsum([0, *map(len, self.tree.levels)])[:-1]  # each level's first node
        self.arrays = self.tree.nodes.numpy(), firsts

    def draw(self, count: int, step: int) -> tuple[Tensor, Tensor]:
        fractions = torch.rand(len(self.tree.levels), count, dtype=torch.float64).numpy()
        items, weights = _draw(*self.arrays, fractions, self.beta(step), self.live.start, self.size)
        return torch.from_numpy(items), torch.from_numpy(weights)

    def report(self, items: Tensor, errors: Tensor) -> None:
        slots, settings = items.numpy() % self.size, self.settings
        top = _report(*self.arrays, slots, errors.numpy(), settings.epsilon, settings.alpha)
        if top > self.largest.item():
            self.largest.fill_(top)

    def fill_slots(self, start: int, stop: int, value: Tensor | float) -> None:
        _fill(*self.arrays, start, stop, float(value))


@kernel
def _total(nodes: Array, node: int) -> float:
    """In four runs, which the processor adds side by side."""
    a = b = c = d = 0.0
    for child in range(0, FAN_OUT, 4):
        a, b = a + nodes[node, child], b + nodes[node, child + 1]
        c, d = c + nodes[node, child + 2], d + nodes[node, child + 3]
    return a + b + c + d


@kernel
def _refresh(nodes: Array, firsts: Array, level: int, node: int) -> None:
    """Give a node's total to its parent."""
    total = _total(nodes, firsts[level] + node)
    nodes[firsts[level + 1] + node // FAN_OUT, node % FAN_OUT] = total


@kernel
def _fill(nodes: Array, firsts: Array, start: int, stop: int, value: float) -> None:
    for slot in range(start, stop):
        nodes[slot // FAN_OUT, slot % FAN_OUT] = value
    for level in range(len(firsts) - 1):
        start, stop = start // FAN_OUT, -(-stop // FAN_OUT)
        for node in range(start, stop):
            _refresh(nodes, firsts, level, node)


@kernel
def _report(
    nodes: Array, firsts: Array, slots: Array, errors: Array, epsilon: float, alpha: float
) -> float:
    """It uses up `slots`, and returns the largest of the new priorities."""
    top = 0.0
    for row in range(len(slots)):
        error = 0.0 if math.isnan(errors[row]) else min(errors[row], LARGEST_ERROR)
        priority = (error + epsilon) ** alpha
        nodes[slots[row] // FAN_OUT, slots[row] % FAN_OUT] = priority
        top = max(top, priority)
    for level in range(len(firsts) - 1):
        count = firsts[level + 1] - firsts[level]
        for row in range(min(count, len(slots))):  # in a small level, every node is less work
            slots[row] //= FAN_OUT
            _refresh(nodes, firsts, level, row if count <= len(slots) else slots[row])
    return top


@kernel
def _draw(
    nodes: Array, firsts: Array, fractions: Array, beta: float, oldest: int, size: int
) -> tuple[Array, Array]:
    depth, count = fractions.shape
    items, weights = np.zeros(count, np.int64), np.empty(count, np.float32)
    for down in range(depth):  # a level at a time, so that the draws' cache misses overlap
        for row in range(count):
            node = firsts[depth - 1 - down] + items[row]
            target, edge, child = fractions[down, row] * _total(nodes, node), 0.0, 0
            for index in range(FAN_OUT - 1):
                edge += nodes[node, index]
                child += edge <= target
            while child and not nodes[node, child]:  # rounding took it past the last
                child -= 1
            items[row] = items[row] * FAN_OUT + child
    least = math.inf
    for slot in items:
        least = min(least, nodes[slot // FAN_OUT, slot % FAN_OUT])
    for row, slot in enumerate(items):
        weights[row] = np.float32(least / nodes[slot // FAN_OUT, slot % FAN_OUT]) ** np.float32(
            beta
        )
        items[row] = oldest + (slot - oldest) % size
    return items, weights
