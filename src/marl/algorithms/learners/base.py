"""What every learner does: act for the groups that learn, store their steps, and be saved."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from marl.algorithms.base import Algorithm
from marl.errors import RunError, UserError, notice
from marl.networks.saving import arrays_of, load_arrays, restore_policy
from marl.replay.buffer import Needs, Replay
from marl.spaces import Array, View

A = TypeVar("A", bound=Algorithm)


class Learner(ABC, Generic[A]):
    """Each step of the worlds is `act`, `observe`, then `learn`."""

    replay: Replay

    def __init__(self, algorithms: Mapping[str, A], worlds: int, device: torch.device) -> None:
        self.algorithms = algorithms
        self.device = device
        self.policies = {name: algorithm.policy for name, algorithm in algorithms.items()}
        self.memories = {name: own.blank_memory(worlds) for name, own in self.policies.items()}
        shapes = {algorithm.sequence() for algorithm in algorithms.values()} - {None}
        if len(shapes) > 1:
            raise UserError("Recurrent groups must have the same `sequence` and `burn_in`.")
        self.sequence = next(iter(shapes), None)
        self.needs = {name: _needs(algorithm) for name, algorithm in algorithms.items()}
        self.updates = 0
        self._losses: dict[str, tuple[Tensor, int]] = {}  # sum and count since they were cleared

    @abstractmethod
    def learn(self, step: int) -> None:
        """Make the updates that have fallen due with this step."""

    def explore(self, algorithm: A, output: Tensor, valid: Tensor, step: int) -> Tensor:
        return algorithm.explore(output, valid, step)

    def note_losses(self, group: str, losses: Mapping[str, Tensor]) -> None:
        for kind, loss in losses.items():
            key = self._label(f"{kind}_loss", group)
            total, count = self._losses.get(key, (0.0, 0))
            self._losses[key] = loss + total, count + 1

    @torch.no_grad()
    def act(self, views: Mapping[str, View], step: int) -> dict[str, Array]:
        """Exploring actions for the environment, [world, agent, ...]."""
        stored, actions, before = {}, {}, dict(self.memories)
        for name, algorithm in self.algorithms.items():
            policy, view = algorithm.policy, views[name]
            observation, valid = self.tensor(view.observation), self.tensor(view.valid_actions)
            output, carried = policy.step(observation, self.memories[name])
            if not math.isfinite(output.sum()):
                raise RunError(f"The actor of '{name}' gave NaN or infinity at step {step:,}.")
            action = self.explore(algorithm, output, valid, step)
            self.memories[name] = policy.remember(carried, action)
            stored[name] = action.transpose(0, 1).cpu().numpy()
            actions[name] = policy.to_environment(action).transpose(0, 1).contiguous().cpu().numpy()
        self.replay.record_action(views, stored, before)
        return actions

    def observe(self, views: Mapping[str, View], done: Array) -> None:
        """Take in a step's outcome, before the finished worlds restart."""
        rewards = {}
        for name, algorithm in self.algorithms.items():
            floor, scale = algorithm.settings.reward_floor, algorithm.settings.reward_scale
            rewards[name] = scale * np.maximum(
                views[name].reward, -np.inf if floor is None else floor
            )
        self.replay.record_outcome(views, rewards, done)
        if done.any():
            self.restart(done)

    def restart(self, which: Array) -> None:
        """Forget the episodes of some worlds."""
        self.replay.ages[which] = 0
        ended = torch.from_numpy(which).to(self.device)
        for name, algorithm in self.algorithms.items():
            self.memories[name] = self.memories[name].masked_fill(ended[:, None], 0)
            algorithm.restart(ended)

    def statistics(self, step: int, clear: bool) -> dict[str, float]:
        """The mean losses since they were last cleared, and the present state of each schedule."""
        figures = {key: total.item() / count for key, (total, count) in self._losses.items()}
        for name, algorithm in self.algorithms.items():
            figures |= {self._label(key, name): x for key, x in algorithm.statistics(step).items()}
        if clear:
            self._losses.clear()
        return {**figures, "updates": self.updates}

    def check_finite(self, step: int) -> None:
        for name, algorithm in self.algorithms.items():
            for part, network in (("critic", algorithm.critic), ("actor", algorithm.policy)):
                if not all(parameter.isfinite().all() for parameter in network.parameters()):
                    raise RunError(
                        f"The {part} of '{name}' holds NaN or infinity at step {step:,}."
                    )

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
            "replay": self.replay.state(),
            "memories": {name: memory.cpu().numpy() for name, memory in self.memories.items()},
            "losses": {key: [total.item(), count] for key, (total, count) in self._losses.items()},
        }

    def load_experience(self, experience: Mapping[str, Any]) -> None:
        self.replay.load_state(experience["replay"])
        for name, memory in experience["memories"].items():
            self.memories[name] = torch.tensor(memory, device=self.device)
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
            algorithm.move_targets(1.0)

    def tensor(self, array: Array) -> Tensor:
        """From the environment's [world, agent, ...] to the networks' [agent, world, ...]."""
        return torch.from_numpy(array).to(self.device).transpose(0, 1)

    def _label(self, figure: str, group: str) -> str:
        return figure if len(self.algorithms) == 1 else f"{figure}/{group}"


def _needs(algorithm: Algorithm) -> Needs:
    settings, policy = algorithm.settings, algorithm.policy
    memory = policy.encoder.memory_size if algorithm.sequence() else 0
    history = policy.architecture.history
    return Needs(algorithm.group, settings.gamma, settings.privileged, history, memory)


def _load_if_alike(network: nn.Module, arrays: Mapping[str, Array]) -> bool:
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    alike = shapes == {name: array.shape for name, array in arrays.items()}
    if alike:
        load_arrays(network, arrays)
    return alike
