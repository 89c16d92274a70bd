"""All that the vehicles know. The simulator and the Pilot both observe through this class."""

import math

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import planar_range
from marl.core.records import as_record, fields, record_type
from marl.core.spaces import Array
from marl.navigation import hazard, observation
from marl.navigation.assignment import assign
from marl.navigation.estimators import make_estimator
from marl.navigation.estimators.estimator import PING
from marl.navigation.estimators.kalman import FILTER
from marl.navigation.mission import Mission
from marl.navigation.vehicle import VEHICLE

# A vehicle's last position, the current it felt, and where it last had any range.
LOGBOOK = record_type("x y drift_x drift_y heard_x heard_y")
# One vehicle's last planar range to one target, with its rate and age, and where it was taken.
# Before any, the range is 0 and the place is the vehicle's start.
CONTACT = record_type("range rate age x y")


class Onboard:
    """Write `vehicles` and `pings`, then call `restart` or `update`, then `observe`."""

    def __init__(self, mission: Mission, worlds: int) -> None:
        self.settings = as_record(mission.filter, **mission.numbers())
        self.vehicles = np.zeros((worlds, mission.agents), VEHICLE)
        self.pings = np.zeros((worlds, mission.targets, mission.agents), PING)
        self.logbooks = np.zeros(self.vehicles.shape, LOGBOOK)
        self.contacts = np.zeros(self.pings.shape, CONTACT)
        self.estimator = make_estimator(mission.estimator, mission.filter, worlds, mission.targets)
        self.estimates = self.estimator.estimates
        self.assigned = np.zeros(self.vehicles.shape, int)  # each vehicle's target
        self.risks = np.zeros((*self.vehicles.shape, len(hazard.RUDDERS)))
        self._courses, self._obstacle = hazard.courses(mission), np.zeros(1, FILTER)
        self._observe = getattr(observation, mission.observation)

    def restart(self, which: Array) -> None:
        """Forget the past in the worlds of a mask, and take in their first pings."""
        self.estimator.forget(which)
        open_logbooks(which, self.vehicles, self.logbooks, self.contacts)
        self.update(which, 0.0)

    def update(self, which: Array, seconds: float) -> None:
        """Take in the positions and pings that came this long after the previous ones."""
        self.estimator.update(which, self.pings, seconds)
        log(which, self.settings, seconds, self.vehicles, self.pings, self.logbooks, self.contacts)
        if self.estimates.shape[1] > 1:
            assign(which, self.vehicles, self.estimates, self.assigned)
        known = self.vehicles, self.logbooks, self.estimates, self.estimator.banks
        hazard.foresee(which, self.settings, self._courses, *known, self._obstacle, self.risks)

    def observe(self, which: Array, out: Array) -> None:
        """Write observations, [world, vehicle, feature], for the worlds of a mask."""
        known = self.vehicles, self.logbooks, self.pings, self.contacts, self.estimates
        self._observe(which, self.settings, *known, self.assigned, self.risks, out)

    def state(self) -> dict[str, Array]:
        return (
            self.estimator.state()
            | {"assigned": self.assigned, "risks": self.risks}
            | fields(
                vehicles=self.vehicles,
                pings=self.pings[["x", "y", "depth", "slant"]],
                logbooks=self.logbooks,
                contacts=self.contacts,
            )
        )


@kernel
def open_logbooks(which: Array, vehicles: Array, logbooks: Array, contacts: Array) -> None:
    for world in range(len(which)):
        for index in range(vehicles.shape[1] if which[world] else 0):
            vehicle, logbook = vehicles[world, index], logbooks[world, index]
            logbook.heard_x, logbook.heard_y = vehicle.x, vehicle.y
            logbook.drift_x = logbook.drift_y = 0.0
            for target in range(contacts.shape[1]):
                contact = contacts[world, target, index]
                contact.range = contact.rate = contact.age = 0.0
                contact.x, contact.y = vehicle.x, vehicle.y


@kernel
def log(
    which: Array,
    settings: Array,
    seconds: float,
    vehicles: Array,
    pings: Array,
    logbooks: Array,
    contacts: Array,
) -> None:
    rules = settings[0]
    for world in range(len(which)):
        for index in range(rules.agents if which[world] else 0):
            vehicle, logbook = vehicles[world, index], logbooks[world, index]
            if seconds > 0:  # the motion that the vehicle's own speed does not explain
                speed = rules.vehicle_speed
                logbook.drift_x = (vehicle.x - logbook.x) / seconds - speed * vehicle.ahead_x
                logbook.drift_y = (vehicle.y - logbook.y) / seconds - speed * vehicle.ahead_y
            logbook.x, logbook.y = vehicle.x, vehicle.y
            for target in range(rules.targets):
                ping, contact = pings[world, target, index], contacts[world, target, index]
                contact.age += seconds
                if not math.isnan(ping.slant):
                    planar = planar_range(ping.slant, ping.depth)
                    if contact.range > 0 and contact.age > 0:
                        contact.rate = (planar - contact.range) / contact.age
                    contact.range, contact.age = planar, 0.0
                    contact.x, contact.y = logbook.heard_x, logbook.heard_y = vehicle.x, vehicle.y
