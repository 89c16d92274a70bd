"""One hypothesis: an extended Kalman filter, and what its history has taught it about the sea.

The hypotheses about one target are the columns of a table (see `lanes`). This file names its rows.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.random import uniform
from marl.core.records import Record, record_type
from marl.navigation.estimators.lanes import Filters, Lanes, at_least, sqrt

SOURCES = 8  # how many vehicles' runs of echoes and repeats are told apart

# The filter's mean. A range is (1 + SCALE) · √(x² + y² + given depth² + DEPTH) + OFFSET, and one
# by way of the seabed has BOUNCE under the root too. Those two are in m², which keeps the filter
# nearly linear however shallow the target is.
X, Y, VX, VY, DEPTH, SCALE, OFFSET, BOUNCE = range(8)
SIZE = 8
COVARIANCE = SIZE  # the first row of its lower triangle
(
    WEIGHT,
    GRACE,  # a factor on the weight when hypotheses are dropped, which shelters a new track
    NOISE,  # the variance of a direct range
    NOISE_EVIDENCE,  # how many ranges that rests on
    ECHO_ONSET,  # the chance that a run of echoes starts
    ECHO_STAY,  # the chance that it goes on
    BOUNCE_RATE,  # the chance that a range outside such a run comes by way of the seabed
    SWERVE,  # how fast the course diffuses, in rad²/s
    JITTER,  # how fast the position does, in m²/s
    DIVE,  # how fast the depth does, in m²/s
    TURNS,  # how many manoeuvres of each kind it has supposed lately
    HALTS,
    SURGES,
    SINCE,  # the seconds since the last of them
    OLD_VX,  # the velocity before it
    OLD_VY,
    ECHO,  # for each source, how much too long its last range was; 0 outside a run of echoes
) = range(COVARIANCE + SIZE * (SIZE + 1) // 2, COVARIANCE + SIZE * (SIZE + 1) // 2 + 17)
ROWS = ECHO + SOURCES

# What the hypotheses about one target share. Their positions count from (x, y), which stays near
# the vehicle so that float32 is enough. `given` is the last depth given, or 0. `watched` is the
# seconds over which manoeuvres were counted. Until the first range, `drop_spread` is the standard
# deviation of a drop position at (x, y), or 0. `slants` holds each source's last range.
TRACK = record_type(
    "x y given reach watched drop_spread",
    slants=(float, SOURCES),
    random=(np.uint64, (1,)),
)

GOLDEN = (math.sqrt(5) - 1) / 2  # steps of this size round a circle leave the evenest gaps


@kernel
def cov(first: int, second: int) -> int:
    """The row that holds the covariance of two parts of the mean."""
    high, low = max(first, second), min(first, second)
    return COVARIANCE + (high * (high + 1) >> 1) + low


@kernel
def draw(track: Record) -> float:
    """A uniform number from the track's own generator."""
    return uniform(track.random, 0, 0.0, 1.0)


@kernel
def depth_of(filters: Filters, track: Record) -> Lanes:
    return sqrt(at_least(filters[DEPTH] + track.given**2, 0.0))
