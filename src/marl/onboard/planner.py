"""The `planner` script: try short plans against the vehicle's own estimates, and begin the best.

A plan holds one rudder and then another. It costs the mean log variance that its ranges would
leave in the target's position, with more for being far from the target and for risking a collision.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, borrowed
from marl.core.sharing import shared
from marl.core.spaces import Array
from marl.onboard import hazard
from marl.onboard.minds import Minds
from marl.onboard.mission import Mission

# Every first rudder with every second.
FIRST, SECOND = np.reshape(np.meshgrid(np.linspace(1, -1, 7), hazard.RUDDERS), (2, -1))
DEPTH_SHARE = 0.25  # of the depth's variance that counts as noise: the ranges correct the rest


def plan(minds: Minds, which: Array) -> Array:
    rules, costs = minds.rules[0], np.zeros((*minds.logbooks.shape, len(FIRST)))
    hazard.foresee(minds, which, minds.plans[: rules["risk_steps"]], costs)
    costs *= rules["risk_cost"]
    add_tracking_costs(len(which), minds, which, costs)
    rudders: Array = FIRST[costs.argmin(axis=2)]
    return rudders


def courses(mission: Mission) -> Array:
    steps = np.arange(mission.script.horizon)[:, None]
    return hazard.courses(mission, np.where(steps < mission.script.first_leg, FIRST, SECOND))


@shared
def add_tracking_costs(mind: int, minds: Minds, which: Array, costs: Array) -> None:
    minds = borrowed(minds)
    rules, courses = minds.rules[0], minds.plans
    for index in range(minds.logbooks.shape[1] if which[mind] else 0):
        vehicle, logbook = minds.vehicles[mind, index], minds.logbooks[mind, index]
        for target in range(rules.targets):
            estimate, own = minds.estimates[mind, target], target == minds.assigned[mind, index]
            weight = 1.0 if own else rules.other_targets
            helped = 0.0, 0.0, 0.0  # by teammates, if they keep their bearings
            for other in range(rules.agents):
                if other != index:
                    weight *= own or minds.assigned[mind, other] != target
                    teammate = minds.vehicles[mind, other]
                    offset = complex(estimate.x - teammate.x, estimate.y - teammate.y)
                    helped = plus(helped, information(offset, estimate, rules))
            for course in range(courses.shape[1] if weight > 0 and estimate.fixed else 0):
                doubt, excess = fly(courses[:, course], vehicle, logbook, estimate, helped, rules)
                costs[mind, index, course] += weight * doubt + own * rules.distance_cost * excess


Symmetric = tuple[float, float, float]  # a 2 × 2 matrix: xx, yy, xy


@kernel
def fly(
    path: Array,
    vehicle: Record,
    logbook: Record,
    estimate: Record,
    helped: Symmetric,
    rules: Record,
) -> tuple[float, float]:
    """Means over a plan: the position's log variance, and the 100s of metres beyond `standoff`."""
    start = complex(estimate.x - vehicle.x, estimate.y - vehicle.y)
    stride = rules.step_seconds * complex(
        estimate.vx - logbook.drift_x, estimate.vy - logbook.drift_y
    )
    bow, wander = complex(vehicle.ahead_x, vehicle.ahead_y), rules.target_wander**2
    covariance = estimate.var_x, estimate.var_y, estimate.cov_xy
    doubt = excess = 0.0
    for step in range(len(path)):
        offset = start + (step + 1) * stride - bow * path[step]
        prior = inverse(plus(covariance, (wander, wander, 0.0)))
        covariance = inverse(plus(plus(prior, helped), information(offset, estimate, rules)))
        doubt += math.log(covariance[0] + covariance[1])
        excess += max(math.sqrt(offset.real**2 + offset.imag**2) - rules.standoff, 0.0) / 100
    return doubt / len(path), excess / len(path)


@kernel
def information(offset: complex, estimate: Record, rules: Record) -> Symmetric:
    """What one range tells of a position this far off: its Fisher information."""
    x, y = offset.real, offset.imag
    if x * x + y * y > rules.range_limit**2:
        return 0.0, 0.0, 0.0
    slant_squared = x * x + y * y + estimate.depth**2 + estimate.var_x + estimate.var_y + 1e-9
    noise = estimate.noise if estimate.noise > 0 else rules.assumed_noise
    from_depth = DEPTH_SHARE * estimate.var_depth * estimate.depth**2
    scale = 1 / (noise**2 * slant_squared + from_depth)
    return scale * x * x, scale * y * y, scale * x * y


@kernel
def plus(a: Symmetric, b: Symmetric) -> Symmetric:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def inverse(a: Symmetric) -> Symmetric:
    scale = 1 / (a[0] * a[1] - a[2] ** 2)
    return scale * a[1], scale * a[0], -scale * a[2]
