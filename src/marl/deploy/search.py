"""Whether a vehicle has its target, and where it searches when it has not."""

import cmath
import math
from typing import Literal, TypeAlias

import numpy as np

from marl.core.spaces import Array
from marl.navigation.computer import Computer

Status: TypeAlias = Literal["searching", "tracking", "lost"]

# A silence of ten minutes is common, and a policy rides it out better than a search would.
PATIENCE_SECONDS, PATIENCE_STEPS = 1200.0, 10
# Distances, as shares of the range limit. With a turn, they keep a vehicle within that limit.
ANCHOR = 0.25  # the most that a search's centre is moved from the last range, towards the target
LEASH = 0.55  # after half its patience, a lone vehicle that has gone this far gives up
RADIUS = 0.4  # of the search
APPROACH_GAIN = 2.5  # how sharply a vehicle off that circle turns towards it


class Search:
    """Call `update` after each of the computer's. Places are complex numbers."""

    def __init__(self, computer: Computer, vehicle: int, episode_steps: int) -> None:
        self._computer, mission = computer, computer.mission
        self.drops = np.full(mission.targets, np.nan, complex)  # NaN where none was given
        self._centres = np.zeros(mission.targets, complex)
        self._silences = np.full(mission.targets, np.inf)
        self._lost = np.zeros(mission.targets, np.bool_)

        # A fleet with more targets than vehicles leaves each unheard for longer.
        turns = math.ceil(mission.targets / mission.agents)
        self._patience = turns * max(PATIENCE_SECONDS, PATIENCE_STEPS * mission.step_seconds)
        self._first_patience = episode_steps * mission.step_seconds
        tightest = mission.vehicle_speed * mission.step_seconds / mission.max_turn
        lane = 1.5 * mission.vehicle_clearance * vehicle  # so that a fleet's circles do not meet
        self._radius = max(RADIUS * mission.range_limit, 1.5 * tightest) + lane

    def update(self, place: complex, seconds: float) -> None:
        mission, sightings = self._computer.mission, self._computer.sightings
        estimates, silences = self._computer.estimates, sightings["age"]
        for target in np.flatnonzero(silences < self._silences + seconds):  # just heard
            sighting, estimate = sightings[target], estimates[target]
            heard_from = complex(sighting["x"], sighting["y"])
            towards = complex(estimate["x"], estimate["y"]) - heard_from if estimate["fixed"] else 0
            away = min(abs(towards), ANCHOR * mission.range_limit)
            self._centres[target] = heard_from + cmath.rect(away, cmath.phase(towards))
            self._lost[target] = False
        self._silences[:] = silences

        self._lost |= silences > self._patience
        if mission.agents == mission.targets == 1:
            strayed = abs(place - self._centres) > LEASH * mission.range_limit
            self._lost |= strayed & (silences > self._patience / 2)

    @property
    def status(self) -> Status:
        estimate = self._computer.estimates[self._computer.target]
        if estimate["ranges"] and self._lost[self._computer.target]:
            return "lost"
        return "tracking" if estimate["fixed"] else "searching"

    @property
    def centre(self) -> complex | None:
        """Where to search, or None to leave the policy in charge."""
        target = self._computer.target
        if self._computer.estimates[target]["ranges"]:
            return complex(self._centres[target]) if self._lost[target] else None
        if not np.isnan(self.drops[target]):
            return complex(self.drops[target])
        # A policy has learned to look for a target, but only for as long as an episode.
        overdue = self._silences[target] > self._first_patience
        return complex(self._centres[target]) if overdue else None

    def rudder(self, centre: complex, place: complex, heading: float) -> float:
        """Go to a circle round a centre, and follow it counter-clockwise."""
        inward = math.atan(APPROACH_GAIN * (abs(centre - place) / self._radius - 1))
        course = cmath.phase(centre - place) - math.pi / 2 + inward
        turn = math.remainder(course - heading, math.tau)
        return min(max(turn / self._computer.mission.max_turn, -1.0), 1.0)

    def state(self) -> dict[str, Array]:
        return {
            "search.drops": self.drops,
            "search.centres": self._centres,
            "search.silences": self._silences,
            "search.lost": self._lost,
        }
