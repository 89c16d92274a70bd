"""Finding out that groups which learn are rivals, and keeping their past policies.

Both follow the step alone, so neither the evaluations nor a run's length change what is learned.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from itertools import permutations

import numpy as np

from marl.core.spaces import Array
from marl.evaluation.matches import Metrics
from marl.reporting.statistics import mean_interval
from marl.runs.checkpoint import Tree

RECENT = 256  # episodes of training, whose returns hint at rivals
LOOKS_APART = 1.5  # each look for rivals comes after this many times the steps of the one before
MOST_PAST = 16
FIRST_INTERVAL = 1024  # steps between past policies. It doubles whenever there are too many
OPPOSED, ALLIED = -0.25, 0.5  # correlations of two groups' returns


class Contest:
    def __init__(self, groups: Sequence[str]) -> None:
        self.groups = groups
        self.sides: list[list[str]] = []  # each a list of allies, once there are rivals
        self.past: dict[str, Tree] = {}  # by step, evenly spaced: every group's policy
        self.champions: Tree = {}  # by group: the `policy` that has done best, and its `step`
        self.returns: Array = np.empty((0, len(groups)))  # [episode, group]
        self.interval = FIRST_INTERVAL
        self.began = 0  # the step from which it has watched
        self.due = 0  # the step of the next look, or of the next past policy

    def note(self, metrics: Metrics) -> None:
        """Take in some episodes of training."""
        if metrics and len(self.groups) > 1 and not self.sides:
            self.returns = np.concatenate([self.returns, self._returns(metrics)])[-RECENT:]

    def look(self, step: int, play: Callable[[Collection[str]], Metrics]) -> None:
        """`play` plays some episodes, always the same, with the given groups acting at random."""
        pairs = permutations(range(len(self.groups)), 2)
        hinted = {(one, other) for one, other in pairs if _part(*self.returns.T[[one, other]])}
        usual = self._returns(play(())) if hinted else self.returns
        # Teammates' returns may also part by luck, as when only one of them can get a job.
        for one in sorted({one for one, _ in hinted}):
            change = (self._returns(play([self.groups[one]])) - usual).T
            others = [other for own, other in hinted if own == one]
            if any(surely_gains(-np.sign(np.nansum(change[one])) * change[x]) for x in others):
                self.sides = self._allies(hinted)
                return
        self.due = self.began + int((step - self.began) * LOOKS_APART) + 1

    def keep(self, step: int, policies: Mapping[str, Tree]) -> None:
        self.past[str(step)] = deepcopy(dict(policies))
        if len(self.past) > MOST_PAST:
            self.past, self.interval = dict(list(self.past.items())[::2]), 2 * self.interval
        self.due = step + self.interval

    def latest(self) -> Tree:
        return next(reversed(self.past.values()))

    def state(self) -> Tree:
        names = "sides", "past", "champions", "returns", "interval", "began", "due"
        return {name: getattr(self, name) for name in names}

    def load_state(self, state: Tree, step: int, sides: list[list[str]]) -> None:
        """`state` is that of `last`, if it has one. A branch may be from before or after it."""
        vars(self).update({"began": step} | state)
        self.sides = self.sides or sides
        self.champions = {group: x for group, x in self.champions.items() if x["step"] <= step}
        if self.past and int(next(reversed(self.past))) > step:
            self.past, self.due = {k: x for k, x in self.past.items() if int(k) < step}, step

    def _returns(self, metrics: Metrics) -> Array:
        return np.stack([metrics[f"return/{group}"] for group in self.groups], 1)

    def _allies(self, opposed: Collection[tuple[int, int]]) -> list[list[str]]:
        sides: list[list[int]] = []
        for group, own in enumerate(self.returns.T):
            for side in sides:
                is_near = correlation(own, self.returns[:, side[0]]) > ALLIED
                if is_near and not any((group, x) in opposed for x in side):
                    side.append(group)
                    break
            else:
                sides.append([group])
        return [[self.groups[index] for index in side] for side in sides]


def surely_gains(gains: Array) -> bool:
    gains = gains[np.isfinite(gains)]
    return len(gains) > 1 and mean_interval(gains, False)[0] > 0


def _part(first: Array, second: Array) -> bool:
    """Whether one's good episodes are the other's bad ones, by three standard errors or more."""
    episodes = np.isfinite(first + second).sum()
    return bool(correlation(first, second) < min(OPPOSED, -3 / np.sqrt(episodes or 1)))


def correlation(first: Array, second: Array) -> float:
    both = np.isfinite(first + second)
    if not (both.any() and first[both].std() and second[both].std()):
        return 0.0
    return float(np.corrcoef(first[both], second[both])[0, 1])
