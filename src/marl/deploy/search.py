"""Whether a vehicle has its target, and where it searches when it has not."""

import cmath
import math
from typing import Literal, TypeAlias

import numpy as np

from marl.core.spaces import Array
from marl.navigation.computer import Computer
from marl.navigation.fence import Fence

Status: TypeAlias = Literal["searching", "tracking", "lost"]

# A silence of ten minutes is common, and a policy rides it out better than a search would.
PATIENCE_SECONDS, PATIENCE_STEPS = 1200.0, 10
# Distances, as shares of the range limit. With a turn, they keep a vehicle within that limit.
ANCHOR = 0.25  # the most that a search's centre is moved from the last range, towards the target
LEASH = 0.55  # after half its patience, a lone vehicle that has gone this far gives up
RADIUS = 0.4  # of the search
SPREAD = 1.3  # its circle hears a target that is this far from its centre
REACH = 0.7  # a chase ends this near to where the target should be,
RETURNED = 0.1  # and the next begins this near to the circle
# Until the first of these silences, a chase loses more targets that turned than it gains time on
# those that did not. After the second, a target's last course says nothing.
CHASE_FROM, CHASE_UNTIL = 3600.0, 4 * 3600.0
APPROACH_GAIN = 2.5  # how sharply a vehicle off that circle turns towards it


class Search:
    """Call `update` after each of the computer's. Places are complex numbers.

    A silent target may have stopped or swum on, so the search goes to and fro between where it was
    last heard and where its course would have taken it.
    """

    def __init__(self, computer: Computer, vehicle: int, episode_steps: int) -> None:
        self._computer, mission = computer, computer.mission
        self.drops = np.full(mission.targets, np.nan, complex)  # NaN where none was given
        self._centres = np.zeros(mission.targets, complex)
        self._aheads = np.full(mission.targets, np.nan, complex)  # if it swam on; NaN if unheard
        self._velocities = np.zeros(mission.targets, complex)
        self._chasing = np.zeros(mission.targets, np.bool_)
        self._silences = np.full(mission.targets, np.inf)
        self._lost = np.zeros(mission.targets, np.bool_)

        # A fleet with more targets than vehicles leaves each unheard for longer.
        turns = math.ceil(mission.targets / mission.agents)
        self._patience = turns * max(PATIENCE_SECONDS, PATIENCE_STEPS * mission.step_seconds)
        self._first_patience = episode_steps * mission.step_seconds
        tightest = mission.vehicle_speed * mission.step_seconds / mission.max_turn
        lane = 1.5 * mission.vehicle_clearance * vehicle  # so that a fleet's circles do not meet
        self._radius = max(RADIUS * mission.range_limit, 1.5 * tightest) + lane

    def start_from(self, drops: Array) -> None:
        """Take in drop positions, or NaN for none. A new one outdates an earlier mission's news."""
        new = ~np.isnan(drops) & (drops != self.drops)
        np.copyto(self.drops, drops, where=new)
        self._aheads[new], self._chasing[new] = np.nan, False

    def lose(self) -> None:
        """The computer has forgotten its estimates."""
        self._lost[:] = True

    def update(self, place: complex, seconds: float, fence: Fence | None) -> None:
        mission = self._computer.mission
        if not 0 <= seconds < CHASE_UNTIL:  # the clock jumped
            seconds = mission.step_seconds
        self._centres[np.isinf(self._silences)] = place
        self._silences[:] = np.where(np.isinf(self._silences), 0, self._silences + seconds)
        self._aheads += seconds * self._velocities
        for target in np.flatnonzero(self._computer.estimates["ranges"]).tolist():
            self._listen(target)

        self._lost |= self._heard & (self._silences > self._patience)
        if mission.agents == mission.targets == 1:
            strayed = abs(place - self._centres) > LEASH * mission.range_limit
            self._lost |= strayed & (self._silences > self._patience / 2)
        for target in np.flatnonzero(self._lost & self._heard).tolist():
            self._choose_leg(target, place, fence)

    def _listen(self, target: int) -> None:
        sighting, estimate = self._computer.sightings[target], self._computer.estimates[target]
        fresh, known = sighting["age"] < self._silences[target], self._heard[target]
        if fresh or not sighting["age"]:
            self._silences[target] = sighting["age"]
            self._lost[target] = self._chasing[target] = False
        if known and (not fresh or estimate["outlier"] > 0.5):  # a false range moves no search
            return
        heard_from = complex(sighting["x"], sighting["y"])
        ahead = complex(estimate["x"], estimate["y"]) if estimate["fixed"] else heard_from
        away = min(abs(ahead - heard_from), ANCHOR * self._computer.mission.range_limit)
        self._centres[target] = heard_from + cmath.rect(away, cmath.phase(ahead - heard_from))
        self._aheads[target] = ahead
        self._velocities[target] = complex(estimate["vx"], estimate["vy"])

    def _choose_leg(self, target: int, place: complex, fence: Fence | None) -> None:
        limit = self._computer.mission.range_limit
        centre, ahead = complex(self._centres[target]), complex(self._aheads[target])
        due = CHASE_FROM < self._silences[target] < CHASE_UNTIL
        beyond_fence = fence is not None and fence.clearance(ahead) < -REACH * limit
        wanted = due and abs(ahead - centre) > SPREAD * limit and not beyond_fence
        free = self._chasing[target] or abs(place - centre) < self._radius + RETURNED * limit
        self._chasing[target] = wanted and free and abs(place - ahead) > REACH * limit

    @property
    def _heard(self) -> Array:
        return np.asarray(~np.isnan(self._aheads))

    @property
    def status(self) -> Status:
        target = self._computer.target
        if self._heard[target] and self._lost[target]:
            return "lost"
        return "tracking" if self._computer.estimates[target]["fixed"] else "searching"

    @property
    def centre(self) -> complex | None:
        """Where to search, or None to leave the policy in charge."""
        target = self._computer.target
        if self._heard[target]:
            goals = self._aheads if self._chasing[target] else self._centres
            return complex(goals[target]) if self._lost[target] else None
        if not np.isnan(self.drops[target]):
            return complex(self.drops[target])
        # A policy has learned to look for a target, but only for as long as an episode.
        overdue = self._silences[target] > self._first_patience
        return complex(self._centres[target]) if overdue else None

    def rudder(self, centre: complex, place: complex, heading: float) -> float:
        """Go to a circle round a centre, and follow it counter-clockwise. A chase goes straight."""
        inward = math.atan(APPROACH_GAIN * (abs(centre - place) / self._radius - 1))
        if self._chasing[self._computer.target]:
            inward = math.pi / 2
        course = cmath.phase(centre - place) - math.pi / 2 + inward
        turn = math.remainder(course - heading, math.tau)
        mission = self._computer.mission
        rudder = min(max(turn / mission.max_turn, -1.0), 1.0)
        # With nothing else about, it would only be dodging a guess at the lost target.
        return rudder if mission.agents == mission.targets == 1 else self._computer.safer(rudder)

    def state(self) -> dict[str, Array]:
        return {
            "search.drops": self.drops,
            "search.centres": self._centres,
            "search.aheads": self._aheads,
            "search.velocities": self._velocities,
            "search.chasing": self._chasing,
            "search.silences": self._silences,
            "search.lost": self._lost,
        }
