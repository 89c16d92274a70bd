"""What replay hands to networks. Tensors are [agent, row, ...] unless they say otherwise."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class Past(NamedTuple):
    """Earlier steps, for a network with memory: [agent, sequence, time, ...].

    A history window is one sequence per row, of observations and the actions that answered them.
    A recurrent sequence pairs each observation with the action before it, and serves many rows.
    """

    observations: Tensor
    actions: Tensor
    state: Tensor | None = None  # [agent, sequence, size]: the recurrent state at time 0
    times: Tensor | None = None  # [sequence, rows per sequence]: where each row lies in time
    burn_in: int | None = None  # if set, a sequence's rows are consecutive, from this time or 0


class Moment(NamedTuple):
    """What a group's agents know when they act."""

    observation: Tensor
    privileged: Tensor  # for critics only; it has no columns when unused
    valid_actions: Tensor  # boolean; it has no columns when every action is valid
    active: Tensor  # [agent, row]: 0 for an agent that has left the episode
    past: Past | None = None

    def with_observations(self, change: Callable[[Tensor], Tensor]) -> "Moment":
        past = self.past and self.past._replace(observations=change(self.past.observations))
        return self._replace(observation=change(self.observation), past=past)


class Transitions(NamedTuple):
    """One group's part of a batch. A row's target is `reward + discount * value(next)`."""

    now: Moment
    action: Tensor  # in [-1, 1], or one-hot
    reward: Tensor  # [agent, row]
    discount: Tensor  # [agent, row]: 0 after termination
    next: Moment
    weight: Tensor  # [agent, row]: the importance weight, or 0 for a row that does not count
