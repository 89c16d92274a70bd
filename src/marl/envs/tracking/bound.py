"""The posterior Cramér–Rao bound: the least error that the ranges received would allow.

It is the covariance of a Kalman filter linearised about the truth, with the ranges' scale unknown
and their noise taken as Gaussian. A change of velocity counts as noise of that size at that step,
so for targets that do not run straight it is a guide, and no strict bound.
"""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import as_record, fields
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.navigation.estimators.kalman import (
    FILTER,
    SCALE,
    VX,
    VY,
    X,
    Y,
    begin,
    correct,
    expect,
    predict,
)

LEAST_VARIANCE = 1e-6  # of a range, so that a world with no noise divides by something


class Bound:
    def __init__(self, settings: TrackingSettings, worlds: int) -> None:
        slow, fast = settings.min_target_speed, settings.max_target_speed
        mean_square_speed = (slow**2 + slow * fast + fast**2) / 3 * (settings.motion != "static")
        self.settings = as_record(
            settings,
            range_variance=max(
                settings.range_jitter**2 / 3 + settings.range_noise**2, LEAST_VARIANCE
            ),
            prior_speed=math.sqrt(mean_square_speed / 2),
            prior_scale=settings.filter.scale_error,
        )
        self.filters = np.zeros((worlds, settings.targets), FILTER)
        self.variances = np.zeros(self.filters.shape)  # the bound on each squared error

    def update(self, which: Array, targets: Array, pings: Array, first: bool) -> None:
        """Take in the step's pings in the worlds of a mask. `first` begins an episode."""
        update(which, self.settings, first, targets, pings, self.filters, self.variances)

    def state(self) -> dict[str, Array]:
        return fields(bound=self.filters)


@kernel
def update(
    which: Array,
    settings: Array,
    first: bool,
    targets: Array,
    pings: Array,
    filters: Array,
    variances: Array,
) -> None:
    rules = settings[0]
    for world in range(len(which)):
        for index in range(rules.targets if which[world] else 0):
            target, kalman = targets[world, index], filters[world, index]
            mean = kalman.mean
            if first:
                begin(kalman, rules.max_start_distance, rules.prior_speed, rules.prior_scale)
            else:
                change = (target.vx - mean[VX]) ** 2 + (target.vy - mean[VY]) ** 2
                predict(kalman, rules.step_seconds, change / 2)
            mean[X], mean[Y], mean[VX], mean[VY] = target.x, target.y, target.vx, target.vy
            mean[SCALE] = rules.range_scale
            for vehicle in range(rules.agents):
                ping = pings[world, index, vehicle]
                if not math.isnan(ping.slant):
                    correct(kalman, 0.0, expect(kalman, ping)[1] + rules.range_variance)
            variances[world, index] = kalman.cov[X, X] + kalman.cov[Y, Y]
