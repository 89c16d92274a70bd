"""The kernels of the smoother: a linear state-space model, with a switch at each row.

One switch says what kind of range the row has, and another whether the target manoeuvred just
before it. Each is drawn with the whole track integrated out, by joining a Kalman filter of the past
to an information filter of the future (Gerlach, Carter and Kohn's method).

The state is the distance from its prior mean. What the past says of it is a covariance and a mean.
What the future says of a state x is a precision and a pull: its log-likelihood is
pull·x − x·precision·x / 2, plus a constant. Each pair is one table of `lanes`, so that a row of the
matrix and its entry of the vector are worked on at once.
"""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import Filters, column, pack
from marl.core.records import Record, record_type
from marl.core.spaces import Array

# DEEPER, SCALE and OFFSET correct the given depth and the ranges. LEAD is as in `survey`. SLOW is
# an error that neighbouring ranges share, as from the water or from the vehicle's own position.
X, Y, DEEPER, VX, VY, SINKING, SCALE, OFFSET, LEAD, SLOW = range(STATES := 10)
SLOW_SECONDS = 300.0  # how long that error lasts
SINKING_SECONDS = 1000.0  # the first vertical speed is what its wander gives in this time
KICKS = 8
# A table's vector is the column after its matrix, and the row after it is the direction for `add`.
VECTOR = AIM = STATES
TABLE = PACKS, _, _ = 2, STATES + 1, 8

# `seconds` have passed since the row before. The range, made linear, is `slope`·state + `bias`,
# with `variance` beyond the noise. `value` is NaN if there is none.
ROW = record_type("seconds value curvature bias variance", kind=int, turned=bool)
# The deviations: of a range, of its slow error, of a manoeuvre's change in velocity, and per √s of
# the wander of the velocity, of the depth and of the vertical speed.
LEVELS = NOISE, SLOW_NOISE, MANOEUVRE, WANDER, DRIFT, DIVE = range(6)


class Model(NamedTuple):
    rows: Array
    slopes: Array  # [row, state]
    levels: Array
    doubt: Array  # [state]: its deviation before any range, where no level sets that
    futures: Array  # [row, *TABLE]: what the later rows say of it


class Smoothed(NamedTuple):
    means: Array  # [row, state]
    covs: Array  # [row, state, state]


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
def project(table: Array, direction: Array) -> tuple[float, float]:
    """Aim along direction·table, and give direction·vector and direction·matrix·direction."""
    low, high = pack(table, 0), pack(table, 1)
    first, second, square = direction[0] * low[0], direction[0] * high[0], 0.0
    for i in range(1, STATES):
        if direction[i]:  # a kick is mostly zeros
            first, second = first + direction[i] * low[i], second + direction[i] * high[i]
    low[AIM], high[AIM] = first, second
    for i in range(STATES):
        if direction[i]:
            square += direction[i] * column(table, i)[AIM]
    return column(table, VECTOR)[AIM], square


@kernel
def aim(table: Array, direction: Array, value: float) -> None:
    for i in range(STATES):
        column(table, i)[AIM] = direction[i]
    column(table, VECTOR)[AIM] = value


@kernel
def add(table: Array, weight: float) -> None:
    """Add a multiple of the aim's outer product."""
    for part in range(PACKS):
        rows = pack(table, part)
        weighted = weight * rows[AIM]
        for i in range(STATES):
            rows[i] += column(table, i)[AIM] * weighted


@kernel
def move(table: Array, to: int, source: int, seconds: float) -> None:
    """The motion, which adds `seconds` × three states to three others, or its transpose."""
    fading = math.exp(-seconds / SLOW_SECONDS)
    for part in range(PACKS):
        rows = pack(table, part)
        rows[SLOW] *= fading
        for axis in range(3):
            rows[to + axis] += seconds * rows[source + axis]
    for i in range(STATES):
        column(table, SLOW)[i] *= fading
        for axis in range(3):
            column(table, to + axis)[i] += seconds * column(table, source + axis)[i]


@kernel
def loosen(future: Array, kicks: Array) -> float:
    """Integrate out random pushes, and give what they add to the log-likelihood."""
    gain, growth = 0.0, 1.0
    for kick in kicks:
        along, square = project(future, kick)
        add(future, -1 / (1 + square))
        gain += along**2 / (1 + square)
        growth *= 1 + square
    return (gain - math.log(growth)) / 2


@kernel
def copy(source: Array, table: Array) -> None:
    for part in range(PACKS):
        for i in range(STATES):
            pack(table, part)[i] = pack(source, part)[i]


@kernel
def first_kicks(doubt: Array, levels: Array) -> Array:
    """Each state's deviation before any range, as pushes."""
    kicks = np.zeros((STATES, STATES))
    for i in range(STATES):
        kicks[i, i] = doubt[i]
    kicks[SINKING, SINKING] = levels[DIVE] * math.sqrt(SINKING_SECONDS)
    kicks[SLOW, SLOW] = levels[SLOW_NOISE]
    return kicks


@kernel
def push(past: Array, kicks: Array) -> None:
    for kick in kicks:
        aim(past, kick, 0.0)
        add(past, 1.0)


