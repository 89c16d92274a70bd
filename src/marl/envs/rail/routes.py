"""Shortest ways to one target. They ignore other trains, so each is worked out once."""

import math
from dataclasses import dataclass

from marl.envs.rail.track import FORWARD, RIGHT, Cell, Pose, Track


@dataclass(frozen=True)
class Route:
    """Places along it are indices into `poses`. One that does not exist is the target's."""

    poses: list[Pose]  # from its first cell to the target, both included
    forks: int
    first_fork: int
    first_junction: int
    first_approach: int  # the first cell whose successor is a junction


class Routes:
    def __init__(self, track: Track, target: Cell) -> None:
        self.track = track
        # Moves to the target, from every pose that can reach it.
        self.distance = {(target, way): 0 for way in range(4) if (target, way) in track.exits}
        reached = list(self.distance)
        for pose in reached:  # it grows, breadth first
            for source in track.sources.get(pose, ()):
                if source not in self.distance:
                    self.distance[source] = self.distance[pose] + 1
                    reached.append(source)
        self._routes: dict[Pose, Route] = {}

    def best_action(self, pose: Pose) -> int:
        """The move along the shortest way. Ties go to left, then forward."""
        exits, far = self.track.exits[pose], len(self.distance)
        return min(exits, key=lambda action: self.distance.get(exits[action], far))

    def route(self, first: Pose) -> Route | None:
        if first in self.distance and first not in self._routes:
            self._routes[first] = self._follow(first)
        return self._routes.get(first)

    def keeping(self, side: int, pose: Pose, slack: int) -> list[Pose]:
        """From a pose to the target, to the LEFT or RIGHT at forks, for `slack` more moves at most.

        FORWARD gives the shortest way.
        """
        poses, left = [pose], self.distance[pose] + (side != FORWARD) * slack
        while self.distance[poses[-1]]:
            exits, left = self.track.exits[poses[-1]], left - 1
            fitting = [move for move, x in exits.items() if self.distance.get(x, math.inf) <= left]
            poses.append(exits[fitting[-1 if side == RIGHT else 0]])
        return poses

    def _follow(self, first: Pose) -> Route:
        track, poses, end = self.track, self.keeping(FORWARD, first, 0), self.distance[first]
        forks = [place for place in range(end) if poses[place] in track.forks]
        junctions = [place for place in range(end) if poses[place][0] in track.junctions]
        approaches = [place - 1 for place in junctions if place]
        return Route(
            poses, len(forks), *(min(x, default=end) for x in (forks, junctions, approaches))
        )
