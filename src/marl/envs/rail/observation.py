"""What a train sees of the branches ahead, and which actions that leaves it."""

from typing import NamedTuple

from marl.envs.rail.claims import Claims
from marl.envs.rail.routes import Route, Routes
from marl.envs.rail.track import FORWARD, MOVES, STOP, Pose, Track, Traffic

SIZE = 30


class Branch(NamedTuple):
    """Eight features of the shortest route through a branch. The defaults mean there is none."""

    reachable: float = 0.0
    length: float = -1.0  # relative to the longest branch
    contested: float = 0.0  # a conflict up to the first fork, or any train on the first cell
    opposed: float = 0.0  # an oncoming train on the stretch before the next junction
    distant_share: float = 0.0  # of the trains that contest it, those that do not oppose it
    conflicts: float = 0.0  # on the whole route, per train
    fork_conflicts: float = 0.0  # those on forks or crosswise, per fork
    to_junction: float = 0.0  # as a share of the route


ABSENT = Branch()
UNREACHABLE = Branch(to_junction=-1.0)


class Outlook(NamedTuple):
    branches: list[Branch]  # left, forward, right
    parallel: list[bool]  # for each: another branch has the same junction as its first
    at_fork: bool

    def features(self, signal: int) -> list[float]:
        """The observation. The signal is 1 for green, −1 for red, and 0 before release."""
        parallel = self.parallel if signal else [False] * len(MOVES)
        left, forward, right = self.branches
        return [*left, *forward, *right, signal, not signal, 1 if self.at_fork else -1, *parallel]

    def valid_actions(self) -> list[int]:
        """At a green signal."""
        reachable = [(move, x) for move, x in enumerate(self.branches) if x.reachable]
        clear = [move for move, x in reachable if not x.contested]
        # On parallel tracks a train can pull in, and let the one that contests them pass.
        fallbacks = [move for move, x in reachable if not x.opposed and self.parallel[move]]
        if self.at_fork:
            return clear or fallbacks[:1] or [STOP]
        return [FORWARD, STOP] if clear or fallbacks else [STOP]


def look_ahead(
    pose: Pose, routes: Routes, traffic: Traffic, claims: Claims, trains: int
) -> Outlook:
    """The branches from this cell or, on an approach, from the junction ahead."""
    track = routes.track
    junction = track.junction_ahead(pose)
    exits = track.exits[junction or pose]
    found = {move: route for move, first in exits.items() if (route := routes.route(first))}
    lead = 2 if junction else 1
    longest = lead + max((len(route.poses) for route in found.values()), default=0)
    others = traffic.copy()
    others.pop(pose[0], None)  # a route may loop back through the train's own cell
    branches = [UNREACHABLE if move in exits else ABSENT for move in MOVES]
    for move, route in found.items():
        cells = len(route.poses)
        near, opposed, conflicts, on_forks = _scan(route, track, others)
        if (place := claims.first_against(route)) is not None:
            near, opposed = max(near, 1), max(opposed, place < route.first_junction)
        branches[move] = Branch(
            reachable=1.0,
            length=(lead + cells) / longest,
            contested=min(1, near),
            opposed=min(1, opposed),
            distant_share=(near - opposed) / max(1, near),
            conflicts=conflicts / trains,
            fork_conflicts=on_forks / route.forks if route.forks else 0.0,
            to_junction=(1 if junction else route.first_junction + 1) / cells,
        )
    ends = {move: route.poses[route.first_junction][0] for move, route in found.items()}
    parallel = [move in ends and [*ends.values()].count(ends[move]) > 1 for move in MOVES]
    return Outlook(branches, parallel, pose in track.forks)


def _scan(route: Route, track: Track, traffic: Traffic) -> tuple[int, int, int, int]:
    """Count the trains on a route. A conflict is one whose heading is not the route's."""
    near = opposed = conflicts = on_forks = 0
    for place, (cell, heading) in enumerate(route.poses[:-1]):
        if cell not in traffic:
            continue
        if turn := (traffic[cell] - heading) % 4:
            near += place <= route.first_fork
            opposed += turn == 2 and place < route.first_approach
            conflicts += 1
            on_forks += ((cell, heading) in track.forks) + (turn != 2)
        else:
            near += place == 0
    return near, opposed, conflicts, on_forks
