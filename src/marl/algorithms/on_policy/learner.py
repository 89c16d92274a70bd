"""Learning from the latest rollout alone. A short replay ring holds it."""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor

from marl.algorithms.context import context
from marl.algorithms.learner import Learner, Pace
from marl.algorithms.on_policy.algorithm import OnPolicyAlgorithm
from marl.core.batch import Transitions
from marl.core.device import generator_states, load_generator_states
from marl.core.signals import Abandoned, check_signals
from marl.replay.buffer import Replay
from marl.replay.settings import ReplaySettings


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
        ring = ReplaySettings(capacity=steps * worlds)
        self.replay = Replay(ring, self.layouts, worlds, device, sequence=self.sequence, whole=True)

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
        ring = self.replay.ring
        rows = torch.arange(ring.written - self.rows, ring.written, device=self.device)
        items = rows
        if sequences := self.replay.sequences:
            first = sequences.starting_before(ring.written - self.rows - self.lead * ring.worlds)
            items = torch.arange(first, sequences.begun, device=self.device)
        estimates = self._estimates(items, rows)
        for algorithm in self.algorithms.values():
            algorithm.decay_rates(step)
        for _ in range(self.common.epochs):
            shuffled = items[torch.randperm(len(items), device=self.device)]
            for part in shuffled.chunk(self.common.minibatches):
                check_signals()
                batch, places = self._batch(part)
                now = {name: own.now for name, own in batch.items()}
                for name, algorithm in self.algorithms.items():
                    seen = context(name, algorithm.settings, now)
                    own = estimates[name][:, :, places]
                    self.note_losses(name, algorithm.update(batch[name], seen, own))
                self.updates += 1
        # Only now, so that one policy both took a rollout's actions and first scored them.
        taken = ring.read(rows)
        for name, policy in self.policies.items():
            policy.observe(taken[f"{name}/observation"], taken[f"{name}/active"])

    @torch.no_grad()
    def _estimates(self, items: Tensor, rows: Tensor) -> dict[str, Tensor]:
        """For each group, what `estimate` gives: [figure, agent, place in the rollout]."""
        batch, places = self._batch(items)
        now = {name: own.now for name, own in batch.items()}
        after = {name: own.next for name, own in batch.items()}
        shape = (self.common.rollout, self.replay.ring.worlds)
        starts = self.replay.ring.read(rows)["age"].view(shape) == 0
        estimates = {}
        for name, algorithm in self.algorithms.items():
            contexts = (context(name, algorithm.settings, moments) for moments in (now, after))
            figures = algorithm.appraise(batch[name], *contexts) * batch[name].weight
            # Each row counts once, so adding sorts them into place and leaves out the rest.
            table = figures.new_zeros(*figures.shape[:2], self.rows).index_add(2, places, figures)
            estimates[name] = algorithm.estimate(table.unflatten(2, shape), starts).flatten(2)
        return estimates

    def _batch(self, items: Tensor) -> tuple[dict[str, Transitions], Tensor]:
        """Normalised transitions, and their places in the rollout. Other rows weigh nothing."""
        weights = torch.ones(len(items), device=self.device)
        if self.sequence:
            batch, rows = self.replay.sequence_transitions(items, weights)
        else:
            batch, rows = self.replay.transitions(items, weights)[0], items
        places = rows - (self.replay.ring.written - self.rows)
        for name, part in batch.items():
            part = part._replace(weight=part.weight * (places >= 0))
            batch[name] = self.algorithms[name].normalized(part)
        return batch, places.clamp(0, self.rows - 1)
