"""Learning from the latest rollout alone. A short replay ring holds it."""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from marl.algorithms.context import context
from marl.algorithms.learner import Learner, Pace, Returns
from marl.algorithms.on_policy.algorithm import OnPolicyAlgorithm
from marl.core.batch import Transitions
from marl.core.device import generator_states, load_generator_states
from marl.core.signals import Abandoned, check_signals
from marl.core.spaces import Array, View
from marl.replay.buffer import Replay
from marl.replay.settings import ReplaySettings
from marl.replay.storage import upload


class OnPolicyLearner(Learner[OnPolicyAlgorithm]):
    normalizes_while_acting = False

    def __init__(
        self,
        algorithms: Mapping[str, OnPolicyAlgorithm],
        replay: ReplaySettings,
        pace: Pace,
        worlds: int,
        device: torch.device,
    ) -> None:
        super().__init__(algorithms, worlds, device)
        self.common = next(iter(algorithms.values())).settings  # groups agree on the rollout
        self.rows = self.common.rollout * worlds
        # History windows and sequences reach back into the rollout before.
        self.lead = self.sequence.length - 1 if self.sequence else 0
        steps = self.common.rollout + self.lead + max(x.history for x in self.layouts.values())
        ring = replay.model_copy(update={"capacity": steps * worlds, "prioritized": False})
        self.replay = Replay(
            ring, self.layouts, worlds, device, sequence=self.sequence, rollout=self.common.rollout
        )
        self._rollout = Rollout(algorithms, self.replay, self.rows)
        self._appraise = self.runner.prepare(self._rollout.appraise)
        self._update = self.runner.prepare(self._rollout.update)

    def act(self, views: Mapping[str, View], step: int) -> dict[str, Array]:
        for name, policy in self.policies.items() if not self.replay.ring.written else ():
            seen = (
                upload(x, self.device).transpose(0, 1)
                for x in (views[name].observation, views[name].active)
            )
            policy.observe(*seen)  # so that not even the first rollout depends on the units
        return super().act(views, step)

    def learn(self, step: int) -> None:
        if self.replay.ring.written % self.rows:
            return
        before = deepcopy(self.state()), dict(self._losses), generator_states(self.device)
        try:
            self._learn_from_rollout(step)
        except Abandoned:
            state, self._losses, generators = before
            self.load_state(state)
            load_generator_states(generators, self.device)
            raise

    def _learn_from_rollout(self, step: int) -> None:
        ring, rollout = self.replay.ring, self._rollout
        rollout.first_row.fill_(ring.written - self.rows)
        items = rows = torch.arange(ring.written - self.rows, ring.written, device=self.device)
        if sequences := self.replay.sequences:
            first = sequences.starting_before(ring.written - self.rows - self.lead * ring.worlds)
            items = torch.arange(first, sequences.begun, device=self.device)
        taken, shape = ring.read(rows), (self.common.rollout, ring.worlds)
        for name, figures in self._appraise(*self._padded(items)).items():
            algorithm = self.algorithms[name]
            estimates = algorithm.estimate(
                figures.unflatten(2, shape), taken["age"].view(shape) == 0
            )
            rollout.estimates[name].copy_(estimates.flatten(2))
            algorithm.decay_rates(step)
        for _ in range(self.common.epochs):
            shuffled = items[torch.randperm(len(items), device=self.device)]
            for part in shuffled.chunk(self.common.minibatches):
                check_signals()
                padded, weights = self._padded(part)
                for name, losses in self._update(padded, weights / weights.mean()).items():
                    self.note_losses(name, losses)
                self.updates += 1
        # Only now, so that one policy both took a rollout's actions and first scored them.
        for name, policy in self.policies.items():
            policy.observe(taken[f"{name}/observation"], taken[f"{name}/active"])

    def latest_items(self) -> range:
        return self.replay.sampler.live

    def compare_returns(self, batch: Mapping[str, Transitions], rows: Tensor) -> dict[str, Returns]:
        """A rollout seldom holds a whole episode, so these are the last one's λ-returns."""
        found = {}
        for name, own in self.algorithms.items():
            predicted, realised = (x.expand_as(batch[name].weight) for x in own.last_returns)
            found[name] = Returns(predicted, realised, torch.ones(()))
        return found

    def _padded(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """The items, and a weight of 1 for each.

        The number of sequences varies, and each new size is recorded afresh. So they are padded,
        by up to a quarter, with copies that weigh nothing.
        """
        unit = 1 << max(0, len(items).bit_length() - 3) if self.sequence else 1
        padding = -len(items) % unit
        weights = functional.pad(torch.ones(len(items), device=self.device), (0, padding))
        return torch.cat([items, items[:padding]]), weights


class Rollout:
    """Work on batches of the latest rollout. It may be taped, so its tensors change in place."""

    def __init__(
        self, algorithms: Mapping[str, OnPolicyAlgorithm], replay: Replay, rows: int
    ) -> None:
        self.algorithms, self.replay, self.rows = algorithms, replay, rows
        self.first_row = torch.zeros((), dtype=torch.long, device=replay.device)
        self.estimates = {  # what `estimate` gave: [figure, agent, place in the rollout]
            name: torch.zeros(4, own.group.size, rows, device=replay.device)
            for name, own in algorithms.items()
        }

    @torch.no_grad()
    def appraise(self, items: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """For each group, what its `appraise` gives: [figure, agent, place in the rollout]."""
        batch, places = self._batch(items, weights)
        now = {name: own.now for name, own in batch.items()}
        after = {name: own.next for name, own in batch.items()}
        tables = {}
        for name, algorithm in self.algorithms.items():
            contexts = (context(name, algorithm.settings, moments) for moments in (now, after))
            figures = algorithm.appraise(batch[name], *contexts) * batch[name].weight
            # Each row counts once, so adding sorts them into place and leaves out the rest.
            table = figures.new_zeros(*figures.shape[:2], self.rows)
            tables[name] = table.index_add(2, places, figures)
        return tables

    def update(self, items: Tensor, weights: Tensor) -> dict[str, dict[str, Tensor]]:
        """Step every group on a minibatch, and give each one's losses."""
        batch, places = self._batch(items, weights)
        now = {name: own.now for name, own in batch.items()}
        return {
            name: algorithm.update(
                batch[name],
                context(name, algorithm.settings, now),
                self.estimates[name].index_select(2, places),
            )
            for name, algorithm in self.algorithms.items()
        }

    def _batch(self, items: Tensor, weights: Tensor) -> tuple[dict[str, Transitions], Tensor]:
        """Normalised transitions, and their places in the rollout. Other rows weigh nothing."""
        batch, rows = self.replay.batch_and_rows(items, weights)
        places = rows - self.first_row
        for name, part in batch.items():
            part = part._replace(weight=part.weight * (places >= 0))
            batch[name] = self.algorithms[name].normalized(part)
        return batch, places.clamp(0, self.rows - 1)
