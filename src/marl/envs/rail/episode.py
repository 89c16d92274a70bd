"""One episode: Flatland's moves, and the rewards. A subclass says who decides, and on what."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from marl.envs.rail.blame import Blame
from marl.envs.rail.routes import Routes
from marl.envs.rail.settings import RailwaySettings
from marl.envs.rail.track import STOP, Pose, Track

if TYPE_CHECKING:
    from marl.envs.rail.simulator import Simulator

STEP_REWARD = -0.3
ARRIVAL_REWARD = 20.0
BLAME_REWARD = -10.0
MOST_STUCK = 4  # so many stuck trains end the episode


class Episode(ABC):
    OBSERVATION_SIZE: ClassVar[int]
    DECISIONS: ClassVar[tuple[str, ...]]  # their kinds

    # `_look_around` writes these.
    valid: list[list[int]]  # each train's valid actions
    deciding: dict[int, str]  # the trains that have a decision to make, and its kind
    observations: dict[int, list[float]]  # any other train sees zeros

    def __init__(self, simulator: "Simulator", settings: RailwaySettings, training: bool) -> None:
        self.simulator, self.settings = simulator, settings
        self.steps, self.strict = settings.episode_steps, settings.strict or training
        self.journeys = simulator.journeys
        self.trains = range(len(self.journeys))
        self.track = Track(simulator.grid)
        targets = {journey.target for journey in self.journeys}
        routes = {target: Routes(self.track, target) for target in targets}
        self.routes = [routes[journey.target] for journey in self.journeys]
        self.blame = Blame(self.track, len(self.trains))
        self.time = 0
        self.poses: list[Pose | None] = [None for _ in self.trains]
        self.arrived: set[int] = set()
        self.finished: set[int] = set()  # arrived or stuck
        self.turns: list[bool] = []  # for each move from a fork
        self.red: set[Pose] = set()  # where a signal holds a train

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

    @abstractmethod
    def begin(self) -> None:
        """Get ready for the first step. The episode is `feasible`."""

    @abstractmethod
    def script(self, policy: str) -> list[int]:
        """Each train's action under a scripted policy."""

    def step(self, actions: Sequence[int]) -> list[float]:
        """Returns each train's reward."""
        actions = [STOP if train in self.finished else actions[train] for train in self.trains]
        rewards = [0.0 if train in self.finished else STEP_REWARD for train in self.trains]
        moves = self._moves(actions)
        before, self.poses = self.poses, self.simulator.step(moves)
        self.time += 1
        for train in self.simulator.arrived() - self.arrived:
            self.arrived.add(train)
            rewards[train] += ARRIVAL_REWARD
        if self.strict:
            stuck = self.blame.judge(self.time, moves, self.valid, before, self.poses)
            for train, blamed in stuck.items():
                rewards[train] += STEP_REWARD * (self.steps - self.time) + blamed * BLAME_REWARD
        self.finished = self.arrived | self.blame.stuck
        self._look_around()
        return rewards

    @abstractmethod
    def _moves(self, actions: Sequence[int]) -> Sequence[int]:
        """Flatland's actions for the policy's."""

    @abstractmethod
    def _look_around(self) -> None:
        """Find each train's valid actions, who decides, and what they see."""
