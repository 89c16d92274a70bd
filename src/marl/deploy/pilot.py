"""An exported policy on a real vehicle, behind the simulator's own estimator and observation."""

import cmath
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from marl.core.errors import UserError
from marl.core.paths import typed_path
from marl.core.plane import points
from marl.core.spaces import Array
from marl.deploy import inputs
from marl.deploy.helm import Helm
from marl.deploy.migrations import migrate_state
from marl.deploy.saved_state import read_state, write_state
from marl.deploy.wake import LONGEST_PAUSE, LONGEST_STEP, Fix, Wake
from marl.deploy.watch import Status, Watch
from marl.estimators.estimator import covariances
from marl.onboard.computer import Computer
from marl.onboard.fence import Fence
from marl.onboard.handling import Handling

PerTarget: TypeAlias = float | Sequence[float | None] | Array | None

WAYPOINT_STEPS = (3.0, 2.0, 1.0, 0.5)  # how far ahead it lies: the first that is inside the fence


@dataclass(frozen=True, eq=False)
class Command:
    """It unpacks into its first four values."""

    rudder: float  # from −1 to 1; positive turns to port
    heading: float  # the heading that this rudder asks for, to be held until the next step
    estimate: Array | None  # the (x, y) of this vehicle's own target, once there is a fix
    covariance: Array | None  # of that estimate, 2 × 2
    status: Status
    waypoint: Array  # (x, y), ahead on `heading`
    estimates: list[Array | None]  # for each target
    message: bytes | None  # to broadcast
    fence_holds: bool  # False while the vehicle is outside its fence, or cannot stay inside

    def __iter__(self) -> Iterator[Any]:
        return iter((self.rudder, self.heading, self.estimate, self.covariance))


