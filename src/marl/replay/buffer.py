"""Replay: steps of all worlds go in, and batches of n-step transitions come out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl.core.batch import Moment, Past, Transitions
from marl.core.errors import UserError
from marl.core.spaces import Array, Group, View, any_of
from marl.replay.compiled_sampler import CompiledPrioritizedSampler
from marl.replay.late import LateRewards
from marl.replay.ring import Ring, Rows
from marl.replay.samplers import PrioritizedSampler, UniformSampler
from marl.replay.sequences import SequenceShape, SequenceTable
from marl.replay.settings import ReplaySettings


class BatchLayout(NamedTuple):
    """What one learning group needs from replay."""

    group: Group
    gamma: float
    privileged: bool = False
    history: int = 0  # steps in its history window
    recurrent_memory: int = 0  # the size of an agent's memory, if it trains on sequences


class _Staged(NamedTuple):
    """Where a group's step goes in the ring's next rows."""

    now: list[tuple[str, Array]]  # by the view's name for it, each field that has any columns
    next: list[tuple[str, Array]]
    action: Array
    reward: Array
    continues: Array

    @classmethod
    def of(cls, ring: Ring, name: str) -> "_Staged":
        def moment(prefix: str, *more: str) -> list[tuple[str, Array]]:
            fields = "observation", "privileged", "valid_actions", *more
            return [(x, place) for x in fields if (place := ring.staged[prefix + x]).size]

        rest = (ring.staged[f"{name}/{x}"] for x in ("action", "reward", "continues"))
        return cls(moment(f"{name}/", "active"), moment(f"{name}/next_"), *rest)


class Replay:
    """Call `record_action` before each step of the worlds, and `record_outcome` after it.

    Nothing is kept of a step that never gets its outcome.
    """

    def __init__(
        self,
        settings: ReplaySettings,
        layouts: Mapping[str, BatchLayout],
        worlds: int,
        device: torch.device,
        n_step: int = 1,
        sequence: SequenceShape | None = None,
        rollout: int = 0,  # the steps of one, if it holds that: keep every sequence, however short
    ) -> None:
        whole = bool(rollout)
        key = "algorithm.rollout" if whole else "replay.capacity"  # what sets the size
        self.layouts = layouts
        self.prioritized = settings.prioritized
        self.finite_horizon = settings.finite_horizon
        self.n_step = n_step
        self.device = device
        offsets = torch.arange(n_step, device=device)[:, None]
        self._ahead, self._rows_ahead = offsets.float(), offsets * worlds
        self.ages: Array = np.zeros(worlds, np.int64)  # steps taken in each world's episode
        # The steps that must be held behind and ahead of whatever is drawn.
        self.behind = max(layout.history for layout in layouts.values())
        self.ahead = sum(sequence) + n_step - 2 if sequence else 0
        self.check_capacity(settings.capacity, worlds)
        self.ring = Ring(_fields(layouts), settings.capacity, worlds, device, key)
        self._staged = {name: _Staged.of(self.ring, name) for name in layouts}
        self.late = {
            name: LateRewards(self.ring, name, layout.group.size, layout.gamma, rollout)
            for name, layout in layouts.items()
        }
        self.rollout = rollout
        size = self.ring.size
        self.sequences = None
        self._memories: Mapping[str, Tensor] = {}  # from before the step that is under way
        if sequence:
            # Room for twice the usual number. With very short episodes the oldest go early.
            size = size if whole else 2 * size // sequence.length + (self.ahead + 1) * worlds
            memories = {name: (n.group.size, n.recurrent_memory) for name, n in layouts.items()}
            memories = {name: shape for name, shape in memories.items() if shape[1]}
            self.sequences = SequenceTable(sequence, memories, size, device, key)
        self.sampler = UniformSampler(size, device)
        if settings.prioritized:
            kind = CompiledPrioritizedSampler if device.type == "cpu" else PrioritizedSampler
            self.sampler = kind(size, device, settings)

    def check_capacity(self, capacity: int, worlds: int) -> None:
        if capacity < (least := (self.behind + self.ahead + 1) * worlds):
            raise UserError(f"replay.capacity: {worlds:,} worlds need at least {least:,}.")

    @property
    def ready(self) -> bool:
        return bool(self.sampler.live)

    def record_action(
        self,
        views: Mapping[str, View],
        actions: Mapping[str, Array],  # [world, agent, size], in [-1, 1] or one-hot
        memories: Mapping[str, Tensor],  # [agent, world, size], from before this step
    ) -> None:
        self.ring.staged["age"][...] = self.ages
        for name, staged in self._staged.items():
            view = views[name]
            for field, place in staged.now:
                place[...] = getattr(view, field)
            staged.action[...] = actions[name]
            if any_of(out := ~view.active):
                staged.action[out] = 0
        self._memories = memories

    def record_outcome(
        self, views: Mapping[str, View], rewards: Mapping[str, Array], done: Array
    ) -> None:
        """`views` must still hold the true next observations: call this before any restart."""
        ring, ended = self.ring, any_of(done)
        for name, staged in self._staged.items():
            view = views[name]
            for field, place in staged.next:
                place[...] = getattr(view, field)
            staged.reward[...] = rewards[name]
            staged.continues[...] = ~view.terminated
            if ended and self.finite_horizon:
                staged.continues[done] = False
            self.late[name].take(view, self.ages, done)
        if self.sequences:
            self.sequences.begin(ring.written, self.ages, self._memories)
        ring.append()
        if self.rollout and ring.written % (self.rollout * ring.worlds) == 0:
            for late in self.late.values():
                late.anticipate()
        self.ages = self.ages + 1
        if ended:
            self.ages[done] = 0
        start = (oldest := ring.oldest) and oldest + self.behind * ring.worlds
        stop = max(start, ring.written - self.ahead * ring.worlds)
        if self.sequences:
            start, stop = map(self.sequences.starting_before, (start, stop))
        self.sampler.set_live(range(start, stop))

    def draw(self, size: int, step: int) -> tuple[Tensor, Tensor]:
        """Items, which are rows or sequences, that make about `size` rows, and their weights."""
        length = self.sequences.shape.length if self.sequences else 1
        return self.sampler.draw(max(1, size // length), step)

    def batch(self, items: Tensor, weights: Tensor) -> dict[str, Transitions]:
        return self.batch_and_rows(items, weights)[0]

    def batch_and_rows(
        self, items: Tensor, weights: Tensor
    ) -> tuple[dict[str, Transitions], Tensor]:
        if self.sequences:
            return self.sequence_transitions(items, weights)
        return self.transitions(items, weights)[0], items

    def realised_returns(self, name: str, rows: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """A group's discounted rewards over up to so many steps, and the discount on the rest."""
        ring, offsets = self.ring, torch.arange(steps, device=self.device)
        numbers = rows[:, None] + offsets * ring.worlds
        ages = ring.column("age", numbers)
        held = (numbers < ring.written) & (ages == ages[:, :1] + offsets)
        goes_on = self.layouts[name].gamma * ring.column(f"{name}/continues", numbers)
        discounts = torch.where(held, goes_on, 1).cumprod(-1)
        rewards = ring.column(f"{name}/reward", numbers) * held
        return rewards[..., 0] + (rewards[..., 1:] * discounts[..., :-1]).sum(-1), discounts[
            ..., -1
        ]

    def transitions(self, rows: Tensor, weights: Tensor) -> tuple[dict[str, Transitions], Tensor]:
        """The transitions that start at some rows, and how many steps each one spans."""
        first = last = self.ring.read(rows)
        steps, newest = torch.ones_like(rows), rows
        if self.n_step > 1:
            steps, rewards = self._look_ahead(rows, first)
            newest = rows + (steps - 1) * self.ring.worlds
            last = self.ring.read(newest)
        batch = {}
        for name, layout in self.layouts.items():
            reward = rewards[name] if self.n_step > 1 else first[f"{name}/reward"]
            active, continues = first[f"{name}/active"], last[f"{name}/continues"]
            now = _moment(first, f"{name}/", active)
            after = _moment(last, f"{name}/next_", active * continues)
            if layout.history:
                now = now._replace(past=self._history(name, rows - self.ring.worlds, first["age"]))
                after = after._replace(past=self._history(name, newest, last["age"] + 1))
            discount = continues * layout.gamma ** (steps if self.n_step > 1 else 1)
            action = first[f"{name}/action"]
            batch[name] = Transitions(now, action, reward, discount, after, weights * active)
        return batch, steps

    def _look_ahead(self, rows: Tensor, first: Rows) -> tuple[Tensor, dict[str, Tensor]]:
        """How many of the next n steps precede any episode's or agent's end, and their rewards."""
        ring, ahead, rewards = self.ring, self._ahead, {}
        numbers = rows + self._rows_ahead  # [step, row]
        names = [f"{name}/{x}" for name in self.layouts for x in ("active", "continues", "reward")]
        ages, *fields = ring.columns(numbers, "age", *names)
        within = (numbers <= ring.held[1]) & (ages == first["age"] + ahead)
        ends = torch.where(within, self.n_step, ahead)
        for index, name in enumerate(self.layouts):
            active, continues, rewards[name] = fields[3 * index : 3 * index + 3]
            at_first = active[:, :1]
            # An agent that begins again at once is active throughout, yet its return has ended.
            own = torch.where(continues < at_first, ahead + 1, self.n_step)
            ends = torch.minimum(ends, torch.where(active == at_first, own, ahead).amin(0))
        steps = ends.amin(0)
        counted = ahead < steps
        return steps.long(), {
            name: (rewards[name] * (counted * layout.gamma**ahead)).sum(1)
            for name, layout in self.layouts.items()
        }

    def _follow(self, rows: Tensor, ages: Tensor, count: int) -> tuple[Rows, Tensor]:
        """`count` steps from each row on, and which are written and in the same episode."""
        offsets = torch.arange(count, device=self.device)
        numbers = rows[:, None] + offsets * self.ring.worlds
        window = self.ring.read(numbers)
        return window, (numbers <= self.ring.held[1]) & (window["age"] == ages[:, None] + offsets)

    def _history(self, name: str, newest: Tensor, available: Tensor) -> Past:
        """The window that ends at the rows `newest`, zero before its `available` steps."""
        back = torch.arange(self.layouts[name].history - 1, -1, -1, device=self.device)
        window = self.ring.read(newest[:, None] - back * self.ring.worlds)
        known = (back < available[:, None])[..., None]
        return Past(window[f"{name}/observation"] * known, window[f"{name}/action"] * known)

    def sequence_transitions(
        self, items: Tensor, weights: Tensor
    ) -> tuple[dict[str, Transitions], Tensor]:
        """The trained rows of some sequences, with what leads up to them, and their numbers."""
        assert self.sequences is not None
        length, burn_in = self.sequences.shape
        slots = items % self.sequences.size
        starts = self.sequences.first_rows[slots]
        ages = self.ring.column("age", starts)
        window, within = self._follow(starts, ages, self.ahead + 1)
        times = (ages > 0)[:, None] * burn_in + torch.arange(length, device=self.device)
        rows = starts[:, None] + times * self.ring.worlds
        weights = weights[:, None] * within.gather(1, times)
        batch, steps = self.transitions(rows.flatten(), weights.flatten())
        for name, memories in self.sequences.memories.items():
            memory = memories[slots].transpose(0, 1)
            size = self.layouts[name].group.action_size
            first = window[f"{name}/observation"][:, :, :1]
            observations = _in_turn(first, window[f"{name}/next_observation"])
            actions = _in_turn(memory[:, :, None, -size:], window[f"{name}/action"])
            state, part = memory[..., :-size], batch[name]
            end = burn_in + length
            now = Past(observations[:, :, :end], actions[:, :, :end], state, times, burn_in)
            after = Past(observations, actions, state, times + steps.view_as(times))
            batch[name] = part._replace(
                now=part.now._replace(past=now), next=part.next._replace(past=after)
            )
        return batch, rows.flatten()

    def state(self) -> dict[str, Any]:
        return {
            "ages": self.ages,
            "late": {name: late.state() for name, late in self.late.items()},
            "ring": self.ring.state(),
            "sampler": self.sampler.state(),
            "sequences": self.sequences and self.sequences.state(),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.ages = state["ages"]
        for name, late in state.get("late", {}).items():
            self.late[name].load_state(late)
        self.ring.load_state(state["ring"])
        self.sampler.load_state(state["sampler"])
        if self.sequences:
            self.sequences.load_state(state["sequences"])


def item_errors(items: int, errors: Tensor, weights: Tensor) -> Tensor:
    """Each drawn item's mean of some errors, [agent, row], over those of its rows that count."""
    counted = (weights > 0).view(len(weights), items, -1)
    return (errors.view_as(counted) * counted).sum((0, 2)) / counted.sum((0, 2)).clamp(min=1)


def _in_turn(*parts: Tensor) -> Tensor:
    """[agent, sequence, time, size] joined in time, with sequences last in memory for kernels."""
    return torch.cat([x.transpose(1, 3) for x in parts], 2).transpose(1, 3)


def _fields(layouts: Mapping[str, BatchLayout]) -> dict[str, tuple[int, ...]]:
    fields: dict[str, tuple[int, ...]] = {"age": ()}
    for name, layout in layouts.items():
        group, agents = layout.group, layout.group.size
        for prefix in (f"{name}/", f"{name}/next_"):
            fields[prefix + "observation"] = (agents, group.observation_size)
            fields[prefix + "privileged"] = (agents, group.privileged_size * layout.privileged)
            fields[prefix + "valid_actions"] = (agents, group.action_size * group.masks_actions)
        fields[f"{name}/action"] = (agents, group.action_size)
        fields |= {f"{name}/{field}": (agents,) for field in ("reward", "continues", "active")}
    return fields


def _moment(rows: Rows, prefix: str, active: Tensor) -> Moment:
    valid = rows[prefix + "valid_actions"].bool()
    return Moment(rows[prefix + "observation"], rows[prefix + "privileged"], valid, active)
