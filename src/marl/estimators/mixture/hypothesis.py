"""One hypothesis: an extended Kalman filter, and what its history has taught it about the sea.

The hypotheses about one target are the columns of a table (see `lanes`). This file names its rows.
Checkpoints store the table whole, so the order of the rows is part of their format.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import Filters, Lanes, at_least
from marl.core.random import uniform
from marl.core.records import Record, record_type
from marl.estimators.covariance import entry

LANES = 16  # hypotheses in a pack
SOURCES = 8  # how many vehicles' runs of echoes and repeats are told apart

# The filter's mean. A range is (1 + SCALE) · √(x² + y² + given depth² + DEPTH) + OFFSET, and one
# by way of the seabed has BOUNCE under the root too. Those two are in m², which keeps the filter
# nearly linear however shallow the target is. CLIMB is the rate of DEPTH.
PARTS = X, Y, VX, VY, DEPTH, SCALE, OFFSET, BOUNCE, CLIMB = tuple(range(9))
SIZE = len(PARTS)
COVARIANCE_END = SIZE + SIZE * (SIZE + 1) // 2  # its lower triangle follows the mean
(
    WEIGHT,  # 0 in a free column
    GRACE,  # a fading factor on the weight when hypotheses are dropped, which shelters new ones
    NOISE,  # the variance of a direct range
    NOISE_EVIDENCE,  # how many ranges that rests on
    ECHO_ONSET,  # the chance that a run of echoes starts
    ECHO_STAY,  # the chance that it goes on
    BOUNCE_RATE,  # the chance that a range outside such a run comes by way of the seabed
    LAG,  # the seconds by which ranges are older than they say
    SWERVE,  # how fast the course diffuses, in rad²/s
    DIVE,  # the square of its usual vertical speed (see `diving`)
    TURNS,  # how many manoeuvres of each kind it has supposed lately
    HALTS,
    SURGES,
    SINCE,  # the seconds since the last of them
    OLD_VX,  # the velocity before it
    OLD_VY,
    ECHO,  # for each source, how much too long its last range was; 0 outside a run of echoes
) = range(COVARIANCE_END, COVARIANCE_END + 17)
ROWS = ECHO + SOURCES

# What the hypotheses about one target share.
#   x, y            the origin of their positions, kept near the vehicle so that float32 is enough
#   given           the last depth given, or 0 if none has been
#   slant           the last range
#   from_x, from_y  where it was taken
#   sail_x, sail_y  the velocity of the vehicle that took it
#   step            the seconds between the last two updates
#   watched         the seconds over which manoeuvres have been counted
#   missed          those since the last range in which the target should have been heard
TRACK = record_type(
    "x y given slant from_x from_y sail_x sail_y step watched missed",
    random=(np.uint64, (1,)),
)

GOLDEN = (math.sqrt(5) - 1) / 2  # steps of this share of a circle leave the evenest gaps


@kernel
def cov(first: int, second: int) -> int:
    return entry(PARTS, first, second)


@kernel
def make_certain(one: Filters, part: int, value: float) -> None:
    """Set a part of the mean, with no variance and no covariances."""
    one[part] = value
    for other in range(SIZE):
        one[cov(part, other)] = 0.0


@kernel
def multiply(filters: Filters, part: int, factor: Lanes) -> None:
    """Multiply a part of the mean, and with it its variance and covariances."""
    filters[part] *= factor
    filters[cov(part, part)] *= factor
    for other in range(SIZE):
        filters[cov(part, other)] *= factor


@kernel
def variance_of_square(mean: float, deviation: float) -> float:
    return 4 * mean**2 * deviation**2 + 2 * deviation**4


@kernel
def draw(track: Record) -> float:
    """A uniform number from the track's own generator."""
    return uniform(track.random, 0, 0.0, 1.0)


@kernel
def squared_depth(filters: Filters, track: Record) -> Lanes:
    return at_least(filters[DEPTH] + track.given**2, 0.0)
