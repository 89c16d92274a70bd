"""What every learner does: act for the groups that learn, and store their steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from marl.algorithms.algorithm import Algorithm
from marl.algorithms.by_group import A, AlgorithmsByGroup
from marl.algorithms.diagnostics import gradient_norms, means, policy_figures
from marl.algorithms.runner import Runner, plain
from marl.core.batch import Transitions
from marl.core.errors import RunError, UserError
from marl.core.spaces import Array, View, any_of
from marl.replay.buffer import BatchLayout, Replay
from marl.replay.sequences import SequenceShape
from marl.replay.storage import as_array, upload, writable

DIAGNOSED_ROWS = 256
SEEN = "observation", "valid_actions", "active"


class Returns(NamedTuple):
    """Discounted returns in the learner's units, each [agent, row]."""

    predicted: Tensor
    realised: Tensor
    known: Tensor  # where the two can be compared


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
    normalizes_while_acting = True  # or else `learn` updates the normalisers

    def __init__(self, algorithms: Mapping[str, A], worlds: int, device: torch.device) -> None:
        super().__init__(algorithms, device)
        self.memories = {name: own.blank_memory(worlds) for name, own in self.policies.items()}
        shapes = {x for own in algorithms.values() if (x := own.settings.sequence_shape())}
        if len(shapes) > 1:
            raise UserError("Recurrent groups must have the same `sequence` and `burn_in`.")
        self.sequence = SequenceShape(*shapes.pop()) if shapes else None
        self.layouts = {name: _layout(algorithm) for name, algorithm in algorithms.items()}
        self.runner = Runner(algorithms.values(), device)
        self.path = self.runner.path
        self._actors = {
            name: _Actor(own, self.memories[name], self.normalizes_while_acting)
            for name, own in algorithms.items()
        }
        # A user's `explore` is given the step, so it always runs, even if updates are replayed.
        self._acting = {
            name: (self.runner.prepare if own.built_in else plain)(self._actors[name])
            for name, own in algorithms.items()
        }

    @abstractmethod
    def learn(self, step: int) -> None:
        """Make the updates that have fallen due with this step.

        If a signal abandons it, a second call finishes the work, even after a save and a load.
        """

    @abstractmethod
    def latest_items(self) -> range:
        """The rows or sequences of replay that show how the policy does now."""

    @abstractmethod
    def compare_returns(self, batch: Mapping[str, Transitions], rows: Tensor) -> dict[str, Returns]:
        """For each group's part of a normalised batch, which lies at these rows of replay."""

    @torch.no_grad()
    def statistics(self, step: int) -> dict[str, float]:
        figures = super().statistics(step)
        if not (self.updates and (latest := self.latest_items())):
            return figures
        count = DIAGNOSED_ROWS // (self.sequence.length if self.sequence else 1) + 1
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            items = torch.randint(latest.start, latest.stop, (count,), device=self.device)
            batch, rows = self.replay.batch_and_rows(items, torch.ones(count, device=self.device))
            batch = {name: self.algorithms[name].normalized(x) for name, x in batch.items()}
            for name, (predicted, realised, known) in self.compare_returns(batch, rows).items():
                algorithm = self.algorithms[name]
                returns = {"predicted_return": predicted, "realised_return": realised}
                returns = {key: algorithm.in_task_units(x) for key, x in returns.items()}
                own = means(returns, known * batch[name].weight)
                own |= policy_figures(algorithm, batch[name]) | gradient_norms(algorithm)
                figures |= {self._label(key, name): x for key, x in own.items()}
        return figures

    def acts_at_random(self, step: int) -> bool:
        return False

    def act(self, views: Mapping[str, View], step: int) -> dict[str, Array]:
        """Exploring actions for the environment, [world, agent, ...]."""
        stored, actions, before = {}, {}, {}
        for name, algorithm in self.algorithms.items():
            self._actors[name].look(views[name], step)
            algorithm.follow_schedules(step)
            action, taken, before[name], total = self._acting[name](self.acts_at_random(step))
            if not total.is_cpu:  # these have arrived once `item` has waited for the GPU
                sent = action, taken, before[name]
                action, taken, before[name] = (x.to("cpu", non_blocking=True) for x in sent)
            if not math.isfinite(total.item()):
                raise RunError(f"The actor of '{name}' gave NaN or infinity at step {step:,}.")
            stored[name], actions[name] = as_array(action), as_array(taken).copy()
        self.replay.record_action(views, stored, before)
        return actions

    def observe(self, views: Mapping[str, View], done: Array) -> None:
        """Take in a step's outcome, before the finished worlds restart."""
        rewards = {x: own.take_rewards(views[x].reward, done) for x, own in self.algorithms.items()}
        self.replay.record_outcome(views, rewards, done)
        if any_of(done):
            self.restart(done)

    def restart(self, which: Array) -> None:
        """Forget the episodes of some worlds."""
        self.replay.ages[which] = 0
        ended = upload(which, self.device)
        for name, algorithm in self.algorithms.items():
            self.memories[name].masked_fill_(ended[:, None], 0)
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
            self.memories[name].copy_(torch.tensor(memory))


class _Actor:
    """One group's acting. It knows nothing of the learner, so that no cycle keeps replay alive."""

    def __init__(self, algorithm: Algorithm, memory: Tensor, normalizes: bool) -> None:
        self.algorithm, self.memory, self.normalizes = algorithm, memory, normalizes
        self.step, blank = 0, View(algorithm.group, memory.shape[1])
        self.seen = {x: torch.from_numpy(getattr(blank, x)).to(memory.device) for x in SEEN}
        self.places = [(name, writable(x)) for name, x in self.seen.items() if x.numel()]

    def look(self, view: View, step: int) -> None:
        self.step = step
        for name, place in self.places:
            place[...] = getattr(view, name)

    @torch.no_grad()
    def __call__(self, at_random: bool) -> tuple[Tensor, ...]:
        """The actions to store and to take, the memory before, and the sum of the actor's output.

        Inputs and actions are [world, agent, ...], as the environment has them.
        """
        policy, group, before = self.algorithm.policy, self.algorithm.group, self.memory.clone()
        observation, valid, active = (x.transpose(0, 1) for x in self.seen.values())
        if self.normalizes:
            policy.observe(observation, active)
        output, carried = policy.step(observation, before)
        if at_random:
            draws = torch.rand(*output.shape[:2], group.action_size, device=output.device)
            action = policy.head.best(draws, valid) if group.one_hot else 2 * draws - 1
        else:
            action = self.algorithm.explore(output, valid.contiguous(), self.step)
        self.memory.copy_(policy.remember(carried, action))
        action = action.transpose(0, 1).contiguous()
        return action, policy.to_environment(action), before, output.sum()


def _layout(algorithm: Algorithm) -> BatchLayout:
    settings, policy = algorithm.settings, algorithm.policy
    memory = policy.encoder.memory_size if settings.sequence_shape() else 0
    return BatchLayout(policy.group, settings.gamma, settings.privileged, settings.history, memory)
