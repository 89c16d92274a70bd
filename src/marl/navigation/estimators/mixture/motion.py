"""What may happen between ranges.

A hypothesis runs straight, with a little diffusion. Anything sudden is a new hypothesis: a copy
of a likely one, in which that event has just happened.
"""

import math

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.estimators.lanes import (
    Filters,
    at_least,
    column,
    copy_column,
    pack,
    packs,
    total,
    where,
)
from marl.navigation.estimators.mixture.birth import (
    doubt_depth,
    draw_dive,
    draw_jitter,
    draw_swerve,
    guess_seabed,
)
from marl.navigation.estimators.mixture.hypothesis import (
    BOUNCE,
    DEPTH,
    DIVE,
    GOLDEN,
    GRACE,
    HALTS,
    JITTER,
    NOISE,
    NOISE_EVIDENCE,
    OLD_VX,
    OLD_VY,
    SINCE,
    SIZE,
    SURGES,
    SWERVE,
    TURNS,
    VX,
    VY,
    WEIGHT,
    X,
    Y,
    cov,
    depth_of,
    draw,
)
from marl.navigation.estimators.mixture.selection import LINK

SPLIT_SHIFT = 0.8  # how far each half of a split filter moves, in deviations


@kernel
def branch(
    table: Array, free: Array, frees: int, track: Record, assumed: Record, seconds: float
) -> None:
    """Fill the free columns with events, each in a copy of a hypothesis drawn by its weight."""
    # A manoeuvre's rate is (prior count + count) / (prior time + time watched).
    moves = 1.0 if assumed.speed > 0 else 0.0
    per_count = moves * seconds / (assumed.PRIOR_SECONDS + track.watched)
    prior_turns = assumed.TURN_RATE * assumed.PRIOR_SECONDS
    prior_halts = assumed.HALT_RATE * assumed.PRIOR_SECONDS
    prior_surges = assumed.SURGE_RATE * assumed.PRIOR_SECONDS
    priors, changes = prior_turns + prior_halts + prior_surges, assumed.CHANGE_RATE * seconds
    claims = pack(table, 0)[GRACE] * 0.0
    for at in packs(table):
        filters = pack(table, at)
        counts = priors + filters[TURNS] + filters[HALTS] + filters[SURGES]
        filters[WEIGHT] /= 1 + changes + per_count * counts
        claims += filters[WEIGHT] * filters[GRACE]

    stride = total(claims) / frees
    parents, born, owed = free[len(free) // 2 :], 0, draw(track) * stride
    for index in range(table.shape[1]):
        owed += table[WEIGHT, index] * table[GRACE, index]
        while owed >= stride and born < frees:
            parents[born], born, owed = index, born + 1, owed - stride

    turns = moves * assumed.TURN_SHARE
    halts = turns + moves * assumed.HALT_SHARE
    surges = halts + moves * assumed.SURGE_SHARE
    lot = draw(track)
    for child in range(born):
        copy_column(table, parents[child], free[child])
        one = column(table, free[child])
        lot += GOLDEN
        lot -= lot >= 1
        if lot < surges:
            if lot < turns:
                counted, count, share = TURNS, prior_turns, turns
                turn(one, lot / share, assumed)
            elif lot < halts:
                counted, count, share = HALTS, prior_halts, halts - turns
                halt(one, (lot - turns) / share, assumed)
            else:
                counted, count, share = SURGES, prior_surges, surges - halts
                surge(one, (lot - halts) / share, assumed)
            chance = per_count * (count + one[counted]) / share
            one[counted] += 1
        else:
            change(one, track, assumed)
            chance = changes / (1 - surges)
        one[WEIGHT] = chance * stride / one[GRACE]


@kernel
def is_still(one: Filters) -> bool:
    return bool(one[cov(VX, VX)] == 0)


@kernel
def mark_manoeuvre(one: Filters) -> None:
    one[OLD_VX], one[OLD_VY], one[SINCE] = one[VX], one[VY], 0.0


@kernel
def turn(one: Filters, lot: float, assumed: Record) -> None:
    """Change course at about the same speed. A still target sets off, any way."""
    if is_still(one):
        set_off(one, math.tau * lot, assumed)
        return
    mark_manoeuvre(one)
    side = 2 * lot - 1
    angle = side * (assumed.TURN_SPAN + (math.pi - assumed.TURN_SPAN) * side**8)
    cos, sin = math.cos(angle), math.sin(angle)
    vx, vy = cos * one[VX] - sin * one[VY], sin * one[VX] + cos * one[VY]
    for part in range(SIZE):
        if part != VX and part != VY:
            x, y = one[cov(VX, part)], one[cov(VY, part)]
            one[cov(VX, part)], one[cov(VY, part)] = cos * x - sin * y, sin * x + cos * y
    xx, xy, yy = one[cov(VX, VX)], one[cov(VX, VY)], one[cov(VY, VY)]
    across, along = assumed.TURN_DOUBT**2, assumed.TURN_SLIP**2
    one[VX], one[VY] = vx, vy
    one[cov(VX, VX)] = cos * cos * xx - 2 * cos * sin * xy + sin * sin * yy
    one[cov(VY, VY)] = sin * sin * xx + 2 * cos * sin * xy + cos * cos * yy
    one[cov(VX, VY)] = cos * sin * (xx - yy) + (cos * cos - sin * sin) * xy
    one[cov(VX, VX)] += across * vy * vy + along * vx * vx
    one[cov(VY, VY)] += across * vx * vx + along * vy * vy
    one[cov(VX, VY)] += (along - across) * vx * vy


@kernel
def halt(one: Filters, lot: float, assumed: Record) -> None:
    """Stop. A still target sets off, most likely the way that it was going."""
    if is_still(one):
        set_off(one, math.pi * (2 * lot - 1) ** 3, assumed)
        return
    mark_manoeuvre(one)
    one[VX] = one[VY] = 0.0
    for part in range(SIZE):
        one[cov(VX, part)] = one[cov(VY, part)] = 0.0


@kernel
def set_off(one: Filters, angle: float, assumed: Record) -> None:
    """Take up the speed from before the halt, at an angle to the course from then."""
    cos, sin, vx, vy = math.cos(angle), math.sin(angle), one[OLD_VX], one[OLD_VY]
    mark_manoeuvre(one)
    one[VX], one[VY] = cos * vx - sin * vy, sin * vx + cos * vy
    doubt = max(assumed.SET_OFF * assumed.speed, assumed.speed - math.sqrt(vx * vx + vy * vy))
    one[cov(VX, VX)] = one[cov(VY, VY)] = doubt**2


@kernel
def surge(one: Filters, lot: float, assumed: Record) -> None:
    """Change the velocity in any way, by a little or a lot."""
    mark_manoeuvre(one)
    variance = (assumed.speed * (0.1 + 0.9 * lot)) ** 2
    one[cov(VX, VX)] += variance
    one[cov(VY, VY)] += variance


@kernel
def change(one: Filters, track: Record, assumed: Record) -> None:
    """Change one of the things that a hypothesis has learned, or wrongly settled on."""
    kind, lot = int(8 * draw(track)), draw(track)
    if kind < 2:
        one[SWERVE] = draw_swerve(lot, assumed)
    elif kind == 2:
        one[JITTER] = draw_jitter(lot, assumed)
    elif kind == 3:
        one[DIVE] = draw_dive(lot, assumed)
    elif kind == 4:
        one[NOISE] *= 4.0 if lot < 0.5 else 0.25
        one[NOISE_EVIDENCE] = assumed.FIRST_EVIDENCE
    elif kind == 5:
        for part in range(SIZE):
            one[cov(BOUNCE, part)] = 0.0
        guess_seabed(one, depth_of(one, track), assumed)
    elif kind == 6:
        one[cov(DEPTH, DEPTH)] += doubt_depth(depth_of(one, track), assumed.depth_error)
    else:
        variance = (assumed.SLIP * lot) ** 2
        one[cov(X, X)] += variance
        one[cov(Y, Y)] += variance


@kernel
def predict(table: Array, track: Record, assumed: Record, seconds: float) -> None:
    """Diffuse, then run straight."""
    fade = 1 / (1 + seconds / assumed.MANOEUVRE_MEMORY)
    track.watched = fade * (track.watched + seconds)
    for at in packs(table):
        filters = pack(table, at)
        vx, vy = filters[VX], filters[VY]
        across = seconds * filters[SWERVE]
        along = assumed.SPEED_SWERVE * across
        steady = where(filters[cov(VX, VX)] == 0, 0.0, seconds * assumed.STEADY**2)
        filters[cov(VX, VX)] += across * vy * vy + along * vx * vx + steady
        filters[cov(VY, VY)] += across * vx * vx + along * vy * vy + steady
        filters[cov(VX, VY)] += (along - across) * vx * vy
        filters[cov(X, X)] += seconds * filters[JITTER]
        filters[cov(Y, Y)] += seconds * filters[JITTER]
        squared = at_least(filters[DEPTH] + track.given**2, 400.0)
        filters[cov(DEPTH, DEPTH)] += 4 * seconds * filters[DIVE] * squared
        filters[cov(BOUNCE, BOUNCE)] += seconds * assumed.SEABED_DRIFT * squared

        for position in range(X, Y + 1):
            velocity = position + VX
            filters[position] += seconds * filters[velocity]
            # The variance takes the old covariance with the velocity here, and the new one below.
            filters[cov(position, position)] += seconds * filters[cov(position, velocity)]
            for part in range(SIZE):
                if part != position:
                    filters[cov(position, part)] += seconds * filters[cov(velocity, part)]
            filters[cov(position, position)] += seconds * filters[cov(position, velocity)]

        filters[SINCE] += seconds
        for counted in range(TURNS, SURGES + 1):
            filters[counted] = at_least(fade * filters[counted], 1e-6)


@kernel
def refine(
    table: Array,
    scratch: Array,
    free: Array,
    frees: int,
    track: Record,
    estimate: Record,
    assumed: Record,
) -> int:
    """Split the likely filters that are too wide for a ring's curve. Returns the columns left."""
    least = frees - int(frees * assumed.SPLIT_SHARE)
    heavy = assumed.SPLIT_WEIGHT / table.shape[1]
    for index in range(table.shape[1]):
        one = column(table, index)
        width = one[cov(X, X)] + one[cov(Y, Y)]
        wide = width * width > assumed.SPLIT_BEND * one[NOISE] * track.reach**2
        if (one[WEIGHT] * one[GRACE] > heavy) & wide and frees > least:
            frees -= 1
            split(table, column(scratch, index), index, free[frees])
    return frees


@kernel
def split(table: Array, work: Filters, index: int, slot: int) -> None:
    """Part a filter in two along its position's longest axis, keeping its mean and covariance."""
    one, twin = column(table, index), column(table, slot)
    var_x, var_y, cov_xy = one[cov(X, X)], one[cov(Y, Y)], one[cov(X, Y)]
    longest = (var_x + var_y) / 2 + math.sqrt((var_x - var_y) ** 2 / 4 + cov_xy**2) + 1e-3
    x, y = (longest - var_y, cov_xy * 1.0) if var_x > var_y else (cov_xy * 1.0, longest - var_x)
    stride = SPLIT_SHIFT / math.sqrt(longest * (x * x + y * y))
    for part in range(SIZE):
        work[LINK + part] = stride * (one[cov(part, X)] * x + one[cov(part, Y)] * y)
    for part in range(SIZE):
        for other in range(part + 1):
            one[cov(part, other)] -= work[LINK + part] * work[LINK + other]
    one[WEIGHT] /= 2
    copy_column(table, index, slot)
    for part in range(SIZE):
        one[part] += work[LINK + part]
        twin[part] -= work[LINK + part]
