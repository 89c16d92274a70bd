"""Learning from replay, at a steady number of steps for each update."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor

from marl.algorithms.by_group import A
from marl.algorithms.context import context
from marl.algorithms.learner import Learner, Pace, Returns
from marl.algorithms.off_policy.algorithm import Losses, OffPolicyAlgorithm
from marl.algorithms.off_policy.update import update
from marl.algorithms.settings import ReplayedSettings
from marl.compiler.tape import Work
from marl.core.batch import Transitions
from marl.core.signals import check_signals
from marl.replay.buffer import Replay, item_errors
from marl.replay.settings import ReplaySettings

UNSEEN = 0.1  # a return counts as realised once no more of it than this can be still to come


class ReplayLearner(Learner[A]):
    # From the algorithms, a batch and the groups that are `due`, to each group's `Outcome`.
    update_groups: ClassVar["staticmethod[..., Any]"]

    def __init__(
        self,
        algorithms: Mapping[str, A],
        replay: ReplaySettings,
        pace: Pace,
        worlds: int,
        device: torch.device,
    ) -> None:
        super().__init__(algorithms, worlds, device)
        self.pace = pace
        self.made = 0  # of the updates that are due, if a signal cut `learn` short
        common = next(iter(algorithms.values())).settings  # groups agree on the batch
        assert isinstance(common, ReplayedSettings)
        self.common = common
        self.replay = Replay(
            replay, self.layouts, worlds, device, self.common.n_step, self.sequence
        )
        # Not a method, as that cycle would keep the replay in memory after the run.
        work = partial(_update_on, self.update_groups, algorithms, self.replay)
        self._update = self.runner.prepare(work)

    @abstractmethod
    def period(self, algorithm: A) -> int:
        """How many updates there are for each at which a group is `due`."""

    @abstractmethod
    def predict(self, name: str, batch: Mapping[str, Transitions]) -> Tensor:
        """A group's values of the replayed actions: [agent, row], or a team's [1, row]."""

    def latest_items(self) -> range:
        rows = 2 * self._horizon() * self.replay.ring.worlds
        return self.replay.sampler.live[-rows // (self.sequence.length if self.sequence else 1) :]

    def compare_returns(self, batch: Mapping[str, Transitions], rows: Tensor) -> dict[str, Returns]:
        compared = {}
        for name, algorithm in self.algorithms.items():
            realised, rest = self.replay.realised_returns(name, rows, self._horizon())
            compared[name] = Returns(
                self.predict(name, batch), algorithm.scaled(realised), rest <= UNSEEN
            )
        return compared

    def _horizon(self) -> int:
        """Steps after which a reward counts for little."""
        gamma = max(own.settings.gamma for own in self.algorithms.values())
        return min(math.ceil(3 / (1 - gamma)), 3000)

    def acts_at_random(self, step: int) -> bool:
        return self.pace.random_warmup and step < self.pace.warmup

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
        items, weights = self.replay.draw(self.batch_size(step), step)
        losses, errors = self._update(items, weights, self.due())
        if errors is not None:
            self.replay.sampler.report(items, errors)
        for name, own in losses.items():
            self.note_losses(name, own)

    def due(self) -> tuple[str, ...]:
        """The groups whose actors and targets move with this update."""
        return tuple(
            [x for x, own in self.algorithms.items() if not self.updates % self.period(own)]
        )

    def batch_size(self, step: int) -> int:
        size, every = self.common.batch_size, self.common.batch_doubles_every
        doublings = min(step // every, 16) if every else 0
        return max(size, min(size << doublings, self.common.batch_limit))

    def experience(self) -> dict[str, Any]:
        return super().experience() | {"updates_made": self.made}

    def load_experience(self, experience: Mapping[str, Any]) -> None:
        super().load_experience(experience)
        self.made = experience.get("updates_made", 0)

    def statistics(self, step: int) -> dict[str, float]:
        return super().statistics(step) | {"batch_size": self.batch_size(step)}


class OffPolicyLearner(ReplayLearner[OffPolicyAlgorithm]):
    update_groups = staticmethod(update)

    def period(self, algorithm: OffPolicyAlgorithm) -> int:
        return algorithm.settings.actor_every or algorithm.published_delay

    def predict(self, name: str, batch: Mapping[str, Transitions]) -> Tensor:
        algorithm, part = self.algorithms[name], batch[name]
        now, taken = (
            {key: getattr(x, field) for key, x in batch.items()} for field in ("now", "action")
        )
        seen = context(name, algorithm.settings, now, taken)
        values: Tensor = algorithm.critic(algorithm.critic.features(part.now), part.action, *seen)
        return values.mean(0)


def _update_on(
    update_groups: Work,
    algorithms: Mapping[str, A],
    replay: Replay,
    items: Tensor,
    weights: Tensor,
    due: tuple[str, ...],
) -> tuple[dict[str, Losses], Tensor | None]:
    """Each group's losses and, if priorities need it, each item's absolute TD error."""
    batch = replay.batch(items, weights)
    outcomes = update_groups(algorithms, batch, due)
    losses = {name: outcome.losses for name, outcome in outcomes.items()}
    if not replay.prioritized:
        return losses, None
    errors = torch.cat([(x.values - x.target).abs().mean(0) for x in outcomes.values()])
    return losses, item_errors(len(items), errors, torch.cat([batch[x].weight for x in outcomes]))
