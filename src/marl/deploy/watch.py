"""Whether a vehicle has its target, and what a Pilot knows that no episode does.

That is where targets were dropped, where its fence lets it listen, and that a mission has no end.
"""

import math
from typing import Literal, TypeAlias

import numpy as np

from marl.core.spaces import Array
from marl.onboard import belief
from marl.onboard.computer import Computer
from marl.onboard.fence import Fence

Status: TypeAlias = Literal["searching", "tracking", "lost"]


class Watch:
    """Call `update` after each of the computer's."""

    def __init__(self, computer: Computer, episode_steps: int) -> None:
        self._computer, mission = computer, computer.mission
        self.drops, self._leads = computer.minds.drops[0], computer.minds.leads[0]
        # A fleet with more targets than vehicles leaves each unheard for longer.
        turns = math.ceil(mission.targets / mission.agents)
        self._patience = turns * belief.PATIENCE
        self._episode = max(episode_steps * mission.step_seconds, self._patience)

    def start_from(self, drops: Array) -> None:
        """Take in drop positions, or NaN for none. A new one outdates an earlier mission's news."""
        new = ~np.isnan(drops) & (drops != self.drops)
        np.copyto(self.drops, drops, where=new)
        self._leads["age"][new] = np.nan

    def lose(self) -> None:
        """The computer has forgotten its estimates."""
        leads, found = self._leads, self._leads["found"]
        leads["age"][found] = np.maximum(leads["age"][found], self._patience + 1)
        leads["missed"][found], leads["quiet"], leads["recent"] = math.inf, math.inf, 0.0

    def update(self, fence: Fence | None) -> None:
        # No policy has learned of a silence longer than its episodes. One that is not shown the
        # belief has not learned to look for a target that it had.
        leads, minds, mission = self._leads, self._computer.minds, self._computer.mission
        blind = leads["found"] & (mission.observation != "planning")
        leads["missed"][leads["age"] > np.where(blind, self._patience, self._episode)] = math.inf
        if fence is None:
            return
        for target in np.flatnonzero(leads["sought"]):
            clearances = fence.clearances(belief.places(minds)[0, target])
            heard = clearances > -belief.DEEP * mission.range_limit
            minds.clouds[0, target, belief.ALLOWED] = heard if heard.any() else True

    @property
    def status(self) -> Status:
        lead = self._leads[target := self._computer.target]
        if lead["found"] and lead["age"] > self._patience and lead["quiet"] > belief.BRIEF:
            return "lost"
        return "tracking" if self._computer.estimates[target]["fixed"] else "searching"

    def state(self) -> dict[str, Array]:
        return {"search.drops": self.drops}
