"""Rewards that come after an agent has terminated, such as its team's: its last step earned them.

Each is moved, discounted, to the row of that step. Moving keeps a team's sum as it was.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from marl.core.spaces import Array, View, any_of
from marl.replay.ring import Ring

MEMORY = 0.9  # how much of the means is kept after each rollout


class LateRewards:
    """For one group. With `rollout`, the ring's rows are learned from once, after so many steps."""

    def __init__(self, ring: Ring, name: str, agents: int, gamma: float, rollout: int) -> None:
        self.ring, self.gamma, self.rollout = ring, gamma, rollout
        self.column = ring.fields[f"{name}/reward"][0].start
        self.rewards, self.active = (ring.staged[f"{name}/{x}"] for x in ("reward", "active"))
        self.last_rows = np.full((ring.worlds, agents), -1)  # of the agents that are out
        # By steps since the end, the last being for all later: discounted pay, and agents out.
        self.sums = np.zeros((2, agents, rollout + 1))

    def take(self, view: View, ages: Array, done: Array) -> None:
        """Call it with a step staged, before that is appended."""
        if any_of(waiting := self.last_rows >= 0):
            waiting &= (self.active == 0) & (ages > 0)[:, None]
            self.last_rows[~waiting] = -1
            worlds, agents, delays = self._waiting()
            pay = self.rewards[worlds, agents] * self.gamma**delays
            self._credit(worlds, agents, pay)
            self.rewards[worlds, agents] = 0
            places = np.minimum(delays - 1, self.rollout)
            np.add.at(self.sums[0], (agents, places), pay)
            np.add.at(self.sums[1], (agents, places), 1)
            self.last_rows[done] = -1
        if any_of(view.terminated):
            left = view.terminated & (self.active > 0) & ~done[:, None]
            self.last_rows[left] = self.ring.written + left.nonzero()[0]

    def anticipate(self) -> None:
        """At a rollout's end, credit those still out with the mean of what such agents get."""
        worlds, agents, delays = self._waiting()
        to_come = self.sums[0, :, ::-1].cumsum(1)[:, ::-1]
        recent = delays <= self.rollout
        worlds, agents, places = worlds[recent], agents[recent], delays[recent] - 1
        counts = self.sums[1, agents, places]
        self._credit(worlds, agents, to_come[agents, places] / np.maximum(counts, 1))
        self.sums *= MEMORY

    def state(self) -> dict[str, Array]:
        return {"last_rows": self.last_rows, "sums": self.sums}

    def load_state(self, state: Mapping[str, Any]) -> None:
        for name, array in self.state().items():
            array[...] = state[name]

    def _waiting(self) -> tuple[Array, Array, Array]:
        """Who is out, and how many steps after its last the next row is."""
        worlds, agents = (self.last_rows >= 0).nonzero()
        rows = self.last_rows[worlds, agents]
        return worlds, agents, (self.ring.written + worlds - rows) // self.ring.worlds

    def _credit(self, worlds: Array, agents: Array, pay: Array) -> None:
        rows, table = self.last_rows[worlds, agents], self.ring.table
        if (due := (pay != 0) & (rows >= self.ring.oldest)).any():
            places = rows[due] % self.ring.size * table.shape[1] + self.column + agents[due]
            at, amounts = (torch.from_numpy(x).to(table.device) for x in (places, pay[due]))
            table.view(-1).index_add_(0, at, amounts.float())
