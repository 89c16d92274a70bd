"""The layout of a railway: where a train can go from each cell, and where the junctions are."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from marl.core.spaces import Array

Cell: TypeAlias = tuple[int, int]  # row, column
Pose: TypeAlias = tuple[Cell, int]  # a cell, and the heading with which a train entered it
Traffic: TypeAlias = dict[Cell, int]  # the heading of the train in each occupied cell

LEFT, FORWARD, RIGHT, STOP = ACTIONS = range(4)
MOVES = (LEFT, FORWARD, RIGHT)
OFFSETS = ((-1, 0), (0, 1), (1, 0), (0, -1))  # by heading: north, east, south, west


class Journey(NamedTuple):
    start: Pose
    target: Cell


@dataclass(frozen=True)
class Cluster:
    """Junctions that track joins directly. One signal guards them all."""

    cells: frozenset[Cell]
    entries: tuple[Pose, ...]  # the poses outside that lead in


class Track:
    def __init__(self, grid: Array) -> None:
        """Flatland's grid: 16 bits a cell, one for each heading in and heading out, north first."""
        self.grid = grid
        self.exits: dict[Pose, dict[int, Pose]] = {}  # by the action that takes each
        self.junctions: set[Cell] = set()
        for row, column in np.argwhere(grid).tolist():
            cell, bits = (row, column), int(grid[row, column])
            if bits.bit_count() > 2:
                self.junctions.add(cell)
            for heading in range(4):
                if ways := ways_out(bits, heading):
                    actions = [(way - heading + 1) % 4 for way in ways]
                    poses = [(neighbour(cell, way), way) for way in ways]
                    exits = zip(actions if len(ways) > 1 else [FORWARD], poses, strict=True)
                    self.exits[cell, heading] = dict(sorted(exits))
        self.sources: dict[Pose, list[Pose]] = {}
        for pose, exits_here in self.exits.items():
            for after in exits_here.values():
                self.sources.setdefault(after, []).append(pose)
        self.forks = {pose for pose, exits_here in self.exits.items() if len(exits_here) > 1}
        self.clusters = self._find_clusters()

    def junction_ahead(self, pose: Pose) -> Pose | None:
        """Where a pose's lone exit leads, if that is into a junction."""
        if pose in self.forks:
            return None
        after = self.exits[pose][FORWARD]
        return after if after[0] in self.junctions else None

    def _find_clusters(self) -> list[Cluster]:
        clusters, unseen = [], set(self.junctions)
        while unseen:
            unseen.remove(first := min(unseen))
            cells, entries = [first], set()
            for cell in cells:  # it grows as more are found
                for source in (x for way in range(4) for x in self.sources.get((cell, way), ())):
                    if source[0] not in self.junctions:
                        entries.add(source)
                    elif source[0] in unseen:
                        unseen.remove(source[0])
                        cells.append(source[0])
            clusters.append(Cluster(frozenset(cells), tuple(sorted(entries))))
        return clusters


def ways_out(bits: int, heading: int) -> list[int]:
    """The headings with which a train can leave a cell."""
    return [way for way in range(4) if bits >> (15 - 4 * heading - way) & 1]


def neighbour(cell: Cell, heading: int) -> Cell:
    down, right = OFFSETS[heading % 4]
    return cell[0] + down, cell[1] + right
