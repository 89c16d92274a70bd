"""Releasing trains a few at a time, so that the railway is never crowded."""

from collections.abc import Mapping, Sequence

from marl.envs.rail.observation import Outlook
from marl.envs.rail.track import FORWARD, Journey, Traffic, neighbour


class Departures:
    def __init__(self, journeys: Sequence[Journey], span: int, cautious: bool) -> None:
        """`span` is the map's height plus its width."""
        self.journeys, self.cautious = journeys, cautious
        self.limit = span // (16 if cautious else 12)  # with more under way, none is released
        self.patience = 8 * span / len(journeys)  # steps with no release that lift the limit
        groups: dict[Journey, list[int]] = {}
        for train, journey in enumerate(journeys):
            groups.setdefault(journey, []).append(train)
        self.groups = sorted(groups.values(), key=len, reverse=True)
        self.held = set(range(len(journeys)))
        self.pending: set[int] = set()  # released, and not yet on the map
        self.last_release = 0

    def note_departure(self, train: int) -> None:
        """A policy that ignores the masks can depart with no release."""
        self.held.discard(train)
        self.pending.discard(train)

    def release(
        self, time: int, traffic: Traffic, arrived: set[int], outlooks: Mapping[int, Outlook]
    ) -> None:
        """Release at most one train of each group. `outlooks` are the held trains'."""
        considered = 0
        for group in self.groups:
            has_room = max(considered, len(traffic) + len(self.pending)) <= self.limit
            considered += 0 if arrived.issuperset(group) else len(group)
            train = next((train for train in group if train in self.held), None)
            if train is None or not (has_room or time - self.last_release >= self.patience):
                continue
            if self._start_is_free(train, traffic) and self._way_is_clear(outlooks[train]):
                self.held.remove(train)
                self.pending.add(train)
                self.last_release = time

    def _start_is_free(self, train: int, traffic: Traffic) -> bool:
        cell, heading = self.journeys[train].start
        claimed = any(self.journeys[other].start[0] == cell for other in self.pending)
        return not (claimed or cell in traffic or neighbour(cell, heading + 2) in traffic)

    def _way_is_clear(self, outlook: Outlook) -> bool:
        """A train that waits off the map is in nobody's way, so that is the best place to wait."""
        if self.cautious and any(branch.conflicts for branch in outlook.branches):
            return False
        return not outlook.branches[FORWARD].contested
