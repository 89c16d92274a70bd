"""What every learner does: act for the groups that learn, and store their steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl.algorithms.algorithm import Algorithm
from marl.algorithms.by_group import A, AlgorithmsByGroup
from marl.core.errors import RunError, UserError
from marl.core.spaces import Array, View
from marl.replay.buffer import BatchLayout, Replay


class Pace(NamedTuple):
    """When an off-policy learner updates."""

    warmup: int
    steps_per_update: float
    random_warmup: bool

    def updates_by(self, step: int) -> int:
        return int(max(0, step - self.warmup) / self.steps_per_update)


class Learner(AlgorithmsByGroup[A], ABC):
    """Each step of the worlds is `act`, `observe`, then `learn`.

    `make_learner` builds a subclass from (algorithms, replay settings, pace, worlds, device).
    """

    replay: Replay

    def __init__(self, algorithms: Mapping[str, A], worlds: int, device: torch.device) -> None:
        super().__init__(algorithms, device)
        self.memories = {name: own.blank_memory(worlds) for name, own in self.policies.items()}
        shapes = {algorithm.sequence() for algorithm in algorithms.values()} - {None}
        if len(shapes) > 1:
            raise UserError("Recurrent groups must have the same `sequence` and `burn_in`.")
        self.sequence = next(iter(shapes), None)
        self.layouts = {name: _layout(algorithm) for name, algorithm in algorithms.items()}

    @abstractmethod
    def learn(self, step: int) -> None:
        """Make the updates that have fallen due with this step.

        If a signal abandons it, a second call finishes the work, even after a save and a load.
        """

    def explore(self, algorithm: A, output: Tensor, valid: Tensor, step: int) -> Tensor:
        return algorithm.explore(output, valid, step)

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

    def experience(self) -> dict[str, Any]:
        return super().experience() | {
            "replay": self.replay.state(),
            "memories": {name: memory.cpu().numpy() for name, memory in self.memories.items()},
        }

    def load_experience(self, experience: Mapping[str, Any]) -> None:
        super().load_experience(experience)
        self.replay.load_state(experience["replay"])
        for name, memory in experience["memories"].items():
            self.memories[name] = torch.tensor(memory, device=self.device)

    def tensor(self, array: Array) -> Tensor:
        """From the environment's [world, agent, ...] to the networks' [agent, world, ...]."""
        return torch.from_numpy(array).to(self.device).transpose(0, 1)


def _layout(algorithm: Algorithm) -> BatchLayout:
    settings, policy = algorithm.settings, algorithm.policy
    memory = policy.encoder.memory_size if algorithm.sequence() else 0
    history = policy.architecture.history
    return BatchLayout(algorithm.group, settings.gamma, settings.privileged, history, memory)
