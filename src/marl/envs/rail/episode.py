"""One episode: the rules between Flatland's moves and the policy's decisions."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from marl.envs.rail import expert
from marl.envs.rail.blame import Blame
from marl.envs.rail.claims import Claims
from marl.envs.rail.departures import Departures
from marl.envs.rail.observation import Outlook, look_ahead
from marl.envs.rail.routes import Routes
from marl.envs.rail.settings import RailSettings
from marl.envs.rail.signals import Signals
from marl.envs.rail.track import FORWARD, STOP, Pose, Track

if TYPE_CHECKING:
    from marl.envs.rail.simulator import Simulator

STEP_REWARD = -0.3
ARRIVAL_REWARD = 20.0
BLAME_REWARD = -10.0
MOST_STUCK = 4  # so many stuck trains end the episode


class Episode:
    """The rules only say which actions are valid, so a scripted policy is free to ignore them."""

    def __init__(self, simulator: "Simulator", settings: RailSettings, training: bool) -> None:
        self.simulator, self.settings = simulator, settings
        self.steps, self.strict = settings.episode_steps, settings.strict or training
        self.journeys = simulator.journeys
        self.trains = range(len(self.journeys))
        self.track = Track(simulator.grid)
        targets = {journey.target for journey in self.journeys}
        routes = {target: Routes(self.track, target) for target in targets}
        self.routes = [routes[journey.target] for journey in self.journeys]
        self.signals = Signals(self.track, len(self.trains))
        self.departures = Departures(self.journeys, sum(simulator.grid.shape), settings.cautious)
        self.blame = Blame(self.track, len(self.trains))
        self.time = 0
        self.poses: list[Pose | None] = [None for _ in self.trains]
        self.arrived: set[int] = set()
        self.finished: set[int] = set()  # arrived or stuck
        self.turns: list[bool] = []  # for each move from a fork
        self._apply_rules()

    @property
    def feasible(self) -> bool:
        """No rail ends in the open, and every train can reach its target."""
        closed = self.track.sources.keys() <= self.track.exits.keys()
        trips = zip(self.journeys, self.routes, strict=True)
        return closed and all(journey.start in routes.distance for journey, routes in trips)

    @property
    def over(self) -> bool:
        gridlocked = len(self.blame.stuck) >= MOST_STUCK
        return gridlocked or self.time >= self.steps or len(self.finished) == len(self.trains)

    @cached_property
    def plans(self) -> list[list[int]]:
        """The expert's, which are made only if it is asked to drive."""
        return expert.plan(self.journeys, self.routes)

    def step(self, actions: Sequence[int]) -> list[float]:
        """Returns each train's reward."""
        actions = [STOP if train in self.finished else actions[train] for train in self.trains]
        rewards = [0.0 if train in self.finished else STEP_REWARD for train in self.trains]
        at_forks = [actions[train] for train, outlook in self.deciding.items() if outlook.at_fork]
        self.turns += [action != FORWARD for action in at_forks if action != STOP]
        before, self.poses = self.poses, self.simulator.step(actions)
        self.time += 1
        for train in self.simulator.arrived() - self.arrived:
            self.arrived.add(train)
            rewards[train] += ARRIVAL_REWARD
        if self.strict:
            stuck = self.blame.judge(self.time, actions, self.valid, before, self.poses)
            for train, blamed in stuck.items():
                rewards[train] += STEP_REWARD * (self.steps - self.time) + blamed * BLAME_REWARD
        self.finished = self.arrived | self.blame.stuck
        self._apply_rules()
        return rewards

    def _apply_rules(self) -> None:
        """Find each train's valid actions, and the observations of those that decide or wait."""
        self.traffic = dict(pose for pose in self.poses if pose)
        self.valid = [[STOP] for _ in self.trains]
        self.deciding: dict[int, Outlook] = {}
        self.observations: dict[int, list[float]] = {}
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
            outlook = self.deciding[train] = self._look(train, pose)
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
