"""MASAC as a user would extend it, on the plain path and on the fast one."""

from typing import Any

from marl.algorithms.off_policy.masac import Masac


class OwnLoss(Masac):
    def actor_loss(self, *arguments: Any) -> Any:
        return super().actor_loss(*arguments)


class Replayed(OwnLoss):
    replayed = True
