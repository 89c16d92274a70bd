"""The episodes of `rail`, in which rules work the signals and the departures."""

from collections.abc import Sequence
from functools import cached_property

from marl.envs.rail import expert
from marl.envs.rail.claims import Claims
from marl.envs.rail.departures import Departures
from marl.envs.rail.episode import Episode
from marl.envs.rail.observation import SIZE, Outlook, look_ahead
from marl.envs.rail.settings import RailSettings
from marl.envs.rail.signals import Signals
from marl.envs.rail.track import FORWARD, STOP, Pose


class RuledEpisode(Episode):
    """The rules only say which actions are valid, so a scripted policy is free to ignore them."""

    OBSERVATION_SIZE = SIZE
    DECISIONS = ("fork", "approach")
    settings: RailSettings

    def begin(self) -> None:
        self.signals = Signals(self.track, len(self.trains))
        span = sum(self.track.grid.shape)
        self.departures = Departures(self.journeys, span, self.settings.cautious)
        self._look_around()

    def script(self, policy: str) -> list[int]:
        if policy == "expert":
            return [plan[self.time] if self.time < len(plan) else STOP for plan in self.plans]
        if policy == "greedy":
            ways = zip(self.routes, self.poses, strict=True)
            return [routes.best_action(pose) if pose else FORWARD for routes, pose in ways]
        return [self._shortest_valid(train) for train in self.trains]

    @cached_property
    def plans(self) -> list[list[int]]:
        """The expert's, which are made only if it is asked to drive."""
        return expert.plan(self.journeys, self.routes)

    def _shortest_valid(self, train: int) -> int:
        moves = [action for action in self.valid[train] if action != STOP]
        if len(moves) > 1:
            return min(moves, key=lambda move: self.outlooks[train].branches[move].length)
        return moves[0] if moves else STOP

    def _moves(self, actions: Sequence[int]) -> Sequence[int]:
        at_forks = [actions[train] for train, outlook in self.outlooks.items() if outlook.at_fork]
        self.turns += [action != FORWARD for action in at_forks if action != STOP]
        return actions

    def _look_around(self) -> None:
        self.traffic = dict(pose for pose in self.poses if pose)
        self.valid = [[STOP] for _ in self.trains]
        self.deciding, self.observations = {}, {}
        self.outlooks: dict[int, Outlook] = {}  # of the trains that decide
        self.red = self.signals.red(self.poses, self.time)
        self.claims = Claims(self.track)
        running = {x: pose for x, pose in enumerate(self.poses) if pose and x not in self.finished}
        # Trains with no choice come first, so that their claims bind every train that has one.
        for train in sorted(running, key=lambda train: self._must_decide(running[train])):
            self.departures.note_departure(train)
            self._guide(train, running[train])
        held = {x: self._look(x, self.journeys[x].start) for x in self.departures.held}
        self.departures.release(self.time, self.traffic, self.arrived, held)
        self.observations |= {train: held[train].features(0) for train in self.departures.held}
        for train in self.departures.pending:
            self.valid[train] = [FORWARD]

    def _must_decide(self, pose: Pose) -> bool:
        junction = self.track.junction_ahead(pose)
        return junction[0] not in self.traffic if junction else pose in self.track.forks

    def _guide(self, train: int, pose: Pose) -> None:
        exits = self.track.exits[pose]
        if self._must_decide(pose):
            outlook = self.outlooks[train] = self._look(train, pose)
            self.deciding[train] = "fork" if outlook.at_fork else "approach"
            self.observations[train] = outlook.features(-1 if pose in self.red else 1)
            if pose not in self.red:
                self.valid[train] = outlook.valid_actions()
        elif exits[FORWARD][0] not in self.traffic:
            self.valid[train] = [FORWARD]
        for action in self.valid[train] if self.settings.cautious else ():
            if action != STOP:
                self.claims.add(exits[action], self.journeys[train].target)

    def _look(self, train: int, pose: Pose) -> Outlook:
        return look_ahead(pose, self.routes[train], self.traffic, self.claims, len(self.trains))
