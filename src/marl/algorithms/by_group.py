"""The algorithms of the groups that learn, as they are logged and saved."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from marl.algorithms.adoption import adopt, critic_meaning
from marl.algorithms.algorithm import Algorithm
from marl.core.device import keep_freed_memory
from marl.networks.stored import arrays_of, load_arrays

A = TypeVar("A", bound=Algorithm)


class AlgorithmsByGroup(Generic[A]):
    path = "plain torch"  # how the updates are run, in words for the user

    def __init__(self, algorithms: Mapping[str, A], device: torch.device) -> None:
        keep_freed_memory()
        self.algorithms = algorithms
        self.device = device
        self.policies = {name: algorithm.policy for name, algorithm in algorithms.items()}
        self.updates = 0
        self._losses: dict[str, tuple[Any, int]] = {}  # sum and count since they were cleared

    def note_losses(self, group: str, losses: Mapping[str, Tensor]) -> None:
        for kind, loss in losses.items():
            key = self._label(f"{kind}_loss", group)
            total, count = self._losses.get(key, (0.0, 0))
            # A float is quicker to add, but reading it would wait for a GPU.
            self._losses[key] = total + (loss.item() if loss.is_cpu else loss), count + 1

    def statistics(self, step: int) -> dict[str, float]:
        """The mean losses since they were last cleared, and the present state of each schedule."""
        figures = {key: float(total) / count for key, (total, count) in self._losses.items()}
        for name, algorithm in self.algorithms.items():
            figures |= {self._label(key, name): x for key, x in algorithm.statistics(step).items()}
        return {**figures, "updates": self.updates}

    def clear_losses(self) -> None:
        self._losses.clear()

    def state(self) -> dict[str, Any]:
        """Networks, optimisers and temperatures: what is small enough for every checkpoint."""
        groups = {name: arrays_of(algorithm) for name, algorithm in self.algorithms.items()}
        critics = {name: critic_meaning(own) for name, own in self.algorithms.items()}
        return {"groups": groups, "critics": critics, "updates": self.updates}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.updates = state["updates"]
        for name, algorithm in self.algorithms.items():
            load_arrays(algorithm, state["groups"][name])

    def experience(self) -> dict[str, Any]:
        """The rest of what an exact resume needs."""
        return {
            "losses": {key: [float(total), count] for key, (total, count) in self._losses.items()},
        }

    def load_experience(self, experience: Mapping[str, Any]) -> None:
        for key, (total, count) in experience["losses"].items():
            self._losses[key] = total, count

    def adopt(self, policies: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        """Start from another run's weights, with fresh optimisers."""
        adopt(self.algorithms, policies, state)

    def _label(self, figure: str, group: str) -> str:
        return figure if len(self.algorithms) == 1 else f"{figure}/{group}"
