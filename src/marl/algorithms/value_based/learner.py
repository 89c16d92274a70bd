"""Q-learning from replay, at the pace of any off-policy learner."""

from collections.abc import Collection, Mapping

from torch import Tensor

from marl.algorithms.context import context
from marl.algorithms.off_policy.learner import ReplayLearner
from marl.algorithms.off_policy.update import Outcome
from marl.algorithms.value_based.algorithm import ValueBasedAlgorithm
from marl.core.batch import Transitions


def update(
    algorithms: Mapping[str, ValueBasedAlgorithm],
    batch: Mapping[str, Transitions],
    due: Collection[str],
) -> dict[str, Outcome]:
    """Fit each group to its targets, then move the target networks of those that are `due`."""
    batch = {name: algorithms[name].normalized(part) for name, part in batch.items()}
    now = {name: part.now for name, part in batch.items()}
    after = {name: part.next for name, part in batch.items()}
    outcomes = {}
    for name, algorithm in algorithms.items():
        settings = algorithm.settings
        contexts = [context(name, settings, x) if algorithm.mixes else [] for x in (now, after)]
        outcomes[name] = algorithm.update(batch[name], *contexts)
        if name in due:
            algorithm.move_targets(settings.tau)
    return outcomes


class ValueBasedLearner(ReplayLearner[ValueBasedAlgorithm]):
    update_groups = staticmethod(update)

    def period(self, algorithm: ValueBasedAlgorithm) -> int:
        return algorithm.settings.target_every

    def predict(self, name: str, batch: Mapping[str, Transitions]) -> Tensor:
        algorithm, now = self.algorithms[name], {key: x.now for key, x in batch.items()}
        seen = context(name, algorithm.settings, now) if algorithm.mixes else []
        return algorithm.values(batch[name], seen)
