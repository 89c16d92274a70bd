"""One real vehicle's computer: a single mind, with a clock, and messages as bytes."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from marl.core.spaces import Array
from marl.onboard import messages as wire
from marl.onboard import observation
from marl.onboard.mission import Mission
from marl.onboard.onboard import Onboard
from marl.onboard.radio import ticks
from marl.onboard.scripts import SCRIPTS
from marl.onboard.vehicle import point

HERE = np.ones(1, np.bool_)


class Computer:
    """Each step: `update`, then `observation` or `script`, then `steer`."""

    def __init__(self, mission: Mission, vehicle: int = 0) -> None:
        if mission.agents > 1:  # real vehicles share no mind, however they were trained
            mission = mission.model_copy(update={"shared_mind": False})
        self.onboard = Onboard(mission, np.array([vehicle]))
        self.mission, self.minds = self.onboard.mission, self.onboard.minds
        self.estimates = self.minds.estimates[0]
        self._time = np.full(1, np.nan)  # of the last update

    @property
    def target(self) -> int:
        """The one that this vehicle has chosen."""
        return int(self.minds.assigned[0, 0])

    @property
    def is_sound(self) -> bool:
        """Whether the estimates are numbers, with no variance below zero."""
        rows = self.estimates[["var_x", "var_y", "cov_xy", "x", "y", "vx", "vy", "depth"]].tolist()
        return all(math.isfinite(sum(row)) and min(row[:2]) >= 0 for row in rows)

    def reset(self) -> None:
        """The next update begins afresh, with nothing but the belief."""
        self._time[0] = np.nan
        self.onboard.estimator.random[:] = 0

    def update(
        self,
        time: float,
        x: float,
        y: float,
        heading: float,
        pings: Sequence[tuple[float, float, float, float, float]],
        messages: Iterable[bytes] = (),
    ) -> None:
        """Take in a fix, the messages received, and (x, y, depth, slant, age) for each target."""
        onboard, fix = self.onboard, self.onboard.fixes[0, 0]
        fix["x"], fix["y"] = x, y
        point(fix, float(heading))
        onboard.own_pings[["x", "y", "depth", "slant", "age"]][0, :, 0] = list(map(tuple, pings))
        self._receive(messages, ticks(float(time)))
        if np.isnan(self._time[0]):
            onboard.restart(HERE, float(time))
        else:
            onboard.update(HERE, time - self._time[0])
        self._time[0] = time

    def _receive(self, messages: Iterable[bytes], now: int) -> None:
        """Queue the newest of the sound messages, in an order that does not depend on theirs."""
        if radio := self.onboard.radio:
            read = (wire.from_bytes(message, self.mission) for message in set(map(bytes, messages)))
            sound = [words for words in read if words is not None]
            sound.sort(key=lambda words: (wire.tick_of(words, now), *words))
            for slot, words in enumerate(sound[-radio.inbox.shape[1] :]):
                radio.inbox[0, slot], radio.waiting[0] = words, slot + 1

    def observation(self) -> Array:
        out = np.zeros((1, 1, observation.size(self.mission)), np.float32)
        self.onboard.observe(HERE, out)
        return out.ravel()

    def script(self, name: str) -> float:
        """The rudder that a scripted policy would take, rounded as a policy's action is."""
        return float(np.float32(SCRIPTS[name](self.minds, HERE).item()))

    def overrule(self, rudder: float) -> float:
        """This rudder, unless the vehicle is astray."""
        return float(self.onboard.overrule(HERE, np.full((1, 1), rudder)).item())

    def steer(self, rudder: float) -> bytes | None:
        """Note the rudder that will be held. It gives the message to broadcast, if one is due."""
        self.onboard.steer(np.full((1, 1), rudder))
        radio = self.onboard.radio
        return wire.to_bytes(radio.outbox[0], self.mission) if radio and radio.sending[0] else None

    def state(self) -> dict[str, Array]:
        """The live arrays that decide all that follows."""
        return {"time": self._time, **self.onboard.state()}
