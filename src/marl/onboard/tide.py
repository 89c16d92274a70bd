"""How the water moves, learned from a vehicle's track.

Velocities are complex numbers. Over the ground, one is `way` × the unit heading + the current. The
current is a steady part and a tide, and a Kalman filter holds all of them.
"""

import cmath
import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import Record, record_type
from marl.core.spaces import Array
from marl.onboard.minds import Minds

WAY, STEADY, TIDE, COMING = range(4)  # COMING is the tide a quarter of its period from now
LUNAR_PERIOD = 44_712.0  # seconds, of the twice-daily tide
# `walks` are the variances that a second adds to each part, and `rate` is in radians a second.
WATER = record_type("rate speed", mean=(complex, 4), covariance=(complex, (4, 4)), walks=(float, 4))

# Standard deviations in m/s, except that the way's are shares of the nominal speed. The second row
# is for a vehicle that has been told of a tide.
FIRST_DOUBTS = np.array([[0.2, 0.3, 0.3, 0.3], [0.2, 0.1, 0.4, 0.4]])
HOURLY_WALKS = np.array([[0.03, 0.06, 0.03, 0.03], [0.01, 0.015, 0.01, 0.01]])
TRACK_NOISE = 0.12  # of one step's velocity
FORESIGHT = 24  # moments, over half a period, at which the coming set is worked out


def unknown_water(speed: float, period: float = 0.0) -> Array:
    """One WATER record. With no period, there may still be a twice-daily tide."""
    water, scales, told = np.zeros(1, WATER), np.array([speed, 1, 1, 1]), int(period > 0)
    water["rate"], water["speed"] = math.tau / (period or LUNAR_PERIOD), speed
    water["mean"][0, WAY] = speed
    water["covariance"] = np.diag((FIRST_DOUBTS[told] * scales) ** 2)
    water["walks"] = (HOURLY_WALKS[told] * scales) ** 2 / 3600
    return water


@kernel
def wait(water: Record, seconds: float) -> None:
    cos, sin = math.cos(water.rate * seconds), math.sin(water.rate * seconds)
    _turn(water.mean, cos, sin)
    for part in range(4):
        _turn(water.covariance[part], cos, sin)
    for part in range(4):
        _turn(water.covariance[:, part], cos, sin)
        water.covariance[part, part] += water.walks[part] * seconds


@kernel
def _turn(parts: Array, cos: float, sin: float) -> None:
    tide, coming = parts[TIDE], parts[COMING]
    parts[TIDE], parts[COMING] = cos * tide + sin * coming, cos * coming - sin * tide


@kernel
def learn(water: Record, velocity: complex, heading: float) -> None:
    """Take in a step's mean velocity, and the heading at its end."""
    if abs(velocity) > 4 * max(water.speed, 1.0):  # a leap of the position, not a motion
        return
    bow, mean, covariance = cmath.exp(1j * heading), water.mean, water.covariance
    miss = velocity - bow * mean[WAY] - mean[STEADY] - mean[TIDE]
    link = covariance[:, WAY] * bow.conjugate() + covariance[:, STEADY] + covariance[:, TIDE]
    variance = (bow * link[WAY] + link[STEADY] + link[TIDE]).real + TRACK_NOISE**2
    for part in range(4):
        mean[part] += link[part] * miss / variance
        for other in range(4):
            covariance[part, other] -= link[part] * link[other].conjugate() / variance


@kernel
def drift(water: Record, seconds: float) -> complex:
    """How far the water will have moved by then, if the tide runs its course."""
    angle, mean = water.rate * seconds, water.mean
    tidal = (mean[TIDE] * math.sin(angle) + mean[COMING] * (1 - math.cos(angle))) / water.rate
    return complex(mean[STEADY] * seconds + tidal)


@kernel
def worst_set(water: Record, offset: complex, speed: float) -> tuple[float, complex]:
    """The furthest that a vehicle must come to be from a place, and the way to steer against that.

    `offset` is the place less the vehicle's, which makes this speed through the water.
    """
    worst, way = abs(offset), offset
    for moment in range(1, FORESIGHT + 1):
        seconds = moment * math.pi / water.rate / FORESIGHT
        gap = offset - drift(water, seconds)
        if abs(gap) - speed * seconds > worst:
            worst, way = abs(gap) - speed * seconds, gap
    return worst, way / (abs(way) + 1e-9)


@kernel
def follow(minds: Minds, which: Array, seconds: float) -> None:
    """Take in each vehicle's latest step, before its logbook does."""
    vehicle: Record
    last: Record
    for mind, index in np.ndindex(minds.waters.shape):
        if which[mind]:
            vehicle, last = minds.vehicles[mind, index], minds.logbooks[mind, index]
            water = minds.waters[mind, index]
            wait(water, seconds)
            learn(water, complex(vehicle.x - last.x, vehicle.y - last.y) / seconds, vehicle.heading)
