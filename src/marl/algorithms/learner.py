"""The off-policy learner: it acts for every learning group, fills replay and updates from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from marl.algorithms.base import Algorithm
from marl.algorithms.registry import ALGORITHMS
from marl.algorithms.settings import AlgorithmSettings
from marl.algorithms.update import context_size, update
from marl.errors import RunError, UserError, notice
from marl.networks.normalizer import Normalizer
from marl.networks.policy import Policy
from marl.networks.saving import arrays_of, load_arrays, restore_policy
from marl.replay.buffer import Needs, Replay
from marl.replay.settings import ReplaySettings
from marl.spaces import Array, Group, View


class Learner:
    """Each step of the worlds is `act`, then `observe`; `learn` may follow any number of times."""

    def __init__(
        self,
        groups: Mapping[str, Group],
        settings: Mapping[str, AlgorithmSettings],
        replay: ReplaySettings,
        worlds: int,
        device: torch.device,
    ) -> None:
        self.device = device
        self.algorithms: dict[str, Algorithm] = {
            name: ALGORITHMS.implementation(own.name)(
                own, groups[name], context_size(name, own, groups), worlds, device
            )
            for name, own in settings.items()
        }
        self.policies = {name: algorithm.policy for name, algorithm in self.algorithms.items()}
        self.memories = {name: own.blank_memory(worlds) for name, own in self.policies.items()}
        self.common = next(iter(settings.values()))  # groups agree on the batch and on n_step
        shapes = {algorithm.sequence() for algorithm in self.algorithms.values()} - {None}
        if len(shapes) > 1:
            raise UserError("Recurrent groups must have the same `sequence` and `burn_in`.")
        needs = {name: _needs(algorithm) for name, algorithm in self.algorithms.items()}
        shape = next(iter(shapes), None)
        self.replay = Replay(replay, needs, worlds, device, self.common.n_step, shape)
        self.updates = 0
        self._losses: dict[str, tuple[Tensor, int]] = {}  # sum and count since they were cleared

    @torch.no_grad()
    def act(self, views: Mapping[str, View], step: int, at_random: bool) -> dict[str, Array]:
        """Exploring actions for the environment, [world, agent, ...]."""
        stored, actions, before = {}, {}, dict(self.memories)
        for name, algorithm in self.algorithms.items():
            policy, view = algorithm.policy, views[name]
            observation, valid = self._tensor(view.observation), self._tensor(view.valid_actions)
            if isinstance(policy.normalizer, Normalizer):
                policy.normalizer.update(observation, self._tensor(view.active))
            output, carried = policy.step(observation, self.memories[name])
            if not output.isfinite().all():
                raise RunError(f"The actor of '{name}' gave NaN or infinity at step {step:,}.")
            if at_random:
                action = _random_action(policy, output, valid)
            else:
                action = algorithm.explore(output, valid, step)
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

    def batch_size(self, step: int) -> int:
        size, every = self.common.batch_size, self.common.batch_doubles_every
        doublings = min(step // every, 16) if every else 0
        return max(size, min(size << doublings, self.common.batch_limit))

    def learn(self, step: int) -> None:
        items, batch = self.replay.sample(self.batch_size(step), step)
        outcomes = update(self.algorithms, batch, self.updates, step)
        self.updates += 1
        if self.replay.prioritized:
            errors = torch.cat(
                [(own.values - own.target).abs().mean(0) for own in outcomes.values()]
            )
            self.replay.report(items, errors, torch.cat([batch[name].weight for name in outcomes]))
        for name, outcome in outcomes.items():
            for kind, loss in outcome.losses.items():
                key = self._label(f"{kind}_loss", name)
                total, count = self._losses.get(key, (0.0, 0))
                self._losses[key] = loss + total, count + 1

    def statistics(self, step: int, clear: bool) -> dict[str, float]:
        """The mean losses since they were last cleared, and the present state of each schedule."""
        figures = {key: total.item() / count for key, (total, count) in self._losses.items()}
        for name, algorithm in self.algorithms.items():
            figures |= {self._label(key, name): x for key, x in algorithm.statistics(step).items()}
        if clear:
            self._losses.clear()
        return {**figures, "batch_size": self.batch_size(step), "updates": self.updates}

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

    def _tensor(self, array: Array) -> Tensor:
        """From the environment's [world, agent, ...] to the networks' [agent, world, ...]."""
        return torch.from_numpy(array).to(self.device).transpose(0, 1)

    def _label(self, figure: str, group: str) -> str:
        return figure if len(self.algorithms) == 1 else f"{figure}/{group}"


def _needs(algorithm: Algorithm) -> Needs:
    settings, policy = algorithm.settings, algorithm.policy
    memory = policy.encoder.memory_size if algorithm.sequence() else 0
    history = policy.architecture.history
    return Needs(algorithm.group, settings.gamma, settings.privileged, history, memory)


def _random_action(policy: Policy, output: Tensor, valid: Tensor) -> Tensor:
    draws = torch.rand(*output.shape[:2], policy.group.action_size, device=output.device)
    return policy.head.best(draws, valid) if policy.group.discrete else 2 * draws - 1


def _load_if_alike(network: nn.Module, arrays: Mapping[str, Array]) -> bool:
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    alike = shapes == {name: array.shape for name, array in arrays.items()}
    if alike:
        load_arrays(network, arrays)
    return alike