class Pilot:
    """Steers one vehicle, alone or in a fleet, from a file written by `marl export`.

    Units are metres, seconds and radians. Headings are counter-clockwise from +x. `start` is where
    the target was last seen, `fence` a polygon to stay inside, and `state` a file from `save`.
    """

    def __init__(
        self,
        policy: str | Path,
        vehicle: int = 0,
        *,
        start: Sequence[Any] | None = None,
        fence: Sequence[Any] | None = None,
        state: str | Path | None = None,
    ) -> None:
        self._helm = Helm(policy)
        settings = self._helm.settings
        if not isinstance(vehicle, int | np.integer) or not 0 <= vehicle < settings.agents:
            raise UserError(
                f"vehicle should be from 0 to {settings.agents - 1}, not {vehicle!r}. For a larger"
                " fleet, export the policy with env.agents=N."
            )
        self._vehicle = int(vehicle)
        self._computer = Computer(settings, self._vehicle)
        self._mission = mission = self._computer.mission
        self._watch = Watch(self._computer, settings.episode_steps)
        self._handling = Handling(mission.vehicle_speed, mission.max_turn)
        self._wake, self._units = Wake(mission.step_seconds), inputs.UnitCheck(mission)
        self._depths = np.full(mission.targets, np.nan)  # the last that were given
        self._rudder = np.zeros(1)  # the last that was commanded
        self._pings = np.zeros((0, 5))  # the last step's, as the computer took them
        if start is not None:
            self._watch.drops[:] = inputs.read_drops(start, mission.targets)
        self._blank = {name: array.copy() for name, array in self._state().items()}

        self._fence = None if fence is None else Fence.from_corners(fence)
        if state is not None:  # read now, so that a bad file is refused before the long wait
            self._resume(typed_path(state))
        self._compile()

    @property
    def step_seconds(self) -> float:
        """The time between steps that the policy was trained for."""
        return self._mission.step_seconds

    def reset(self) -> None:
        """Forget the target and the past, as for a new mission with the same start and fence."""
        self._load(self._blank)
        self._units = inputs.UnitCheck(self._mission)

    def step(
        self,
        time: float,
        position: tuple[float, float],
        heading: float,
        depth: PerTarget,
        slant_range: PerTarget = None,
        range_time: PerTarget = None,
        messages: Iterable[bytes] = (),
    ) -> Command:
        """Take in one fix. A range that is None, NaN or negative means that none arrived."""
        fix, last = inputs.read_fix(time, position, heading), self._wake.last
        self._wake.refuse_stale(fix)
        broken = self._wake.is_broken_by(fix)
        depths, ranges, taken = self._read_ranges(depth, slant_range, range_time)
        early = (ranges >= 0) & (taken > fix.time + inputs.CLOCK_SLIP)
        if early.any() and not broken:  # across a break, it was taken by the old clock
            raise UserError(f"range_time ({np.nanmax(taken)}) should not be after time ({time}).")
        received = inputs.read_messages(messages)

        # All is sound, so the state may now change.
        if broken:
            self._wake.clear()
            self._handling.wait(LONGEST_PAUSE)  # so that it doubts the current that it knew
            self._forget()
        self._wake.add(fix)
        self._depths[:] = depths
        self._pings = self._wake.pings(depths, np.where(early, np.nan, ranges), taken)
        rudder = self._think(fix, received)
        self._watch.update(self._fence)
        command = self._command(fix, *self._steer(fix, None if broken else last, rudder))
        self._units.check(self._wake, self._pings)
        self._units.check_dropped(ranges, self._pings)
        return command

    def save(self, path: str | Path) -> None:
        """Write all that `Pilot(..., state=path)` needs to give the same commands from here on."""
        edges = self._fence.edges if self._fence else np.zeros((0, 2), complex)
        write_state(typed_path(path), self._owner, self._state(), edges)

    def _read_ranges(
        self, depth: PerTarget, slant_range: PerTarget, range_time: PerTarget
    ) -> tuple[Array, Array, Array]:
        targets, estimator = self._mission.targets, self._mission.estimator
        depths = inputs.per_target("depth", depth, targets, shared=True)
        ranges = inputs.per_target("slant_range", slant_range, targets, shared=False)
        taken = inputs.per_target("range_time", range_time, targets, shared=True)
        if (depths < 0).any():
            raise UserError(f"depth counts downwards, so it cannot be {np.nanmin(depths)}.")
        if (depths > inputs.DEEPEST).any():
            raise UserError(f"depth should be a finite number of metres, not {np.nanmax(depths)}.")
        depths = np.where(np.isnan(depths), self._depths, depths)
        if not self._mission.abilities.learns and np.isnan(depths).any():
            raise UserError(f"depth should be a finite number: this policy's {estimator} needs it.")
        return depths, ranges, taken

    def _forget(self) -> None:
        """Start the estimates afresh. The belief stays, to tell where to look."""
        self._computer.reset()
        self._watch.lose()
        for memory in self._helm.state().values():
            memory[:] = 0

    def _think(self, fix: Fix, messages: list[bytes]) -> float:
        """Update the estimates, and give the policy's rudder. Its memory sees every step."""
        here = fix.time, fix.place.real, fix.place.imag, fix.heading
        # If absurd numbers overflow, begin again from this step's ranges, and then from none.
        silent = np.where([0, 0, 0, 1, 0], np.nan, self._pings)
        for pings, received in ((self._pings, messages), (self._pings, []), (silent, [])):
            self._computer.update(*here, list(pings), received)
            if self._computer.is_sound:
                rudder = self._helm.rudder(self._computer, self._vehicle)
                if math.isfinite(rudder):
                    return rudder
            self._forget()
        return 0.0

    def _steer(self, fix: Fix, last: Fix | None, rudder: float) -> tuple[float, bool]:
        """The policy's rudder, unless the search or the fence overrules it; and `fence_holds`."""
        rudder, holds = self._computer.overrule(rudder), True
        seconds, handling = self._mission.step_seconds, self._handling
        if last and self._learn_motion(last, fix):
            asked = self._mission.max_turn * self._rudder.item()
            handling.learn_turn(asked, math.remainder(fix.heading - last.heading, math.tau))
            seconds = max(seconds, fix.time - last.time)
        if self._fence:
            rudder = self._fence.steer(fix.place, fix.heading, rudder, handling, seconds)
            holds = self._fence.can_be_held(fix.place, fix.heading, handling, seconds)
            self._units.check_fence(self._fence, fix.place, holds, handling)
        self._rudder[0] = rudder
        return rudder, holds

    def _learn_motion(self, last: Fix, fix: Fix) -> bool:
        """Whether it was a step to learn from. A pause says nothing of the vehicle."""
        gap = fix.time - last.time
        self._handling.wait(gap)
        if usable := gap <= LONGEST_STEP * self._mission.step_seconds:
            self._handling.learn_motion((fix.place - last.place) / gap, fix.heading)
        return usable

    def _command(self, fix: Fix, rudder: float, fence_holds: bool) -> Command:
        found, own, mission = self._computer.estimates, self._computer.target, self._mission
        heading = (fix.heading + mission.max_turn * rudder) % math.tau
        places = [
            x if fixed else None for x, fixed in zip(points(found), found["fixed"], strict=True)
        ]
        step = cmath.rect(mission.vehicle_speed * mission.step_seconds, heading)
        ahead = [fix.place + steps * step for steps in WAYPOINT_STEPS]
        waypoint = next((x for x in ahead if not self._fence or self._fence.contains(x)), ahead[0])
        return Command(
            rudder=rudder,
            heading=heading,
            estimate=places[own],
            covariance=None if places[own] is None else covariances(found)[own],
            status=self._watch.status,
            waypoint=np.array([waypoint.real, waypoint.imag]),
            estimates=places,
            message=self._computer.steer(rudder),
            fence_holds=fence_holds,
        )

    @property
    def _owner(self) -> str:
        return f"{self._helm.digest} {self._vehicle}"

    def _state(self) -> dict[str, Array]:
        """The live arrays, by the names under which they are saved."""
        own = {"wake": self._wake.fixes, "depths": self._depths, "rudder": self._rudder}
        parts = self._helm.state() | self._watch.state() | self._handling.state()
        return own | parts | {f"computer.{name}": x for name, x in self._computer.state().items()}

    def _load(self, values: dict[str, Array]) -> None:
        for name, array in self._state().items():
            array[...] = values[name]

    def _resume(self, path: Path) -> None:
        """A start or a fence that was given takes the place of the saved one."""
        drops = self._watch.drops.copy()
        edges, saved = read_state(path, self._owner, self._state())
        migrate_state(saved, self._computer.minds, self._wake.latest(), self._learn_motion)
        self._watch.start_from(drops)
        if self._fence is None and len(edges):
            self._fence = Fence(edges)

    def _compile(self) -> None:
        """Rehearse some steps, so that no real one waits for a kernel."""
        kept = {name: array.copy() for name, array in self._state().items()}, self._fence
        self.reset()
        self._fence = Fence.from_corners([(-9, -9), (9, -9), (0, 9)])
        messages: list[bytes] = []
        with warnings.catch_warnings(action="ignore"):
            for time in range(self._mission.message_every + 2):  # inside the fence, then outside
                ranges, taken = [500.0 + time] * self._mission.targets, max(time - 1, 0)
                command = self.step(time, (30 * time, 0), 0, 50, ranges, taken, messages)
                messages += [command.message] if command.message else []
        self._load(kept[0])
        self._fence = kept[1]
        self._units = inputs.UnitCheck(self._mission)
