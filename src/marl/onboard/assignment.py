"""Sharing the targets out among the vehicles, as one mind sees them."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.records import Record
from marl.core.spaces import Array
from marl.onboard.minds import Minds

# Costs in metres, each beyond any sum of the ones before it.
UNFOUND = 1e7  # of searching for a target that has no fix
SHARED = 1e9  # of each further vehicle on one target
MOST_DOUBT = 300.0  # metres: a target is no more urgent for being more uncertain than this


@kernel
def assign(minds: Minds, which: Array) -> None:
    """Cover as many targets as can be, for the least total distance, among the vehicles not gone.

    A mind that is not shared takes only its own vehicle's part. The others tell it theirs.
    """
    rules, vehicles, estimates = minds.rules[0], minds.vehicles, minds.estimates
    agents, targets = vehicles.shape[1], estimates.shape[1]
    costs = np.empty((agents, targets * -(-agents // targets)))
    present = np.empty(agents, np.int64)
    for mind in range(len(which)):
        if not which[mind]:
            continue
        rows = 0
        for index in range(agents):
            if minds.ages[mind, index] == math.inf:
                continue
            for column in range(costs.shape[1]):
                target = column % targets
                kept = minds.clocks[mind].step > 0 and minds.assigned[mind, index] == target
                cost = price(vehicles[mind, index], estimates[mind, target], rules.urgency)
                costs[rows, column] = cost - kept * rules.commitment + SHARED * (column // targets)
            present[rows] = index
            rows += 1
        owners = cheapest_matching(costs[:rows])
        for column in range(costs.shape[1]):
            if owners[column] == 0 or (owners[column] > 0 and rules.shared_mind):
                minds.assigned[mind, present[owners[column]]] = column % targets


@kernel
def price(vehicle: Record, estimate: Record, urgency: float) -> float:
    if not estimate.fixed:
        return UNFOUND
    doubt = min(math.sqrt(abs(estimate.var_x + estimate.var_y)), MOST_DOUBT)
    return float(distance(vehicle, estimate) - urgency * doubt)


@kernel
def cheapest_matching(costs: Array) -> Array:
    """The row that each column goes to, or −1, by the Hungarian method. Rows are the fewer."""
    rows, columns = costs.shape
    root = columns  # one more column, from which each row's search begins
    owners, came_from = np.full(columns + 1, -1), np.full(columns + 1, -1)
    row_price, column_price = np.zeros(rows), np.zeros(columns + 1)
    slack, reached = np.zeros(columns + 1), np.zeros(columns + 1, np.bool_)
    for row in range(rows):
        # Grow a tree of the cheapest reassignments until it reaches a free column...
        owners[root], at = row, root
        slack[:], reached[:] = math.inf, False
        while owners[at] >= 0:
            reached[at], owner, nearest = True, owners[at], -1
            for column in range(columns):
                if not reached[column]:
                    reduced = costs[owner, column] - row_price[owner] - column_price[column]
                    if not reduced >= slack[column]:  # true of NaN too, so the search still ends
                        slack[column], came_from[column] = reduced, at
                    if nearest < 0 or slack[column] < slack[nearest]:
                        nearest = column
            rise, at = slack[nearest], nearest
            for column in range(columns + 1):
                if reached[column]:
                    row_price[owners[column]] += rise
                    column_price[column] -= rise
                else:
                    slack[column] -= rise
        # ...then shift each row along that path.
        while at != root:
            owners[at] = owners[came_from[at]]
            at = came_from[at]
    return owners
