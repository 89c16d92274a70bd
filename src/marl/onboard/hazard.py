"""The risk of a collision soon, on each of some courses, going by what is known on board."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.lanes import (
    Filters,
    Lanes,
    bits,
    column,
    decay,
    pack,
    sqrt,
    total,
    where,
)
from marl.core.records import Record
from marl.core.spaces import Array
from marl.estimators.kalman import LANES, ROWS, VX, VY, WEIGHT, X, Y, begin, cov
from marl.onboard.minds import Minds
from marl.onboard.mission import Mission

RUDDERS = (-1.0, 0.0, 1.0)  # the courses that a policy sees: each holds one of these
DEVIATIONS = 3.5  # further than this from an obstacle, there is no risk
BLUR = 0.3  # the variance that stands for a clearance's disc, over its radius squared
UNLIKELY = 1e-3  # a lighter hypothesis is ignored
BLIND_RISK = 0.005  # of meeting one unheard teammate, on a course square to its own


def courses(mission: Mission, rudders: Array) -> Array:
    """Where rudders [step, course] take a vehicle in still water, as complex `ahead + port·i`."""
    headings = mission.max_turn * np.cumsum(rudders, axis=0)
    return np.cumsum(mission.vehicle_speed * mission.step_seconds * np.exp(1j * headings), axis=0)


@kernel
def foresee(minds: Minds, which: Array, paths: Array, risks: Array) -> None:
    """Write `risks`, [mind, vehicle, course]. Every obstacle is put as one Kalman filter."""
    rules, banks, scratch = minds.rules[0], minds.banks, np.zeros((1, ROWS, LANES))
    column(scratch, 0)[WEIGHT] = 1.0  # this one filter stands for one obstacle after another
    for mind in range(len(which)):
        for index in range(minds.logbooks.shape[1] if which[mind] else 0):
            vehicle, logbook = minds.vehicles[mind, index], minds.logbooks[mind, index]
            # A pack does not own its table, so it is taken here, where the table is still in use.
            risk, obstacle = risks[mind, index], pack(scratch, 0)
            for course in range(paths.shape[1]):
                risk[course] = 0.0
            for other in range(rules.agents):
                age = minds.ages[mind, other]
                if age == math.inf and minds.clocks[mind].step == 0:
                    add_blind_risk(risk, vehicle, paths)
                elif age < math.inf and other != index:
                    as_teammate(obstacle, minds.vehicles[mind, other], age, logbook, rules)
                    add_risk(
                        risk, obstacle, rules.vehicle_clearance, vehicle, logbook, paths, rules
                    )
            for target in range(rules.targets):
                estimate, clearance = minds.estimates[mind, target], rules.target_clearance
                if estimate.fixed and banks.shape[2] == 0:
                    as_estimate(obstacle, estimate)
                    add_risk(risk, obstacle, clearance, vehicle, logbook, paths, rules)
                for at in range(banks.shape[2] if estimate.fixed else 0):
                    filters = pack(banks[mind, target], at)
                    add_risk(risk, filters, clearance, vehicle, logbook, paths, rules)


@kernel
def add_blind_risk(risk: Array, vehicle: Record, paths: Array) -> None:
    """Before any message has come, vehicles that all make for +x do not close on each other."""
    for course in range(paths.shape[1]):
        stride = complex(vehicle.ahead_x, vehicle.ahead_y) * paths[0, course]
        risk[course] += BLIND_RISK * (1 - stride.real / abs(stride))


@kernel
def as_teammate(
    obstacle: Filters, other: Record, age: float, logbook: Record, rules: Record
) -> None:
    """A message gives the heading for one step. After that the teammate may have swerved."""
    speed, swerve = rules.vehicle_speed, rules.teammate_swerve * rules.vehicle_speed
    begin(obstacle, swerve * max(age - rules.step_seconds, 0.0), swerve, 0.0)
    obstacle[X], obstacle[VX] = other.x, speed * other.ahead_x + logbook.drift_x
    obstacle[Y], obstacle[VY] = other.y, speed * other.ahead_y + logbook.drift_y


@kernel
def as_estimate(obstacle: Filters, estimate: Record) -> None:
    begin(obstacle, 0.0, 0.0, 0.0)
    obstacle[X], obstacle[VX], obstacle[cov(X, X)] = estimate.x, estimate.vx, estimate.var_x
    obstacle[Y], obstacle[VY], obstacle[cov(Y, Y)] = estimate.y, estimate.vy, estimate.var_y
    obstacle[cov(X, Y)] = estimate.cov_xy


@kernel
def add_risk(
    risk: Array,
    obstacle: Filters,
    clearance: float,
    vehicle: Record,
    logbook: Record,
    paths: Array,
    rules: Record,
) -> None:
    """Sum over the steps the chance of being inside the obstacle's clearance."""
    counts = obstacle[WEIGHT] > UNLIKELY
    start_x, start_y = obstacle[X] - vehicle.x, obstacle[Y] - vehicle.y
    vx, vy = obstacle[VX] - logbook.drift_x, obstacle[VY] - logbook.drift_y
    bow, blur = complex(vehicle.ahead_x, vehicle.ahead_y), BLUR * clearance**2
    for step in range(len(paths) if bits(counts) else 0):
        t = (step + 1) * rules.step_seconds
        var_x, var_y = spread(obstacle, X, X, t) + blur, spread(obstacle, Y, Y, t) + blur
        place_x, place_y = start_x + t * vx, start_y + t * vy
        # With no root to take: (a + b)² ≤ 1.5 a² + 3 b².
        reach = 1.5 * (t * rules.vehicle_speed) ** 2 + 3 * DEVIATIONS**2 * (var_x + var_y)
        if not bits(counts & (place_x * place_x + place_y * place_y <= reach)):
            continue  # out of every course's reach
        cov_xy = spread(obstacle, X, Y, t)
        inverse = 1 / (var_x * var_y - cov_xy * cov_xy)
        peak = obstacle[WEIGHT] * (clearance**2 / 2) * sqrt(inverse)  # the disc's area × density
        for course in range(paths.shape[1]):
            sailed = bow * paths[step, course]
            x, y = place_x - sailed.real, place_y - sailed.imag
            square = (var_y * x * x - 2 * cov_xy * x * y + var_x * y * y) * inverse
            near = counts & (inverse > 0) & (square >= 0) & (square < DEVIATIONS**2)
            if bits(near):
                risk[course] += total(where(near, peak * decay(0.5 * square), 0.0))


@kernel
def spread(obstacle: Filters, first: int, second: int, t: float) -> Lanes:
    """The covariance of two axes of the position, so many seconds on."""
    mixed = obstacle[cov(first, VX + second)] + obstacle[cov(VX + first, second)]
    return obstacle[cov(first, second)] + t * (mixed + t * obstacle[cov(VX + first, VX + second)])
