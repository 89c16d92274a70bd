"""The risk of a collision soon, on each of three courses, going by what is known on board."""

import math

import numpy as np

from marl.envs.kernel import kernel
from marl.envs.tracking.estimators.kalman import VX, VY, X, Y
from marl.envs.tracking.records import Record, record_type
from marl.envs.tracking.settings import TrackingSettings
from marl.spaces import Array

RUDDERS = (-1.0, 0.0, 1.0)  # the courses: each holds one of these
STEPS = 5  # how far they look ahead
SWERVE = 0.3  # the doubt in a teammate's velocity, as a share of its speed
DEVIATIONS = 3.5  # further than this from an obstacle, there is no risk
UNLIKELY = 1e-3  # a lighter hypothesis is ignored

# Something that may be in the way: a normal distribution that moves and spreads.
OBSTACLE = record_type("x y vx vy var_x var_y cov_xy var_velocity weight clearance")


def courses(settings: TrackingSettings) -> Array:
    """Where each takes a vehicle in still water, [step, course], as complex `ahead + port·i`."""
    headings = settings.max_turn * np.outer(np.arange(1, STEPS + 1), RUDDERS)
    return np.cumsum(settings.vehicle_speed * settings.step_seconds * np.exp(1j * headings), axis=0)


@kernel
def foresee(
    which: Array,
    settings: Array,
    paths: Array,
    vehicles: Array,
    logbooks: Array,
    estimates: Array,
    banks: Array,
    scratch: Array,
    risks: Array,
) -> None:
    """Write `risks`, [world, vehicle, course]. A bank is read filter by filter."""
    rules, obstacle = settings[0], scratch[0]
    for world in range(len(which)):
        for index in range(rules.agents if which[world] else 0):
            vehicle, logbook, risk = (
                vehicles[world, index],
                logbooks[world, index],
                risks[world, index],
            )
            for course in range(len(RUDDERS)):
                risk[course] = 0.0
            for other in range(rules.agents):
                if other != index:
                    as_teammate(obstacle, vehicles[world, other], logbook, rules)
                    add_risk(risk, obstacle, vehicle, logbook, paths, rules)
            for target in range(rules.targets):
                estimate = estimates[world, target]
                if estimate.fixed and banks.shape[2] == 0:
                    as_estimate(obstacle, estimate, rules)
                    add_risk(risk, obstacle, vehicle, logbook, paths, rules)
                for filter_ in range(banks.shape[2] if estimate.fixed else 0):
                    if banks[world, target, filter_].weight > UNLIKELY:
                        as_filter(obstacle, banks[world, target, filter_], rules)
                        add_risk(risk, obstacle, vehicle, logbook, paths, rules)


@kernel
def as_teammate(obstacle: Record, other: Record, logbook: Record, rules: Record) -> None:
    obstacle.x, obstacle.y = other.x, other.y
    obstacle.vx = rules.vehicle_speed * other.ahead_x + logbook.drift_x
    obstacle.vy = rules.vehicle_speed * other.ahead_y + logbook.drift_y
    obstacle.var_x = obstacle.var_y = obstacle.cov_xy = 0.0
    obstacle.var_velocity = (SWERVE * rules.vehicle_speed) ** 2
    obstacle.weight, obstacle.clearance = 1.0, rules.vehicle_clearance


@kernel
def as_estimate(obstacle: Record, estimate: Record, rules: Record) -> None:
    obstacle.x, obstacle.y, obstacle.vx, obstacle.vy = (
        estimate.x,
        estimate.y,
        estimate.vx,
        estimate.vy,
    )
    obstacle.var_x, obstacle.var_y, obstacle.cov_xy = (
        estimate.var_x,
        estimate.var_y,
        estimate.cov_xy,
    )
    obstacle.var_velocity, obstacle.weight, obstacle.clearance = 0.0, 1.0, rules.target_clearance


@kernel
def as_filter(obstacle: Record, kalman: Record, rules: Record) -> None:
    mean, cov = kalman.mean, kalman.cov
    obstacle.x, obstacle.y, obstacle.vx, obstacle.vy = mean[X], mean[Y], mean[VX], mean[VY]
    obstacle.var_x, obstacle.var_y, obstacle.cov_xy = cov[X, X], cov[Y, Y], cov[X, Y]
    obstacle.var_velocity = (cov[VX, VX] + cov[VY, VY]) / 2
    obstacle.weight, obstacle.clearance = kalman.weight, rules.target_clearance


@kernel
def add_risk(
    risk: Array, obstacle: Record, vehicle: Record, logbook: Record, paths: Array, rules: Record
) -> None:
    """Sum the chance of being inside the clearance, whose disc is taken as a normal bell."""
    bell = obstacle.clearance**2 / 2
    x, y = obstacle.x - vehicle.x, obstacle.y - vehicle.y
    vx, vy = obstacle.vx - logbook.drift_x, obstacle.vy - logbook.drift_y
    horizon = STEPS * rules.step_seconds
    reach = horizon * (rules.vehicle_speed + math.sqrt(vx * vx + vy * vy))
    widest = obstacle.var_x + obstacle.var_y + bell + obstacle.var_velocity * horizon**2
    if math.sqrt(x * x + y * y) > reach + DEVIATIONS * math.sqrt(widest):
        return
    bow = complex(vehicle.ahead_x, vehicle.ahead_y)
    for step in range(STEPS):
        seconds = (step + 1) * rules.step_seconds
        spread = bell + obstacle.var_velocity * seconds**2
        var_x, var_y, cov_xy = obstacle.var_x + spread, obstacle.var_y + spread, obstacle.cov_xy
        det = var_x * var_y - cov_xy**2
        for course in range(len(RUDDERS)):
            miss = complex(x + seconds * vx, y + seconds * vy) - bow * paths[step, course]
            scaled = (
                var_y * miss.real**2 - 2 * cov_xy * miss.real * miss.imag + var_x * miss.imag**2
            )
            if 0 <= scaled < DEVIATIONS**2 * det:
                risk[course] += (
                    obstacle.weight * bell / math.sqrt(det) * math.exp(-scaled / det / 2)
                )