@kernel
def range_variance(row: Record, levels: Array) -> float:
    return float(levels[NOISE] ** 2 + row.curvature + row.variance)


@kernel
def hear(future: Array, row: Record, slope: Array, levels: Array) -> float:
    """Add a row's range to what the future says, and give the constant that it adds."""
    if math.isnan(row.value):
        return 0.0
    value, variance = row.value - row.bias, range_variance(row, levels)
    aim(future, slope, value)
    add(future, 1 / variance)
    return float(-(value**2 / variance + math.log(variance)) / 2)


@kernel
def look_back(model: Model) -> float:
    """Give the log's log-likelihood. Write what later rows say of each row that `futures` has."""
    future, kicks, total = np.zeros(TABLE), np.zeros((KICKS, STATES)), 0.0
    for index in range(len(model.rows) - 1, -1, -1):
        row = model.rows[index]
        if index < len(model.futures):
            copy(future, model.futures[index])
        total += hear(future, row, model.slopes[index], model.levels)
        write_motion(kicks, row, model.levels, row.turned)
        total += loosen(future, kicks)
        move(future, VX, X, row.seconds)
    return total + loosen(future, first_kicks(model.doubt, model.levels))


@kernel
def join(table: Array, other: Array, sign: float, work: Array) -> None:
    """Make (M, v) into (1 + M·N)⁻¹·(M, v + sign·M·w), where the other table is (N, w).

    With a sign of 1, the past becomes the state given the future too. With −1, the future becomes
    what it says of a push on the state, once the state itself is integrated out.
    """
    for i in range(STATES):
        for part in range(PACKS):
            total = column(table, 0)[i] * pack(other, part)[0]
            for k in range(1, STATES):
                total += column(table, k)[i] * pack(other, part)[k]
            pack(work, part)[i] = total
    for i in range(STATES):
        column(work, i)[i] += 1
        column(table, VECTOR)[i] += sign * column(work, VECTOR)[i]
    for k in range(STATES):  # Gauss and Jordan's method. At this size LAPACK's call costs far more
        factors, pivot = column(work, k), k
        for i in range(k + 1, STATES):
            pivot = i if abs(factors[i]) > abs(factors[pivot]) else pivot
        eliminate(table, factors, k, pivot)
        eliminate(work, factors, k, pivot)


@kernel
def eliminate(table: Array, factors: Filters, k: int, pivot: int) -> None:
    """Swap two rows, and then do what would make the factors 1 in row `k` and 0 elsewhere."""
    low, high, scale = pack(table, 0), pack(table, 1), 1 / factors[pivot]
    first, second = scale * low[pivot], scale * high[pivot]
    for i in range(STATES):
        factor = factors[i]
        low[i], high[i] = low[i] - factor * first, high[i] - factor * second
    low[pivot], high[pivot] = low[k], high[k]
    low[k], high[k] = first, second


@kernel
def sweep(
    model: Model, turn_rate: float, kinds: Array, chances: Array, draws: Array, out: Smoothed
) -> None:
    """Draw every row's switches afresh, and write its smoothed state. Call `look_back` first.

    `kinds` is [kind, (bias, variance)], `chances` [kind], and `draws` uniform, [row, 2].
    """
    past, both, work = np.zeros(TABLE), np.zeros(TABLE), np.zeros(TABLE)
    kicks, levels = np.zeros((KICKS, STATES)), model.levels
    push(past, first_kicks(model.doubt, levels))
    for index in range(len(model.rows)):
        row, slope = model.rows[index], model.slopes[index]
        move(past, X, VX, row.seconds)
        write_motion(kicks, row, levels, False)
        push(past, kicks)

        copy(model.futures[index], both)
        hear(both, row, slope, levels)
        join(both, past, -1.0, work)
        write_kicks(kicks, row.seconds, levels[MANOEUVRE] ** 2)
        evidence = min(loosen(both, kicks[:4]), 100.0)
        odds = math.expm1(min(turn_rate * row.seconds, 100.0)) * math.exp(evidence)
        row.turned = draws[index, 0] * (1 + odds) < odds
        if row.turned:
            push(past, kicks[:4])

        copy(past, both)
        join(both, model.futures[index], 1.0, work)  # the state, going by all the other ranges
        if not math.isnan(row.value):
            expected, variance = project(both, slope)
            variance = max(variance, 0.0) + levels[NOISE] ** 2 + row.curvature
            row.kind = draw_kind(row.value - expected, variance, kinds, chances, draws[index, 1])
            row.bias, row.variance = kinds[row.kind, 0], kinds[row.kind, 1]
            correct(past, row, slope, levels)
            correct(both, row, slope, levels)
        for i in range(STATES):
            out.means[index, i] = column(both, VECTOR)[i]
            for j in range(STATES):
                out.covs[index, i, j] = column(both, j)[i]


@kernel
def correct(past: Array, row: Record, slope: Array, levels: Array) -> None:
    _, variance = project(past, slope)
    column(past, VECTOR)[AIM] -= row.value - row.bias
    add(past, -1 / (variance + range_variance(row, levels)))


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
