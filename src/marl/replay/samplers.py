"""Choosing what to replay. Items are numbered as they arrive, and the live ones form a range."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from marl.replay.settings import ReplaySettings
from marl.replay.storage import for_saving, load

FAN_OUT = 32  # a wide tree is shallow, and each level costs a few batched operations
LARGEST_ERROR = torch.finfo(torch.float32).max


class SumTree:
    """Draws leaves in proportion to their values.

    Sums are recomputed from children and each level draws afresh, so rounding cannot build up
    and an empty leaf is never reached.
    """

    def __init__(self, size: int, device: torch.device) -> None:
        counts: list[int] = []
        while size > 1 or not counts:
            counts.append(size := -(-size // FAN_OUT))
        self.nodes = torch.zeros(sum(counts), FAN_OUT, dtype=torch.float64, device=device)
        self.levels = self.nodes.split(counts)  # leaves first, each [parent, child]
        self.leaves = self.levels[0].view(-1)

    def set(self, leaves: Tensor | slice, values: Tensor | float) -> None:
        """On a GPU, summing every node takes fewer launches than finding those that change."""
        self.leaves[leaves] = values
        for level, above in pairwise(self.levels):
            torch.sum(level, 1, out=above.view(-1)[: len(level)])

    def draw(self, count: int) -> Tensor:
        device = self.leaves.device
        nodes = torch.zeros(count, dtype=torch.long, device=device)
        fractions = torch.rand(len(self.levels), count, 1, dtype=torch.float64, device=device)
        for level, fraction in zip(reversed(self.levels), fractions, strict=True):
            edges = level.index_select(0, nodes).cumsum_(1)
            child = torch.searchsorted(edges, fraction * edges[:, -1:], right=True)
            nodes = torch.add(child.view(-1), nodes, alpha=FAN_OUT)
        return nodes


class UniformSampler:
    def __init__(self, size: int, device: torch.device) -> None:
        self.size = size
        self.device = device
        self.live = range(0)
        self._ones = torch.ones(0)

    def set_live(self, live: range) -> None:
        """Move the range forwards. It never holds more than `size` items."""
        self.live = live

    def draw(self, count: int, step: int) -> tuple[Tensor, Tensor]:
        """Item numbers, and their importance weights."""
        items = torch.randint(self.live.start, self.live.stop, (count,), device=self.device)
        if self._ones.numel() != count:
            self._ones = torch.ones(count, device=self.device)
        return items, self._ones

    def report(self, items: Tensor, errors: Tensor) -> None:
        """Take note of the drawn items' absolute TD errors."""

    def state(self) -> dict[str, Any]:
        return {"live": [self.live.start, self.live.stop]}

    def load_state(self, state: dict[str, Any]) -> None:
        self.live = range(*state["live"])


class PrioritizedSampler(UniformSampler):
    """Proportional prioritized replay (Schaul et al., 2016)."""

    def __init__(self, size: int, device: torch.device, settings: ReplaySettings) -> None:
        super().__init__(size, device)
        self.settings = settings
        self.tree = SumTree(size, device)  # its leaves already have the exponent alpha
        self.largest = torch.ones((), dtype=torch.float64, device=device)

    def set_live(self, live: range) -> None:
        if len(live) < self.size:  # or else new items take the slots of all that leave
            self._fill(range(self.live.start, min(live.start, self.live.stop)), 0.0)
        self._fill(range(max(self.live.stop, live.start), live.stop), self.largest)
        self.live = live

    def _fill(self, items: range, value: Tensor | float) -> None:
        if items:
            start = items.start % self.size
            self.fill_slots(start, min(start + len(items), self.size), value)
            self._fill(items[self.size - start :], value)  # what wraps round

    def fill_slots(self, start: int, stop: int, value: Tensor | float) -> None:
        self.tree.set(slice(start, stop), value)

    def beta(self, step: int) -> float:
        first = self.settings.beta
        return first + (1 - first) * min(1, step / self.settings.beta_steps)

    def draw(self, count: int, step: int) -> tuple[Tensor, Tensor]:
        slots = self.tree.draw(count)
        priorities = self.tree.leaves[slots]
        weights = (priorities.min() / priorities) ** self.beta(step)
        return self.live.start + (slots - self.live.start) % self.size, weights.float()

    def report(self, items: Tensor, errors: Tensor) -> None:
        # A diverged learner is reported at its next action; until then the tree must stay sound.
        errors = errors.nan_to_num(posinf=LARGEST_ERROR).double()
        priorities = (errors + self.settings.epsilon) ** self.settings.alpha
        self.tree.set(items % self.size, priorities)
        self.largest.clamp_(min=priorities.amax())

    def state(self) -> dict[str, Any]:
        levels = {str(depth): for_saving(level) for depth, level in enumerate(self.tree.levels)}
        return {**super().state(), "levels": levels, "largest": self.largest.item()}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self.largest.fill_(state["largest"])
        for depth, level in enumerate(self.tree.levels):
            load(level, state["levels"][str(depth)])
