"""A Pilot that answers each line of JSON with one, as `marl pilot` does."""

import base64
import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic import BaseModel, ConfigDict

from marl.core.errors import RunError, UserError, suggest
from marl.core.files import append_bytes
from marl.core.schema import explained
from marl.core.spaces import Array
from marl.deploy.frames import Degrees, Metres, read_fence
from marl.deploy.pilot import Command, Pilot
from marl.onboard.fence import Fence
from marl.onboard.grid import Grid

MOST_LINE_BYTES = 100_000
MOST_UNKNOWN_KEYS = 20  # that are warned of


class Line(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=True)

    time: float
    lat: float | None = None
    lon: float | None = None
    course: float | None = None
    x: float | None = None
    y: float | None = None
    heading: float | None = None
    depth: float | list[float | None] | None = None
    range: float | list[float | None] | None = None
    range_time: float | list[float | None] | None = None
    messages: list[str | None] | None = None


class LinePilot(Pilot):
    """The first line settles whether it speaks in degrees or metres, and `start` follows suit."""

    def __init__(
        self,
        policy: Path,
        vehicle: int,
        start: tuple[float, float] | None,
        fence: Path | None,
        state: Path | None,
        log: Path | None,
    ) -> None:
        self._origin = np.full(2, np.nan)  # of the grid, if the lines are in degrees
        self._start, self._state_path, self._log_path = start, state, log
        self._rings = read_fence(fence) if fence else None
        if self._rings is not None:
            Fence.from_corners(self._rings)  # refuse a bad one now, and not at sea
        super().__init__(policy, vehicle, state=state if state and state.exists() else None)
        self._unknown_keys: set[str] = set()
        self._frame: Metres | None = None
        if self._wake.last:
            self._frame = Metres() if np.isnan(self._origin).any() else Degrees(Grid(*self._origin))
            self._enter(self._frame)
        if state:
            self.save(state)

    def serve(self, lines: BinaryIO, answers: BinaryIO) -> None:
        while line := lines.readline(MOST_LINE_BYTES + 1):
            rest = line
            while len(rest) > MOST_LINE_BYTES and not rest.endswith(b"\n"):
                rest = lines.readline(MOST_LINE_BYTES + 1)
            answers.write(json.dumps(self.answer(line)).encode() + b"\n")
            answers.flush()

    def answer(self, text: bytes) -> dict[str, Any]:
        try:
            line = self._parse(text)
            if self._was_unlocated(line):
                self._frame = None
                self.reset()
            frame = self._frame or first_frame(line)
            answer = self._fly(line, frame)
        except UserError as error:
            if self._frame is None:  # undo what a first line had begun
                self.reset()
            return {"error": str(error)}
        self._frame = frame
        if self._state_path:
            with carrying_on():
                self.save(self._state_path)
        if self._log_path:
            with carrying_on():
                append_bytes(self._log_path, self._log_rows(frame, line.time).encode())
        return answer

    def _parse(self, text: bytes) -> Line:
        if len(text) > MOST_LINE_BYTES:
            raise UserError(f"A line can be at most {MOST_LINE_BYTES:,} bytes.")
        try:
            values = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"The line is not JSON: {error}.") from error
        if not isinstance(values, dict):
            raise UserError("The line should be a JSON object.")
        for key in values.keys() - Line.model_fields.keys() - self._unknown_keys:
            if len(self._unknown_keys) < MOST_UNKNOWN_KEYS:
                self._unknown_keys.add(key)
                hint = suggest(key, Line.model_fields)
                warnings.warn(f"The key {key!r:.40} is ignored. {hint}", stacklevel=1)
        with explained():
            return Line.model_validate(values)

    def _was_unlocated(self, line: Line) -> bool:
        """Whether every line so far gave 0, 0, as a receiver does before it finds a satellite."""
        if self._origin.any() or any(fix.place for fix in self._wake.latest()):
            return False
        return not Grid(0.0, 0.0).reaches(line.lat or 0.0, line.lon or 0.0)

    def _fly(self, line: Line, frame: Metres) -> dict[str, Any]:
        first, second, bearing = given = [getattr(line, key) for key in frame.keys]
        for key, value in zip(frame.keys, given, strict=True):
            if value is None or not math.isfinite(value):
                raise UserError(
                    f"{key} should be a number. Each line needs {', '.join(frame.keys)}."
                )
        position = frame.read_place(first, second)
        heading = frame.read_heading(bearing, first, second)
        if self._frame is None:
            self._enter(frame)
        received = [frame.read_message(x, self._mission, first, second) for x in decoded(line)]
        command = self.step(
            line.time, position, heading, line.depth, line.range, line.range_time, received
        )
        answer = {
            frame.keys[2]: frame.write_heading(command.heading, first, second),
            "rudder": round(command.rudder, 6),
            "waypoint": frame.write_place(*command.waypoint),
            "status": command.status,
            "targets": self._targets(frame, command),
        }
        if self._fence:
            answer["fence_holds"] = command.fence_holds
        if self._mission.agents > 1:
            if sent := command.message:
                sent = frame.write_message(sent, self._mission, first, second)
            answer["message"] = sent and base64.b64encode(sent).decode()
        return answer

    def _targets(self, frame: Metres, command: Command) -> list[dict[str, float] | None]:
        found = self._computer.estimates
        depths = found["depth"] if self._mission.abilities.learns else self._depths
        sigmas = np.sqrt(found["var_x"] + found["var_y"])
        return [
            None
            if place is None
            else frame.write_place(*place) | {"depth": round(depth, 2), "sigma": round(sigma, 2)}
            for place, depth, sigma in zip(
                command.estimates, depths.tolist(), sigmas.tolist(), strict=True
            )
        ]

    def _enter(self, frame: Metres) -> None:
        """Put the start, the fence and the log in a frame, once it is known."""
        if self._start:
            self._watch.start_from(np.array(complex(*frame.read_place(*self._start))))
        if self._rings:
            self._fence = Fence.from_corners(list(map(frame.read_ring, self._rings)), math.inf)
        if self._log_path:
            check_log(self._log_path, self._log_header(frame))
        self._origin[:] = frame.grid if isinstance(frame, Degrees) else np.nan

    def _log_header(self, frame: Metres) -> str:
        return f"time,{frame.keys[0]},{frame.keys[1]},range,depth,target\n"

    def _log_rows(self, frame: Metres, time: float) -> str:
        """A row for each target, at the time and place at which its range was taken."""
        assert self._log_path
        empty = not self._log_path.exists() or not self._log_path.stat().st_size
        text = self._log_header(frame) if empty else ""
        for target, (x, y, depth, slant, age) in enumerate(self._pings.tolist()):
            cells = round(time - age, 6), *frame.write_place(x, y).values(), slant, depth
            text += ",".join("" if math.isnan(cell) else str(cell) for cell in cells)
            text += f",{target}\n" if self._mission.targets > 1 else ",\n"
        return text

    def _state(self) -> dict[str, Array]:
        return super()._state() | {"origin": self._origin}


def first_frame(line: Line) -> Metres:
    if line.lat is None and line.x is not None:
        return Metres()
    return Degrees(Grid(line.lat or 0.0, line.lon or 0.0))


def decoded(line: Line) -> Iterator[bytes]:
    for message in filter(None, line.messages or ()):
        with suppress(ValueError):  # damaged on its way
            yield base64.b64decode(message)


def check_log(path: Path, header: str) -> None:
    """A log is added to, so it must have the same columns. A power cut may have torn its end."""
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as file:
        found = file.readline(len(header) + 1)
        file.seek(-1, 2)
        torn = file.read() != b"\n"
    if found.strip() != header.strip().encode():
        raise UserError(f"--log: {path} exists, and does not begin '{header.strip()}'.")
    if torn:
        append_bytes(path, b"\n")


@contextmanager
def carrying_on() -> Iterator[None]:
    """A full disk is no reason to stop steering."""
    try:
        yield
    except (RunError, OSError) as error:
        warnings.warn(str(error), stacklevel=1)
