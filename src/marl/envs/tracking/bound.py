"""The posterior Cramér–Rao bound: the least error that the ranges received would allow.

It is the covariance of a Kalman filter linearised about the truth, with the ranges' scale unknown
and their noise taken as Gaussian. A change of velocity counts as noise of that size at that step,
so for targets that do not run straight it is a guide, and no strict bound.
"""

import math
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.envs.tracking.truth import Truth
from marl.estimators import covariance, kalman
from marl.estimators.kalman import PARTS, ROWS, SCALE, VX, VY, X, Y, cov
from marl.onboard.intervals import middle

LEAST_VARIANCE = 1e-6  # of a range, so that a world with no noise divides by something


class Bound(NamedTuple):
    speed: float  # the priors' standard deviations: of a velocity on each axis, and of the scale
    scale: float
    filters: Array  # [world, target, row]
    variances: Array  # [world, target]: the bound on each squared error

    @classmethod
    def blank(cls, settings: TrackingSettings, worlds: int) -> "Bound":
        slow, fast = middle(settings.min_target_speed), middle(settings.max_target_speed)
        moving = np.mean([motion != "static" for motion in settings.motions])
        mean_square_speed = (slow**2 + slow * fast + fast**2) / 3 * moving
        return cls(
            speed=math.sqrt(mean_square_speed / 2),
            scale=settings.filter.scale_error,
            filters=np.zeros((worlds, settings.targets, ROWS)),
            variances=np.zeros((worlds, settings.targets)),
        )


@kernel
def tighten(bound: Bound, truth: Truth, which: Array, pings: Array, first: bool) -> None:
    """Take in the step's pings in the worlds of a mask. `first` begins an episode."""
    link = np.empty(len(PARTS))
    for world in range(len(which)):
        rules = truth.rules[world]
        range_variance = max(rules.range_jitter**2 / 3 + rules.range_noise**2, LEAST_VARIANCE)
        for index in range(rules.targets if which[world] else 0):
            target, one = truth.targets[world, index], bound.filters[world, index]
            if first:
                kalman.begin(one, rules.max_start_distance, bound.speed, bound.scale)
            else:
                change = (target.vx - one[VX]) ** 2 + (target.vy - one[VY]) ** 2
                kalman.predict(one, rules.step_seconds, change / 2)
            one[X], one[Y], one[VX], one[VY] = target.x, target.y, target.vx, target.vy
            one[SCALE] = rules.range_scale
            for sender, vehicle in enumerate(truth.vehicles[world]):
                if not math.isnan(pings[world, index, sender].slant):
                    _, variance = kalman.expect(one, link, vehicle.x, vehicle.y, target.depth)
                    covariance.correct(PARTS, one, link, 0.0, 1 / (variance + range_variance))
            bound.variances[world, index] = one[cov(X, X)] + one[cov(Y, Y)]
