"""From the action that a policy chooses to the one that an outside environment takes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ActionForm:
    """An outside action, which is an array of floats or an array of whole numbers.

    A policy gives floats in a flat row. It gives whole numbers either as one index among all their
    combinations, or as a score for each choice of each number, of which the highest counts.
    A network's scores are one-hot.

    A mask has a flag for each choice of the first number, then of the second, and so on.
    The methods take NumPy arrays, or tensors if `constant` makes tensors.
    """

    shape: tuple[int, ...]
    counts: tuple[int, ...] = ()  # the choices of each whole number; floats have none
    starts: tuple[int, ...] = ()  # the first choice of each
    scored: bool = False  # the policy gives scores

    def saved(self) -> dict[str, Any]:
        return {
            "shape": list(self.shape),
            "counts": list(self.counts),
            "starts": list(self.starts),
            "scored": self.scored,
        }

    @classmethod
    def restore(cls, saved: Mapping[str, Any] | None) -> "ActionForm | None":
        if saved is None:
            return None
        shape, counts, starts = (tuple(saved[key]) for key in ("shape", "counts", "starts"))
        return cls(shape, counts, starts, saved["scored"])

    @property
    def enumerated(self) -> bool:
        """Whether the policy chooses an index among the combinations."""
        return bool(self.counts) and not self.scored

    @property
    def mask_size(self) -> int:
        return sum(self.counts)

    def decode(
        self, action: Any, mask: Any = None, constant: Callable[..., Any] = np.asarray
    ) -> Any:
        """From a policy's actions, [agent, world, ...] or the reverse, to the environment's."""
        leading = action.shape[:2]
        if self.enumerated:
            action = constant(self._combinations + self.starts)[action]
        elif self.scored:
            # Scores lie in [-1, 1], so every valid choice then outscores every other.
            scores = action if mask is None else action + 3.0 * mask
            action = scores[..., constant(self._columns)].argmax(-1) + constant(self.starts)
        return action.reshape(*leading, *self.shape)

    def policy_mask(self, mask: Any, constant: Callable[..., Any] = np.asarray) -> Any:
        """From the environment's masks to a flag for each of the policy's indices or scores."""
        if self.scored or len(self.counts) == 1:
            return mask
        return mask[..., constant(self._combinations + self._columns[:, 0])].all(-1)

    @cached_property
    def _combinations(self) -> Any:
        """[combination, number], counted from 0."""
        return np.stack(np.unravel_index(np.arange(math.prod(self.counts)), self.counts), -1)

    @cached_property
    def _columns(self) -> Any:
        """[number, choice]: where each lies in a mask. A short row is padded with its first."""
        counts, choices = np.array(self.counts)[:, None], np.arange(max(self.counts))
        return counts.cumsum(0) - counts + np.where(choices < counts, choices, 0)
