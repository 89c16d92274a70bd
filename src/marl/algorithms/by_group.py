"""The algorithms of the groups that learn, as they are logged and saved."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from marl.algorithms.algorithm import Algorithm
from marl.core.device import keep_freed_memory
from marl.core.errors import UserError, notice
from marl.core.spaces import Array
from marl.networks.saving import restore_policy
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
        self._losses: dict[str, tuple[Tensor, int]] = {}  # sum and count since they were cleared

    def note_losses(self, group: str, losses: Mapping[str, Tensor]) -> None:
        for kind, loss in losses.items():
            key = self._label(f"{kind}_loss", group)
            total, count = self._losses.get(key, (0.0, 0))
            self._losses[key] = loss + total, count + 1

    def statistics(self, step: int) -> dict[str, float]:
        """The mean losses since they were last cleared, and the present state of each schedule."""
        figures = {key: total.item() / count for key, (total, count) in self._losses.items()}
        for name, algorithm in self.algorithms.items():
            figures |= {self._label(key, name): x for key, x in algorithm.statistics(step).items()}
        return {**figures, "updates": self.updates}

    def clear_losses(self) -> None:
        self._losses.clear()

    def state(self) -> dict[str, Any]:
        """Networks, optimisers and temperatures: what is small enough for every checkpoint."""
        groups = {name: arrays_of(algorithm) for name, algorithm in self.algorithms.items()}
        return {"groups": groups, "updates": self.updates}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.updates = state["updates"]
        for name, algorithm in self.algorithms.items():
            load_arrays(algorithm, state["groups"][name])

    def experience(self) -> dict[str, Any]:
        """The rest of what an exact resume needs."""
        return {
            "losses": {key: [total.item(), count] for key, (total, count) in self._losses.items()},
        }

    def load_experience(self, experience: Mapping[str, Any]) -> None:
        for key, (total, count) in experience["losses"].items():
            self._losses[key] = torch.tensor(total, device=self.device), count

    def adopt(self, policies: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        """Start from another run's weights, with fresh optimisers."""
        for name, algorithm in self.algorithms.items():
            if name not in policies:
                raise UserError(f"train.init: that run has no policy for the group '{name}'.")
            actor = arrays_of(restore_policy(policies[name], algorithm.group))
            if not _load_if_alike(algorithm.policy, actor):
                raise UserError(f"train.init: that run's actor for '{name}' has other layers.")
            saved = state["groups"].get(name, {})
            critic = {k.removeprefix("critic."): saved[k] for k in saved if k.startswith("critic.")}
            if not _load_if_alike(algorithm.critic, critic):
                notice(f"train.init: the critic of '{name}' has another shape, and starts afresh.")
            elif algorithm.reward_scale and "reward_scale.moments" in saved:  # the values' unit
                load_arrays(algorithm.reward_scale, {"moments": saved["reward_scale.moments"]})
            algorithm.move_targets(1.0)

    def _label(self, figure: str, group: str) -> str:
        return figure if len(self.algorithms) == 1 else f"{figure}/{group}"


def _load_if_alike(network: nn.Module, arrays: Mapping[str, Array]) -> bool:
    shapes = {name: array.shape for name, array in arrays_of(network).items()}
    alike = shapes == {name: array.shape for name, array in arrays.items()}
    if alike:
        load_arrays(network, arrays)
    return alike
