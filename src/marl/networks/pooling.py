"""A critic's view of its team at a cost that grows only as the team does."""

from typing import NamedTuple

from torch import Tensor


class Team(NamedTuple):
    """The last part of a pooled or mixed critic's context."""

    active: Tensor  # [agent, row]
    jointly: bool  # a frozen critic's gradient should reach the teammates' actions too


def mean_of_teammates(embedded: Tensor, active: Tensor) -> Tensor:
    """For each of [twin, agent, row, size], the mean over the other agents that are active."""
    present = embedded.mT * active[:, None]  # rows last, as the kernels keep them
    others = (active.sum(0) - active).clamp(min=1)
    return ((present.sum(1, keepdim=True) - present) / others[:, None]).mT
