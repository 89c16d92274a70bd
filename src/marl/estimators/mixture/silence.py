"""What a silence says: the target is seldom where it would have been heard.

It tells a track from its mirror image, which the ranges from a gentle curve cannot.
"""

import math

from marl.core.kernel import kernel
from marl.core.lanes import at_least, at_most, pack, sqrt, total
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.covariance import normalise
from marl.estimators.mixture import hypothesis as h
from marl.estimators.mixture.hypothesis import WEIGHT, X, Y, cov

# A target within earshot goes unheard for t seconds with the chance (1 + t / PAUSE) ** -TAIL.
PAUSE, TAIL = 150.0, 3.0
EDGE = 30.0  # the metres over which hearing fades
# So few ranges before a silence are far likelier to be false.
FEW, FALSE_START = 4, 1e4


@kernel
def heed(table: Array, track: Record, listeners: Array, earshot: float, seconds: float) -> None:
    """Weigh the hypotheses by a step in which none of the listeners had a range."""
    answers = 1 - math.exp(-TAIL * seconds / (PAUSE + track.missed))
    heard = pack(table, 0)[h.GRACE] * 0.0
    for at in range(len(table)):
        filters = pack(table, at)
        width = sqrt(at_least(filters[cov(X, X)] + filters[cov(Y, Y)], 0.0) + EDGE**2)
        near = width * 0.0
        for vehicle in listeners:
            x, y = filters[X] - (vehicle.x - track.x), filters[Y] - (vehicle.y - track.y)
            near = at_least(near, 0.5 + 0.5 * (earshot - sqrt(x * x + y * y)) / width)
        heard += filters[WEIGHT] * at_most(near, 1.0)
        filters[WEIGHT] *= 1 - answers * at_most(near, 1.0)
    track.missed += seconds * total(heard)
    normalise(table, WEIGHT)


@kernel
def suspicion(track: Record, estimate: Record) -> float:
    """The factor by which the latest silence has raised the odds that the whole track is wrong."""
    young = estimate.ranges < FEW and track.missed > PAUSE
    return float((1 + track.missed / PAUSE) ** TAIL * (FALSE_START if young else 1.0))
