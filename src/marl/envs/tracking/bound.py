"""The posterior Cramér–Rao bound: the least error that the ranges received would allow.

It is the covariance of a Kalman filter linearised about the truth, with the ranges' scale unknown
and their noise taken as Gaussian. A change of velocity counts as noise of that size at that step,
so for targets that do not run straight it is a guide, and no strict bound.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import as_record
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.envs.tracking.truth import Truth
from marl.estimators.estimator import PING
from marl.estimators.kalman import (
    ROWS,
    SCALE,
    SIZE,
    VX,
    VY,
    X,
    Y,
    begin,
    correct,
    cov,
    expect,
    predict,
)
from marl.onboard.intervals import middle

LEAST_VARIANCE = 1e-6  # of a range, so that a world with no noise divides by something


class Bound:
    def __init__(self, settings: TrackingSettings, worlds: int) -> None:
        slow, fast = middle(settings.min_target_speed), middle(settings.max_target_speed)
        moving = np.mean([motion != "static" for motion in settings.motions])
        mean_square_speed = (slow**2 + slow * fast + fast**2) / 3 * moving
        self.priors = as_record(
            speed=math.sqrt(mean_square_speed / 2), scale=settings.filter.scale_error
        )
        self.filters = np.zeros((worlds, settings.targets, ROWS))
        self.variances = np.zeros((worlds, settings.targets))  # the bound on each squared error
        self._ping = np.zeros(1, PING)

    def update(self, which: Array, truth: Truth, pings: Array, first: bool) -> None:
        """Take in the step's pings in the worlds of a mask. `first` begins an episode."""
        world = truth.conditions.rules, truth.vehicles, truth.targets
        update(which, self.priors, first, *world, pings, self.filters, self.variances, self._ping)

    def state(self) -> dict[str, Array]:
        return {"bound": self.filters}


@kernel
def update(
    which: Array,
    priors: Array,
    first: bool,
    conditions: Array,
    vehicles: Array,
    targets: Array,
    pings: Array,
    filters: Array,
    variances: Array,
    scratch: Array,
) -> None:
    prior, true_ping, link = priors[0], scratch[0], np.empty(SIZE)
    for world in range(len(which)):
        rules = conditions[world]
        range_variance = max(rules.range_jitter**2 / 3 + rules.range_noise**2, LEAST_VARIANCE)
        for index in range(rules.targets if which[world] else 0):
            target, kalman = targets[world, index], filters[world, index]
            if first:
                begin(kalman, rules.max_start_distance, prior.speed, prior.scale)
            else:
                change = (target.vx - kalman[VX]) ** 2 + (target.vy - kalman[VY]) ** 2
                predict(kalman, rules.step_seconds, change / 2)
            kalman[X], kalman[Y], kalman[VX], kalman[VY] = target.x, target.y, target.vx, target.vy
            kalman[SCALE] = rules.range_scale
            for sender in range(rules.agents):
                if not math.isnan(pings[world, index, sender].slant):
                    vehicle = vehicles[world, sender]
                    true_ping.x, true_ping.y, true_ping.depth = vehicle.x, vehicle.y, target.depth
                    _, variance = expect(kalman, link, true_ping)
                    correct(kalman, link, 0.0, 1 / (variance + range_variance))
            variances[world, index] = kalman[cov(X, X)] + kalman[cov(Y, Y)]
