"""Hand-built track."""

from itertools import pairwise

import numpy as np

from marl.envs.rail.track import Track

NORTH, EAST, SOUTH, WEST = range(4)
HEADINGS = {(-1, 0): NORTH, (0, 1): EAST, (1, 0): SOUTH, (0, -1): WEST}


def lay(*lines):
    """Each line is a list of adjacent cells, whose inner ones get track in both directions."""
    grid = np.zeros((12, 12), np.uint16)
    for line in [*lines, *(line[::-1] for line in lines)]:
        ways = [HEADINGS[b[0] - a[0], b[1] - a[1]] for a, b in pairwise(line)]
        for cell, (entering, leaving) in zip(line[1:], pairwise(ways), strict=False):
            grid[cell] |= 0x8000 >> (4 * entering + leaving)
    return Track(grid)


def passing_loop():
    """A line along row 2, with a loop through row 1.

    1          3 4 5 6
    2      1 2 3 4 5 6 7 8 9 10
    """
    loop = [(2, 2), (2, 3), *((1, column) for column in range(3, 7)), (2, 6), (2, 7)]
    return lay([(2, column) for column in range(12)], loop)


def double_junction():
    """A line along row 2, with spurs to the north at column 4 and to the south at column 5."""
    north, south = [(2, 3), (2, 4), (1, 4), (0, 4)], [(2, 6), (2, 5), (3, 5), (4, 5)]
    return lay([(2, column) for column in range(12)], north, south)
