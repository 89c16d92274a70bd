"""How a vehicle answers its helm and how the water moves, for the fence. See `tide`."""

import cmath
import math

import numpy as np

from marl.core.spaces import Array
from marl.onboard import tide
from marl.onboard.tide import STEADY, TIDE, WAY

TURN_MEMORY = 0.995  # what each step leaves of the earlier ones
FIRST_SHARE = 0.6  # of the turn asked for, what is taken to happen until some have been seen
CAUTION = 0.9  # the share of its turn that an escape counts on


class Handling:
    def __init__(self, speed: float, max_turn: float) -> None:
        self.speed, self.max_turn = speed, max_turn
        self._water = tide.unknown_water(speed)[0]
        self._mean, self._covariance = self._water["mean"], self._water["covariance"]
        self._turns = np.zeros(2)  # sums of asked × asked, and of asked × turned

    def wait(self, seconds: float) -> None:
        tide.wait(self._water, float(seconds))

    def learn_motion(self, velocity: complex, heading: float) -> None:
        tide.learn(self._water, velocity, float(heading))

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
        return np.array([tide.drift(self._water, float(x)) for x in seconds])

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
