"""The episodes of `rail_dispatch`, in which each train chooses its route, and when to go or wait.

A running train tells the others its way, and a held one its journey. That is all that a train
knows of them. No rule holds a train back, and no action is masked for being unsafe.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from marl.core.spaces import Array
from marl.envs.rail.bookings import NEVER, OFF_MAP, book, crowding, least_wait, load_of, meeting
from marl.envs.rail.episode import Episode
from marl.envs.rail.expert import FIRST_ENTRY
from marl.envs.rail.track import FORWARD, LEFT, MOVES, RIGHT, STOP, Pose

SLACK = 16  # the moves that keeping left or right may add to a way
HORIZON = 400  # steps
PATIENCE = 30  # the longest wait that a train looks ahead to
WAY_FEATURES, OWN_FEATURES = 9, 9


class DispatchedEpisode(Episode):
    """LEFT and RIGHT take the way that keeps to that side, FORWARD the shortest, and STOP waits.

    A train then runs its way, and decides again only if it foresees a meeting, or has stopped.
    """

    OBSERVATION_SIZE = len(MOVES) * WAY_FEATURES + OWN_FEATURES
    DECISIONS = ("departure", "meeting")

    def begin(self) -> None:
        cells = dict.fromkeys(cell for cell, _ in self.track.exits)
        self.numbered: list[Pose] = [(cell, heading) for cell in cells for heading in range(4)]
        self.numbers = {pose: number for number, pose in enumerate(self.numbered)}
        self.departures = [self._ways(x, self.journeys[x].start, [OFF_MAP]) for x in self.trains]
        # The longest trips go first, as the last arrival ends the episode.
        self.precedence = sorted(self.trains, key=lambda x: -len(self.departures[x][FORWARD]))
        self.ways: dict[int, Array] = {}  # of the trains that are moving
        self.table = np.zeros((HORIZON, len(self.numbered)), np.int16)
        self._look_around()

    def script(self, policy: str) -> list[int]:
        actions = [valid[0] for valid in self.valid]
        if policy == "planner":
            chosen = self._plan()
        else:
            chosen = {x: clear[0] if clear else STOP for x, clear in self.clear.items()}
        return [chosen.get(train, action) for train, action in enumerate(actions)]

    def _plan(self) -> dict[int, int]:
        """Prioritized planning, afresh from this state, among the choices that trains have.

        A train that waits books nothing: keeping its slot free delays the others by more.
        """
        table, chosen = self.table.copy(), {}
        for train, options in self.options.items():
            self._announce(table, train, -1)
            plans = []
            for action, way in options.items():
                wait = least_wait(table, way, int(action not in self.clear[train]), HORIZON)
                plans.append((wait + len(way), wait, action))
            _, wait, action = min(plans)
            if wait:
                self._announce(table, train, 1)
            else:
                book(table, options[action], 0, 1)
            chosen[train] = STOP if wait else action
        return chosen

    def _moves(self, actions: Sequence[int]) -> Sequence[int]:
        for train, options in self.options.items():
            if actions[train] == STOP:
                self.ways.pop(train, None)
            else:  # a way that is masked is the same as another
                self.ways[train] = options.get(actions[train], options[FORWARD])
        moves = [STOP for _ in self.trains]
        for train, way in self.ways.items():
            pose, after = self.poses[train], self.numbered[way[1]]
            exits = self.track.exits[pose] if pose else {FORWARD: after}
            moves[train] = next(move for move, x in exits.items() if x == after)
            if pose in self.track.forks:
                self.turns.append(moves[train] != FORWARD)
        return moves

    def _look_around(self) -> None:
        self.ways = {
            train: way[1:]
            for train, way in self.ways.items()
            if self.poses[train] == self.numbered[way[1]] and train not in self.finished
        }
        self.table[:] = 0
        for train in self.trains:
            self._announce(self.table, train, 1)
        self.valid = [[FORWARD if train in self.ways else STOP] for train in self.trains]
        self.deciding, self.observations = {}, {}
        self.options: dict[int, dict[int, Array]] = {}  # in order of precedence, each by action
        self.clear: dict[int, list[int]] = {}  # the options that meet nothing, shortest first
        if self.time + 1 < FIRST_ENTRY:
            return
        left = [train for train in self.precedence if train not in self.finished]
        self.held = [train for train in left if not self.poses[train]]
        self.queues = Counter(self.journeys[train].start[0] for train in self.held)
        self.traffic = load_of([*self.ways.values()], len(self.numbered))
        self.demand = load_of([self.departures[x][FORWARD] for x in self.held], len(self.numbered))
        self.asked = np.zeros_like(self.table)  # the clear options of the trains that go first
        for train in sorted(left, key=lambda train: not self.poses[train]):
            self._announce(self.table, train, -1)
            if train not in self.ways or meeting(self.table, self.ways[train], 0) != NEVER:
                self._offer(train)
            self._announce(self.table, train, 1)

    def _announce(self, table: Array, train: int, trains: int) -> None:
        """A train that has stopped is taken to stay."""
        if train in self.ways:
            book(table, self.ways[train], 0, trains)
        elif pose := self.poses[train]:
            table[1:, self.numbers[pose]] += trains

    def _offer(self, train: int) -> None:
        pose = self.poses[train]
        options = self.options[train] = (
            self._ways(train, pose, []) if pose else self.departures[train]
        )
        self.deciding[train] = "meeting" if pose else "departure"
        self.valid[train] = [*options, STOP]
        features, clear = [], []
        for action in MOVES:
            if (way := options.get(action)) is None:
                features += [0.0] * WAY_FEATURES
                continue
            met, asked = meeting(self.table, way, 0), meeting(self.asked, way, 0)
            clear += [action] if met == asked == NEVER else []
            features += [
                1.0,
                (len(way) - len(options[FORWARD])) / SLACK,
                met < NEVER,
                _soonness(met),
                min(least_wait(self.table, way, 0, PATIENCE) / PATIENCE, 1.0),
                action in clear,
                *map(math.log1p, crowding(self.traffic, way)),
                math.log1p(crowding(self.demand, way)[1]),
            ]
        self.clear[train] = sorted(clear, key=lambda action: len(options[action]))
        for action in clear:
            book(self.asked, options[action], 0, 1)
        self.observations[train] = features + self._own_features(train, options[FORWARD])

    def _own_features(self, train: int, shortest: Array) -> list[float]:
        held = not self.poses[train]
        longest = len(self.departures[self.held[0]][FORWARD]) if self.held else 0
        return [
            held,
            not held and train not in self.ways,  # it has stopped
            len(shortest) / 100,
            (longest - len(shortest)) / 100,
            math.log1p(self.held.index(train)) if held else 0.0,
            math.log(self.queues[self.journeys[train].start[0]]) if held else 0.0,
            _soonness(meeting(self.table, shortest[:1], HORIZON)),  # of being hit, if it stays
            math.log1p(len(self.held)),
            math.log1p(len(self.ways)),
        ]

    def _ways(self, train: int, pose: Pose, lead: list[int]) -> dict[int, Array]:
        """By action, without repeats."""
        distinct: dict[tuple[int, ...], int] = {}
        for side in (FORWARD, LEFT, RIGHT):
            poses = self.routes[train].keeping(side, pose, SLACK)
            distinct.setdefault((*lead, *(self.numbers[x] for x in poses)), side)
        return {side: np.array(way) for way, side in distinct.items()}


def _soonness(step: int) -> float:
    return 0.0 if step == NEVER else 5 / (4 + step)
