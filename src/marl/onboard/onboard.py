"""All that the vehicles know. The simulator and the Pilot both observe through this class.

A mind is one set of estimates, with a picture of the fleet. A shared mind steers every vehicle.
Otherwise each vehicle has its own, comes first in its own picture, and hears the others by radio.
"""

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import as_record, fields
from marl.core.spaces import Array
from marl.estimators import make_estimator
from marl.estimators.estimator import PING
from marl.onboard import belief, hazard, logbook, observation, outlook, scripts, tide
from marl.onboard.assignment import assign
from marl.onboard.mission import FULL_RANGES, Mission
from marl.onboard.missions import seek
from marl.onboard.radio import Radio, relayed_slots
from marl.onboard.vehicle import VEHICLE


class Onboard:
    """Many minds. Write `fixes` and `own_pings`, call `restart` or `update`, `observe`, `steer`.

    `seats` has, for each mind, the index in the fleet of the first vehicle that it steers.
    """

    def __init__(self, mission: Mission, seats: Array) -> None:
        self.mission = mission = mission.nominal()
        window = mission.filter.window if mission.estimator == "least_squares" else FULL_RANGES
        self.rules = as_record(
            mission,
            mission.script,
            assumed_speed=mission.filter.speed,
            assumed_noise=mission.filter.range_noise,
            ranges_when_full=mission.full_ranges or window,
        )
        self.seats = seats
        minds, targets = len(seats), mission.targets
        steered = mission.agents if mission.shared_mind else 1
        relayed = 0 if mission.shared_mind else relayed_slots(mission)
        self.radio = Radio(mission, seats) if relayed else None

        self.vehicles = np.zeros((minds, mission.agents), VEHICLE)
        self.ages = np.zeros(self.vehicles.shape)  # of the news of each; inf if it is gone
        self.assigned = np.zeros(self.vehicles.shape, int)  # each one's target
        self.pings = np.zeros((minds, targets, relayed + steered), PING)
        self.fixes, self.own_pings = self.vehicles[:, :steered], self.pings[..., relayed:]
        self.own_pings["source"] = seats[:, None, None] + np.arange(steered)

        self.clocks = np.zeros(minds, logbook.CLOCK)
        self.logbooks = np.zeros(self.fixes.shape, logbook.LOGBOOK)
        self.contacts = np.zeros(self.own_pings.shape, logbook.CONTACT)
        self.sightings = np.zeros((minds, targets), logbook.SIGHTING)
        self.last_slants = np.zeros((minds, targets))
        self.estimator = make_estimator(mission.estimator, mission.filter, minds, targets)
        self.estimates = self.estimator.estimates
        self.belief = belief.Belief(minds, targets)
        self._unknown_water = tide.unknown_water(mission.vehicle_speed, mission.tide_period)
        self.waters = np.tile(self._unknown_water, self.fixes.shape)
        self.risks = np.zeros((*self.fixes.shape, len(hazard.RUDDERS)))
        self._courses = hazard.courses(mission, np.tile(hazard.RUDDERS, (mission.risk_steps, 1)))
        self._obstacle = hazard.workspace()

    def restart(self, which: Array, time: float = 0.0) -> None:
        """Forget all but the belief in the minds of a mask, and take in their first fixes."""
        self.estimator.forget(which)
        self.clocks[which] = time, -1
        self.last_slants[which], self.waters[which] = np.nan, self._unknown_water
        logbook.begin(which, self.vehicles, self.logbooks, self.contacts, self.sightings)
        if self.radio:
            self.radio.restart(which)
        self.update(which, 0.0)

    def update(self, which: Array, seconds: float) -> None:
        """Take in the fixes, pings and messages that came this long after the previous ones."""
        rules, clocks, vehicles, pings = self.rules, self.clocks, self.vehicles, self.pings
        if self.mission.tide_period and seconds > 0:
            tide.follow(which, seconds, vehicles, self.logbooks, self.waters)
        logbook.log_track(which, rules, seconds, clocks, vehicles, self.logbooks)
        if not self.mission.shared_mind:
            logbook.drop_repeats(which, pings, self.last_slants)
        if self.radio:
            self.radio.listen(which, clocks, vehicles, pings)
            self.radio.reckon(which, clocks, self.logbooks, vehicles, self.ages, self.assigned)
        quiet = which[:, None] & np.isnan(pings["slant"]).all(-1)
        self.estimator.listen(quiet, self.fixes, belief.EARSHOT * self.mission.range_limit, seconds)
        on_time = self.mission.abilities.takes_late_ranges or not pings["age"].any()
        self.estimator.update(
            which, pings if on_time else as_if_now(pings, self.estimates), seconds
        )
        logs = self.logbooks, self.contacts, self.sightings
        logbook.log_ranges(which, seconds, pings, self.estimates, *logs)
        believed = self.belief.drops, self.belief.leads, self.belief.clouds
        belief.update(which, rules, seconds, self.fixes, pings, self.estimates, *believed)
        if self.mission.targets > 1:
            assign(which, rules, clocks, vehicles, self.ages, self.estimates, self.assigned)
        self.foresee(which, self._courses, self.risks)

    def foresee(self, which: Array, courses: Array, risks: Array) -> None:
        """Write the risk of a collision on some `hazard.courses`, [mind, vehicle, course]."""
        fleet = self.clocks, self.vehicles, self.ages, self.logbooks
        targets = self.estimates, self.estimator.banks
        hazard.foresee(which, self.rules, courses, *fleet, *targets, self._obstacle, risks)

    def observe(self, which: Array, out: Array) -> None:
        """Write observations, [mind, vehicle, feature], for the minds of a mask."""
        mission = self.mission
        known = self.vehicles, self.logbooks, self.own_pings, self.contacts, self.estimates
        arguments = which, self.rules, *known, self.assigned, self.risks, out
        if mission.observation not in ("extended", "planning"):
            getattr(observation, mission.observation)(*arguments)
        elif mission.advisor == "none":
            observation.extended(*arguments, self.ages, np.zeros(self.fixes.shape))
        else:
            advice = scripts.SCRIPTS[mission.advisor](self, which)
            observation.extended(*arguments, self.ages, advice)
        if extra := observation.outlook_size(mission):
            own = self.fixes, self.logbooks, self.waters, self.estimates, self.assigned
            believed = self.belief.leads, self.belief.clouds
            outlook.see(which, self.rules, *own, *believed, out[..., -extra:])

    def overrule(self, which: Array, rudders: Array) -> Array:
        """These rudders, but the search's for any vehicle that is astray."""
        sought = seek(self, which, rudders, when_astray=True)
        if self.mission.agents == self.mission.targets == 1:  # it would only be dodging a guess
            return sought
        return np.where(sought == rudders, rudders, scripts.safer(self, sought))

    def steer(self, rudders: Array) -> None:
        """Note the rudders chosen, [mind, vehicle], and write the messages that are due."""
        self.logbooks["rudder"] = rudders
        if self.radio:
            self.radio.send(self.clocks, self.vehicles, self.logbooks, self.assigned)

    def state(self) -> dict[str, Array]:
        return (
            self.estimator.state()
            | (self.radio.state() if self.radio else {})
            | self.belief.state()
            | ({"waters": self.waters.view(float)} if self.mission.tide_period else {})
            | {"assigned": self.assigned, "risks": self.risks}
            | {"ages": self.ages, "last_slants": self.last_slants}
            | fields(
                fleet=self.vehicles,
                pings=self.pings[["x", "y", "depth", "slant"]],
                clocks=self.clocks,
                logbooks=self.logbooks,
                contacts=self.contacts,
                sightings=self.sightings,
            )
        )


@kernel
def as_if_now(pings: Array, estimates: Array) -> Array:
    """For an estimator that ignores age: each ping, moved as far as its target has since."""
    moved = pings.copy()
    for mind in range(len(pings)):
        for target, estimate in enumerate(estimates[mind]):
            for ping in moved[mind, target]:
                ping.x += estimate.vx * ping.age
                ping.y += estimate.vy * ping.age
    return moved
