"""MASAC as a user would extend it, in each of the three ways that it can then be run."""

from typing import Any

from marl.algorithms.off_policy.masac import Masac


class Empty(Masac):
    pass


class OwnLoss(Masac):
    def actor_loss(self, *arguments: Any) -> Any:
        return super().actor_loss(*arguments)


class Replayed(OwnLoss):
    replayed = True
