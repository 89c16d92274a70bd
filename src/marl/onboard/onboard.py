"""A vehicle's step. The simulator and the Pilot both observe through this class."""

import numpy as np

from marl.core.kernel import kernel
from marl.core.records import as_record, borrowed, fields
from marl.core.spaces import Array
from marl.estimators.estimator import PING
from marl.estimators.registry import make_estimator
from marl.onboard import belief, hazard, logbook, observation, outlook, planner, radio, tide
from marl.onboard.assignment import assign
from marl.onboard.minds import Minds
from marl.onboard.mission import Mission
from marl.onboard.missions import seek
from marl.onboard.scripts import SCRIPTS, safer
from marl.onboard.vehicle import VEHICLE


class Onboard:
    """Many minds. Write `fixes` and `own_pings`, call `restart` or `update`, `observe`, `steer`.

    `seats` has, for each mind, the index in the fleet of the first vehicle that it steers.
    """

    def __init__(self, mission: Mission, seats: Array) -> None:
        self.mission = mission = mission.nominal()
        count, agents, targets = len(seats), mission.agents, mission.targets
        steered = agents if mission.shared_mind else 1
        relayed = 0 if mission.shared_mind else radio.relayed_slots(mission)
        self.radio = radio.Radio.silent(mission, count) if relayed else None
        self.estimator = make_estimator(mission.estimator, mission.filter, count, targets)
        self._unknown_water = tide.unknown_water(mission.vehicle_speed, mission.tide_period)
        speed, noise = mission.filter.speed, mission.filter.range_noise
        self.minds = Minds(
            rules=as_record(mission, mission.script, assumed_speed=speed, assumed_noise=noise),
            courses=hazard.courses(mission, np.tile(hazard.RUDDERS, (mission.risk_steps, 1))),
            plans=planner.courses(mission),
            seats=seats,
            clocks=np.zeros(count, logbook.CLOCK),
            vehicles=np.zeros((count, agents), VEHICLE),
            ages=np.zeros((count, agents)),
            assigned=np.zeros((count, agents), int),
            logbooks=np.zeros((count, steered), logbook.LOGBOOK),
            waters=np.tile(self._unknown_water, (count, steered)),
            risks=np.zeros((count, steered, len(hazard.RUDDERS))),
            pings=np.zeros((count, targets, relayed + steered), PING),
            contacts=np.zeros((count, targets, steered), logbook.CONTACT),
            last_slants=np.zeros((count, targets)),
            estimates=self.estimator.estimates,
            banks=self.estimator.banks,
            drops=np.full((count, targets), np.nan, complex),
            leads=np.zeros((count, targets), belief.LEAD),
            clouds=np.ones((count, targets, 4, belief.GUESSES), np.float32),
        )
        belief.forget(self.minds, slice(None))
        self.fixes = self.minds.vehicles[:, :steered]
        self.own_pings = self.minds.pings[..., relayed:]
        self.own_pings["source"] = seats[:, None, None] + np.arange(steered)

    def restart(self, which: Array, time: float = 0.0) -> None:
        """Forget all but the belief in the minds of a mask, and take in their first fixes."""
        minds = self.minds
        self.estimator.forget(which)
        minds.clocks[which] = time, -1
        minds.last_slants[which], minds.waters[which] = np.nan, self._unknown_water
        logbook.begin(minds, which)
        if self.radio:
            self.radio.restart(which)
        self.update(which, 0.0)

    def update(self, which: Array, seconds: float) -> None:
        """Take in the fixes, pings and messages that came this long after the previous ones."""
        minds, pings, seconds = self.minds, self.minds.pings, float(seconds)
        take_in_fixes(minds, which, seconds)
        if self.radio:
            radio.listen(minds, which, self.radio)
        earshot = belief.EARSHOT * self.mission.range_limit
        self.estimator.listen(which, pings, self.fixes, earshot, seconds)
        if not self.mission.abilities.takes_late_ranges and pings["age"].any():
            pings = as_if_now(pings, minds.estimates)
        self.estimator.update(which, pings, seconds)
        take_in_estimates(minds, which, seconds)

    def observe(self, which: Array, out: Array) -> None:
        """Write observations, [mind, vehicle, feature], for the minds of a mask."""
        observation.LAYOUTS[self.mission.observation](self.minds, which, out)
        if self.mission.is_advised:
            advice = SCRIPTS[self.mission.advisor](self.minds, which)
            np.copyto(out[..., observation.ADVICE], advice, where=which[:, None])
        if extra := observation.outlook_size(self.mission):
            outlook.see(self.minds, which, out[..., -extra:])

    def overrule(self, which: Array, rudders: Array) -> Array:
        """These rudders, but the search's for any vehicle that is astray."""
        sought = seek(self.minds, which, rudders.astype(float), when_astray=True)
        if self.mission.agents == self.mission.targets == 1:  # it would only be dodging a guess
            return sought
        return np.where(sought == rudders, rudders, safer(self.minds, sought))

    def steer(self, rudders: Array) -> None:
        """Note the rudders chosen, [mind, vehicle], and write the messages that are due."""
        self.minds.logbooks["rudder"] = rudders
        if self.radio:
            radio.send(self.minds, self.radio)

    def state(self) -> dict[str, Array]:
        minds = self.minds
        return (
            self.estimator.state()
            | (self.radio.state() if self.radio else {})
            | ({"waters": minds.waters.view(float)} if self.mission.tide_period else {})
            | {"assigned": minds.assigned, "risks": minds.risks, "clouds": minds.clouds}
            | {"ages": minds.ages, "last_slants": minds.last_slants}
            | fields(
                fleet=minds.vehicles,
                pings=minds.pings[["x", "y", "depth", "slant"]],
                clocks=minds.clocks,
                logbooks=minds.logbooks,
                contacts=minds.contacts,
                leads=minds.leads,
            )
        )


@kernel
def take_in_fixes(minds: Minds, which: Array, seconds: float) -> None:
    rules = minds.rules[0]
    if rules.tide_period > 0 and seconds > 0:
        tide.follow(minds, which, seconds)
    logbook.log_track(minds, which, seconds)
    if not rules.shared_mind:
        logbook.drop_repeats(minds, which)


@kernel
def take_in_estimates(minds: Minds, which: Array, seconds: float) -> None:
    minds = borrowed(minds)
    logbook.log_ranges(minds, which, seconds)
    belief.update(minds, which, seconds)
    if minds.rules[0].targets > 1:
        assign(minds, which)
    hazard.foresee(minds, which, minds.courses, minds.risks)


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
