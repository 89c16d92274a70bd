"""Learning from replay, at a steady number of steps for each update."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from marl.algorithms.learner import Learner, Pace
from marl.algorithms.off_policy.algorithm import OffPolicyAlgorithm
from marl.algorithms.off_policy.update import update
from marl.algorithms.registry import ALGORITHMS
from marl.core.signals import check_signals
from marl.core.spaces import Array, View
from marl.networks.tape import Tape, Work, can_record
from marl.replay.buffer import Replay
from marl.replay.settings import ReplaySettings


class OffPolicyLearner(Learner[OffPolicyAlgorithm]):
    def __init__(
        self,
        algorithms: Mapping[str, OffPolicyAlgorithm],
        replay: ReplaySettings,
        pace: Pace,
        worlds: int,
        device: torch.device,
    ) -> None:
        super().__init__(algorithms, worlds, device)
        self.pace = pace
        self.made = 0  # of the updates that are due, if a signal cut `learn` short
        self.common = next(iter(algorithms.values())).settings  # groups agree on the batch
        self.replay = Replay(
            replay, self.layouts, worlds, device, self.common.n_step, self.sequence
        )
        # A user's own algorithm may keep state in Python, which a tape would not see.
        built_in = all(own.settings.name in ALGORITHMS.entries for own in algorithms.values())
        eager = any(own.settings.eager for own in algorithms.values())
        self.taped = built_in and not eager and device.type == "cpu" and can_record()
        self._work: dict[tuple[int, tuple[str, ...]], Work] = {}  # by batch size and actors due

    def act(self, views: Mapping[str, View], step: int) -> dict[str, Array]:
        for name, policy in self.policies.items():
            policy.observe(self.tensor(views[name].observation), self.tensor(views[name].active))
        return super().act(views, step)

    def explore(
        self, algorithm: OffPolicyAlgorithm, output: Tensor, valid: Tensor, step: int
    ) -> Tensor:
        if step >= self.pace.warmup or not self.pace.random_warmup:
            return algorithm.explore(output, valid, step)
        group = algorithm.group
        draws = torch.rand(*output.shape[:2], group.action_size, device=output.device)
        return algorithm.policy.head.best(draws, valid) if group.discrete else 2 * draws - 1

    def learn(self, step: int) -> None:
        due = self.pace.updates_by(step) - self.pace.updates_by(step - self.replay.ring.worlds)
        while self.replay.ready and self.made < due:
            check_signals()
            self.update(step)
            self.made += 1
        self.made = 0

    def update(self, step: int) -> None:
        self.updates += 1
        for algorithm in self.algorithms.values():
            algorithm.decay_rates(step)
        every = {name: own.settings.actor_every for name, own in self.algorithms.items()}
        due = tuple(name for name in every if self.updates % every[name] == 0)
        items, weights = self.replay.draw(self.batch_size(step), step)
        if (key := (len(items), due)) not in self._work:
            # Not a method, as that cycle would keep the replay in memory after the run.
            work: Work = partial(_update_on, self.algorithms, self.replay, due)
            self._work = {old: x for old, x in self._work.items() if old[0] == len(items)}
            self._work[key] = Tape(work) if self.taped else work
        for (name, kind), loss in self._work[key](items, weights).items():
            self.note_losses(name, {kind: loss})

    def batch_size(self, step: int) -> int:
        size, every = self.common.batch_size, self.common.batch_doubles_every
        doublings = min(step // every, 16) if every else 0
        return max(size, min(size << doublings, self.common.batch_limit))

    def experience(self) -> dict[str, Any]:
        return super().experience() | {"updates_made": self.made}

    def load_experience(self, experience: Mapping[str, Any]) -> None:
        super().load_experience(experience)
        self.made = experience.get("updates_made", 0)

    def statistics(self, step: int, clear: bool) -> dict[str, float]:
        return super().statistics(step, clear) | {"batch_size": self.batch_size(step)}


def _update_on(
    algorithms: Mapping[str, OffPolicyAlgorithm],
    replay: Replay,
    due: tuple[str, ...],
    items: Tensor,
    weights: Tensor,
) -> dict[tuple[str, str], Tensor]:
    """It may be taped: nothing but the values of tensors may differ between its calls."""
    batch = replay.batch(items, weights)
    outcomes = update(algorithms, batch, due)
    if replay.prioritized:
        errors = torch.cat([(x.values - x.target).abs().mean(0) for x in outcomes.values()])
        replay.report(items, errors, torch.cat([batch[name].weight for name in outcomes]))
    return {(name, kind): x for name in outcomes for kind, x in outcomes[name].losses.items()}
