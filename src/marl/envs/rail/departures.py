"""Releasing trains a few at a time, so that the railway is never crowded."""

from collections.abc import Sequence

from marl.envs.rail.track import Journey, Traffic, neighbour


class Departures:
    def __init__(self, journeys: Sequence[Journey], height: int, width: int) -> None:
        self.journeys = journeys
        self.limit = (height + width) // 12
        self.patience = 8 * (height + width) / len(journeys)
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

    def release(self, time: int, traffic: Traffic, arrived: set[int], contested: set[int]) -> None:
        """`contested` holds the trains that have a conflict on the way forward from their start."""
        considered = 0
        for group in self.groups:
            has_room = max(considered, len(traffic) + len(self.pending)) <= self.limit
            considered += 0 if arrived.issuperset(group) else len(group)
            train = next((train for train in group if train in self.held), None)
            if train is None or not (has_room or time - self.last_release >= self.patience):
                continue
            if train not in contested and self._start_is_free(train, traffic):
                self.held.remove(train)
                self.pending.add(train)
                self.last_release = time

    def _start_is_free(self, train: int, traffic: Traffic) -> bool:
        cell, heading = self.journeys[train].start
        claimed = any(self.journeys[other].start[0] == cell for other in self.pending)
        return not (claimed or cell in traffic or neighbour(cell, heading + 2) in traffic)
