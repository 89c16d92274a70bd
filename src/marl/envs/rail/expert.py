"""A central planner: trains are planned one by one, each around the plans before it."""

import heapq
from collections.abc import Sequence
from typing import TypeAlias

from marl.envs.rail.routes import Routes
from marl.envs.rail.track import FORWARD, STOP, Cell, Journey, Pose

FIRST_ENTRY = 2  # Flatland spends the first step making trains ready

Node: TypeAlias = tuple[Pose | None, int]  # where a train is, or None before it departs, and when


def plan(journeys: Sequence[Journey], routes: Sequence[Routes]) -> list[list[int]]:
    """Each train's actions from the first step to its arrival. The shortest trips choose first."""
    reserved: dict[tuple[Cell, int], int] = {}  # the train in a cell at a time
    plans: list[list[int]] = [[] for _ in journeys]
    for train in sorted(range(len(journeys)), key=lambda x: routes[x].distance[journeys[x].start]):
        for action, (pose, time) in _search(journeys[train].start, routes[train], reserved):
            plans[train].append(action)
            if pose:
                reserved[pose[0], time] = train
    return plans


def _search(
    start: Pose, routes: Routes, reserved: dict[tuple[Cell, int], int]
) -> list[tuple[int, Node]]:
    """A* for the earliest arrival. It always ends, as a train can wait until the map is empty."""
    node: Node = (None, 0)
    came_by: dict[Node, tuple[int, Node]] = {}
    frontier: list[tuple[int, int, int, Node]] = []
    while node[0] is None or routes.distance[node[0]]:
        pose, time = node
        entry = {FORWARD: start} if time + 1 >= FIRST_ENTRY else {}
        moves = routes.track.exits[pose] if pose else entry
        for action, after in [(STOP, pose), *moves.items()]:
            if (after, time + 1) in came_by:
                continue
            if after and (after not in routes.distance or _collides(pose, after, time, reserved)):
                continue
            came_by[after, time + 1] = action, node
            left = routes.distance[after] if after else routes.distance[start] + 1
            heapq.heappush(frontier, (time + 1 + left, left, len(came_by), (after, time + 1)))
        *_, node = heapq.heappop(frontier)
    path = []
    while node in came_by:
        action, before = came_by[node]
        path.append((action, node))
        node = before
    return path[::-1]


def _collides(
    pose: Pose | None, after: Pose, time: int, reserved: dict[tuple[Cell, int], int]
) -> bool:
    """Whether a move ends in a reserved cell, or swaps places with another train."""
    ahead = reserved.get((after[0], time))
    swaps = pose is not None and ahead is not None and reserved.get((pose[0], time + 1)) == ahead
    return swaps or (after[0], time + 1) in reserved
