"""The kernels of the smoother: a linear state-space model, with a switch at each row.

One switch says what kind of range the row has, and another whether the target manoeuvred just
before it. Each is drawn with the whole track integrated out, by joining a Kalman filter of the past
to an information filter of the future (Gerlach, Carter and Kohn's method).

The state is the distance from its prior mean. What the future says of a state x is the pair
(`precision`, `pull`): its log-likelihood is pull·x − x·precision·x / 2, plus a constant.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, record_type
from marl.core.spaces import Array

# DEEPER, SCALE and OFFSET correct the given depth and the ranges. LEAD is as in `survey`. SLOW is
# an error that neighbouring ranges share, as from the water or from the vehicle's own position.
X, Y, DEEPER, VX, VY, SINKING, SCALE, OFFSET, LEAD, SLOW = range(STATES := 10)
SLOW_SECONDS = 300.0  # how long that error lasts
SINKING_SECONDS = 1000.0  # the first vertical speed is what its wander gives in this time
KICKS = 8

# `seconds` have passed since the row before. The range, made linear, is `slope`·state + `bias`,
# with `variance` beyond the noise. `value` is NaN if there is none.
ROW = record_type("seconds value curvature bias variance", kind=int, turned=bool)
# The deviations: of a range, of its slow error, of a manoeuvre's change in velocity, and per √s of
# the wander of the velocity, of the depth and of the vertical speed.
LEVELS = NOISE, SLOW_NOISE, MANOEUVRE, WANDER, DRIFT, DIVE = range(6)


@kernel
def write_kicks(kicks: Array, seconds: float, velocity: float) -> None:
    """Four independent pushes on the state, as the velocity gains this variance in an interval."""
    for axis in range(2):
        write_pair(kicks, axis, seconds, velocity)


@kernel
def write_pair(kicks: Array, axis: int, seconds: float, velocity: float) -> None:
    kicks[2 * axis, VX + axis] = math.sqrt(velocity)
    kicks[2 * axis, X + axis] = math.sqrt(velocity) * seconds / 2
    kicks[2 * axis + 1, X + axis] = math.sqrt(velocity / 12) * seconds


@kernel
def write_motion(kicks: Array, row: Record, levels: Array, turned: bool) -> None:
    velocity = levels[WANDER] ** 2 * row.seconds + turned * levels[MANOEUVRE] ** 2
    write_kicks(kicks, row.seconds, velocity)
    write_pair(kicks, DEEPER, row.seconds, levels[DIVE] ** 2 * row.seconds)
    kicks[6, DEEPER] = levels[DRIFT] * math.sqrt(row.seconds)
    kicks[7, SLOW] = levels[SLOW_NOISE] * math.sqrt(-math.expm1(-2 * row.seconds / SLOW_SECONDS))


@kernel
def project(matrix: Array, vector: Array, direction: Array, out: Array) -> tuple[float, float]:
    """Write matrix·direction to `out`, and give direction·vector and direction·out."""
    along = square = 0.0
    for i in range(STATES):
        total = 0.0
        for j in range(STATES):
            total += matrix[i, j] * direction[j]
        out[i] = total
        along += direction[i] * vector[i]
        square += direction[i] * total
    return along, square


@kernel
def add(matrix: Array, vector: Array, direction: Array, outer: float, along: float) -> None:
    """Add multiples of a direction's outer product to a matrix, and of itself to a vector."""
    for i in range(STATES):
        vector[i] += along * direction[i]
        for j in range(STATES):
            matrix[i, j] += outer * direction[i] * direction[j]


@kernel
def move(matrix: Array, vector: Array, to: int, source: int, seconds: float) -> None:
    """The motion, which adds `seconds` × three states to three others, or its transpose."""
    fading = math.exp(-seconds / SLOW_SECONDS)
    vector[SLOW] *= fading
    for i in range(STATES):
        matrix[SLOW, i] *= fading
        matrix[i, SLOW] *= fading
    for axis in range(3):
        vector[to + axis] += seconds * vector[source + axis]
        for i in range(STATES):
            matrix[to + axis, i] += seconds * matrix[source + axis, i]
        for i in range(STATES):
            matrix[i, to + axis] += seconds * matrix[i, source + axis]


@kernel
def loosen(precision: Array, pull: Array, kicks: Array, scratch: Array) -> float:
    """Integrate out random pushes, and give what they add to the log-likelihood."""
    gain = 0.0
    for kick in kicks:
        along, square = project(precision, pull, kick, scratch)
        add(precision, pull, scratch, -1 / (1 + square), -along / (1 + square))
        gain += (along**2 / (1 + square) - math.log1p(square)) / 2
    return gain


@kernel
def first_doubt(doubt: Array, levels: Array) -> Array:
    """The deviation of each state before any range. `doubt` has those that no level sets."""
    first = doubt.copy()
    first[SINKING], first[SLOW] = levels[DIVE] * math.sqrt(SINKING_SECONDS), levels[SLOW_NOISE]
    return first


