"""The risk of a collision soon, on each of some courses, going by what is known on board."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record
from marl.core.spaces import Array
from marl.navigation.estimators.kalman import VX, VY, X, Y, begin
from marl.navigation.mission import Mission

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
def foresee(
    which: Array,
    settings: Array,
    paths: Array,
    clocks: Array,
    vehicles: Array,
    ages: Array,
    logbooks: Array,
    estimates: Array,
    banks: Array,
    scratch: Array,
    risks: Array,
) -> None:
    """Write `risks`, [mind, vehicle, course]. Every obstacle is put as one Kalman filter."""
    rules, obstacle = settings[0], scratch[0]
    for mind in range(len(which)):
        for index in range(logbooks.shape[1] if which[mind] else 0):
            vehicle, logbook = vehicles[mind, index], logbooks[mind, index]
            risk = risks[mind, index]
            for course in range(paths.shape[1]):
                risk[course] = 0.0
            for other in range(rules.agents):
                age = ages[mind, other]
                if age == math.inf and clocks[mind].step == 0:
                    add_blind_risk(risk, vehicle, paths)
                elif age < math.inf and other != index:
                    as_teammate(obstacle, vehicles[mind, other], age, logbook, rules)
                    add_risk(
                        risk, obstacle, rules.vehicle_clearance, vehicle, logbook, paths, rules
                    )
            for target in range(rules.targets):
                estimate, clearance = estimates[mind, target], rules.target_clearance
                if estimate.fixed and banks.shape[2] == 0:
                    as_estimate(obstacle, estimate)
                    add_risk(risk, obstacle, clearance, vehicle, logbook, paths, rules)
                for hypothesis in range(banks.shape[2] if estimate.fixed else 0):
                    kalman = banks[mind, target, hypothesis]
                    if kalman.weight > UNLIKELY:
                        add_risk(risk, kalman, clearance, vehicle, logbook, paths, rules)


@kernel
def add_blind_risk(risk: Array, vehicle: Record, paths: Array) -> None:
    """Before any message has come, vehicles that all make for +x do not close on each other."""
    for course in range(paths.shape[1]):
        stride = complex(vehicle.ahead_x, vehicle.ahead_y) * paths[0, course]
        risk[course] += BLIND_RISK * (1 - stride.real / abs(stride))


@kernel
def as_teammate(
    obstacle: Record, other: Record, age: float, logbook: Record, rules: Record
) -> None:
    """A message gives the heading for one step. After that the teammate may have swerved."""
    speed, swerve = rules.vehicle_speed, rules.teammate_swerve * rules.vehicle_speed
    begin(obstacle, swerve * max(age - rules.step_seconds, 0.0), swerve, 0.0)
    mean, obstacle.weight = obstacle.mean, 1.0
    mean[X], mean[VX] = other.x, speed * other.ahead_x + logbook.drift_x
    mean[Y], mean[VY] = other.y, speed * other.ahead_y + logbook.drift_y


@kernel
def as_estimate(obstacle: Record, estimate: Record) -> None:
    begin(obstacle, 0.0, 0.0, 0.0)
    mean, cov, obstacle.weight = obstacle.mean, obstacle.cov, 1.0
    mean[X], mean[Y], mean[VX], mean[VY] = estimate.x, estimate.y, estimate.vx, estimate.vy
    cov[X, X], cov[Y, Y], cov[X, Y] = estimate.var_x, estimate.var_y, estimate.cov_xy


@kernel
def add_risk(
    risk: Array,
    obstacle: Record,
    clearance: float,
    vehicle: Record,
    logbook: Record,
    paths: Array,
    rules: Record,
) -> None:
    """Sum over the steps the chance of being inside the obstacle's clearance."""
    mean, cov = obstacle.mean, obstacle.cov
    offset = complex(mean[X] - vehicle.x, mean[Y] - vehicle.y)
    velocity = complex(mean[VX] - logbook.drift_x, mean[VY] - logbook.drift_y)
    bow, blur = complex(vehicle.ahead_x, vehicle.ahead_y), BLUR * clearance**2
    for step in range(len(paths)):
        t = (step + 1) * rules.step_seconds
        var_x = cov[X, X] + t * (2 * cov[X, VX] + t * cov[VX, VX]) + blur
        var_y = cov[Y, Y] + t * (2 * cov[Y, VY] + t * cov[VY, VY]) + blur
        cov_xy = cov[X, Y] + t * (cov[X, VY] + cov[VX, Y] + t * cov[VX, VY])
        place, sailed = offset + t * velocity, t * rules.vehicle_speed
        if place.real**2 + place.imag**2 > (sailed + DEVIATIONS * math.sqrt(var_x + var_y)) ** 2:
            continue  # out of every course's reach
        det = var_x * var_y - cov_xy**2
        for course in range(paths.shape[1]):
            miss = place - bow * paths[step, course]
            x, y = miss.real, miss.imag
            scaled = var_y * x * x - 2 * cov_xy * x * y + var_x * y * y
            if 0 <= scaled < DEVIATIONS**2 * det:
                density = math.exp(-scaled / det / 2) / (math.tau * math.sqrt(det))
                risk[course] += obstacle.weight * math.pi * clearance**2 * density
