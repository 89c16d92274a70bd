"""How a vehicle answers its helm and how the water moves, learned from its track.

Velocities are complex numbers. Over the ground, one is `way` × the unit heading + the current. The
current is a steady part and a tide, and a Kalman filter holds all of them.
"""

import cmath
import math

import numpy as np

from marl.core.spaces import Array

WAY, STEADY, TIDE, COMING = range(4)  # COMING is the tide a quarter of its period from now
TIDE_RATE = math.tau / 44_712  # radians in a second, of the twice-daily lunar tide

# Standard deviations in m/s, except that the way's are shares of the nominal speed.
FIRST_DOUBTS = np.array([0.2, 0.3, 0.3, 0.3])
HOURLY_WALKS = np.array([0.03, 0.06, 0.03, 0.03])
TRACK_NOISE = 0.12  # of one step's velocity

TURN_MEMORY = 0.995  # what each step leaves of the earlier ones
FIRST_SHARE = 0.6  # of the turn asked for, what is taken to happen until some have been seen
CAUTION = 0.9  # the share of its turn that an escape counts on


class Handling:
    def __init__(self, speed: float, max_turn: float) -> None:
        self.speed, self.max_turn = speed, max_turn
        self._scales = np.array([speed, 1, 1, 1])
        self._mean = np.array([speed, 0, 0, 0], complex)
        self._covariance = np.diag((FIRST_DOUBTS * self._scales) ** 2).astype(complex)
        self._turns = np.zeros(2)  # sums of asked × asked, and of asked × turned

    def wait(self, seconds: float) -> None:
        """Let time pass."""
        cos, sin = math.cos(TIDE_RATE * seconds), math.sin(TIDE_RATE * seconds)
        change = np.eye(4)
        change[TIDE:, TIDE:] = (cos, sin), (-sin, cos)
        walks = np.diag((HOURLY_WALKS * self._scales) ** 2 * seconds / 3600)
        self._mean[:] = change @ self._mean
        self._covariance[:] = change @ self._covariance @ change.T + walks

    def learn_motion(self, velocity: complex, heading: float) -> None:
        """Take in a step's mean velocity, and the heading at its end."""
        terms = np.array([cmath.exp(1j * heading), 1, 1, 0])
        miss = velocity - terms @ self._mean
        link = self._covariance @ terms.conj()
        variance = (terms @ link).real + TRACK_NOISE**2
        if abs(velocity) > 4 * max(self.speed, 1.0):  # a leap of the position, not a motion
            return
        self._mean += link * miss / variance
        self._covariance -= np.outer(link, link.conj()) / variance

    def learn_turn(self, asked: float, turned: float) -> None:
        self._turns[:] = TURN_MEMORY * self._turns + (asked * asked, asked * turned)

    @property
    def way(self) -> complex:
        """The velocity through the water, on a heading of zero."""
        return complex(self._mean[WAY])

    @property
    def current(self) -> complex:
        return complex(self._mean[STEADY] + self._mean[TIDE])

    @property
    def doubt(self) -> float:
        """The standard deviation of the speed that the vehicle makes against the current."""
        terms = np.array(
            [cmath.exp(1j * cmath.phase(-self.current * self.way.conjugate())), 1, 1, 0]
        )
        return math.sqrt(abs(terms @ self._covariance @ terms.conj()) / 2)

    def drifts(self, seconds: Array) -> Array:
        """How far the water will have moved by these times, if the tide runs its course."""
        _, steady, tide, coming = self._mean
        angles = TIDE_RATE * seconds
        tidal = (tide * np.sin(angles) + coming * (1 - np.cos(angles))) / TIDE_RATE
        return np.asarray(steady * seconds + tidal)

    @property
    def turn(self) -> float:
        """The turn in a step at full rudder that can be counted on."""
        prior = self.max_turn**2
        share = (self._turns[1] + FIRST_SHARE * prior) / (self._turns[0] + prior)
        return CAUTION * self.max_turn * min(max(float(share), 0.2), 1.0)

    def state(self) -> dict[str, Array]:
        return {
            "handling.mean": self._mean,
            "handling.covariance": self._covariance,
            "handling.turns": self._turns,
        }