@kernel
def range_variance(row: Record, levels: Array) -> float:
    return float(levels[NOISE] ** 2 + row.curvature + row.variance)


@kernel
def hear(precision: Array, pull: Array, row: Record, slope: Array, levels: Array) -> float:
    """Add a row's range to what the future says, and give the constant that it adds."""
    if math.isnan(row.value):
        return 0.0
    value, variance = row.value - row.bias, range_variance(row, levels)
    add(precision, pull, slope, 1 / variance, value / variance)
    return float(-(value**2 / variance + math.log(variance)) / 2)


@kernel
def look_back(
    rows: Array, slopes: Array, levels: Array, doubt: Array, precisions: Array, pulls: Array
) -> float:
    """Write what later rows say of each row's state, and give the log's log-likelihood."""
    precision, pull = np.zeros((STATES, STATES)), np.zeros(STATES)
    kicks, scratch, total = np.zeros((KICKS, STATES)), np.zeros(STATES), 0.0
    for index in range(len(rows) - 1, -1, -1):
        row = rows[index]
        for i in range(STATES):
            pulls[index, i] = pull[i]
            for j in range(STATES):
                precisions[index, i, j] = precision[i, j]
        total += hear(precision, pull, row, slopes[index], levels)
        write_motion(kicks, row, levels, row.turned)
        total += loosen(precision, pull, kicks, scratch)
        move(precision, pull, VX, X, row.seconds)
    return total + loosen(precision, pull, np.diag(first_doubt(doubt, levels)), scratch)


@kernel
def join(mean: Array, cov: Array, precision: Array, pull: Array) -> tuple[Array, Array]:
    """What the future says of a push on the state, once the state itself is integrated out."""
    inverse = np.linalg.inv(np.eye(STATES) + precision @ cov)
    return inverse @ precision, inverse @ (pull - precision @ mean)


@kernel
def sweep(
    rows: Array,
    slopes: Array,
    levels: Array,
    doubt: Array,
    precisions: Array,
    pulls: Array,
    turn_rate: float,
    kinds: Array,
    chances: Array,
    draws: Array,
    means: Array,
    covs: Array,
) -> None:
    """Draw every row's switches afresh, and write its smoothed state. Call `look_back` first.

    `kinds` is [kind, (bias, variance)], `chances` [kind], and `draws` uniform, [row, 2].
    """
    mean, cov = np.zeros(STATES), np.diag(first_doubt(doubt, levels) ** 2)
    kicks, scratch = np.zeros((KICKS, STATES)), np.zeros(STATES)
    for index in range(len(rows)):
        row, slope = rows[index], slopes[index]
        move(cov, mean, X, VX, row.seconds)
        write_motion(kicks, row, levels, False)
        for kick in kicks:
            add(cov, mean, kick, 1.0, 0.0)

        precision, pull = precisions[index].copy(), pulls[index].copy()
        hear(precision, pull, row, slope, levels)
        precision, pull = join(mean, cov, precision, pull)
        write_kicks(kicks, row.seconds, levels[MANOEUVRE] ** 2)
        evidence = min(loosen(precision, pull, kicks[:4], scratch), 100.0)
        odds = math.expm1(min(turn_rate * row.seconds, 100.0)) * math.exp(evidence)
        row.turned = draws[index, 0] * (1 + odds) < odds
        for kick in kicks[:4]:
            add(cov, mean, kick, 1.0 * row.turned, 0.0)

        # The state, going by all the other ranges.
        spread = np.linalg.inv(np.eye(STATES) + cov @ precisions[index]) @ cov
        best = mean + spread @ (pulls[index] - precisions[index] @ mean)
        if not math.isnan(row.value):
            expected, variance = project(spread, best, slope, scratch)
            variance = max(variance, 0.0) + levels[NOISE] ** 2 + row.curvature
            row.kind = draw_kind(row.value - expected, variance, kinds, chances, draws[index, 1])
            row.bias, row.variance = kinds[row.kind, 0], kinds[row.kind, 1]
            correct(mean, cov, row, slope, levels, scratch)
            correct(best, spread, row, slope, levels, scratch)
        for i in range(STATES):
            means[index, i] = best[i]
            for j in range(STATES):
                covs[index, i, j] = spread[i, j]


@kernel
def correct(
    mean: Array, cov: Array, row: Record, slope: Array, levels: Array, scratch: Array
) -> None:
    expected, variance = project(cov, mean, slope, scratch)
    variance += range_variance(row, levels)
    add(cov, mean, scratch, -1 / variance, (row.value - row.bias - expected) / variance)


@kernel
def draw_kind(residual: float, variance: float, kinds: Array, chances: Array, draw: float) -> int:
    totals, total = np.zeros(len(kinds)), 0.0
    for kind in range(len(kinds)):
        square = variance + kinds[kind, 1]
        density = math.exp(-((residual - kinds[kind, 0]) ** 2) / square / 2) / math.sqrt(square)
        total += chances[kind] * density
        totals[kind] = total
    for kind in range(len(kinds)):
        if draw * total < totals[kind]:
            return kind
    return len(kinds) - 1  # nothing explains it
