import math
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from marl.core.errors import UserError, notice
from marl.core.paths import typed_path


def command(
    policy: Annotated[Path, typer.Argument(metavar="POLICY.onnx", help="From `marl export`.")],
    vehicle: Annotated[int, typer.Option(metavar="N", help="Its index in the fleet.")] = 0,
    start: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Where the target was last seen, or X,Y.")
    ] = None,
    fence: Annotated[
        Path | None, typer.Option(metavar="FILE.geojson", help="A polygon to stay inside.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Saved at each step, and resumed from.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Add each range to this log.")
    ] = None,
) -> None:
    """Steer a vehicle: answer each line of JSON on standard input with one."""
    place = None if start is None else read_place(start)
    fence, state, log = (path and typed_path(path) for path in (fence, state, log))
    for flag, path in (("--state", state), ("--log", log)):
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise UserError(f"{flag}: {path} should be a file in a folder that exists.")
    if state and log and state.resolve() == log.resolve():
        raise UserError("--state and --log should be different files.")

    from marl.deploy.protocol import LinePilot

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
        pilot = LinePilot(policy, vehicle, place, fence, state, log)
        notice("Ready.")
        pilot.serve(sys.stdin.buffer, sys.stdout.buffer)


def read_place(text: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.split(","))
        if math.isfinite(first + second):
            return first, second
    except ValueError:
        pass
    raise UserError(f"--start: should be LAT,LON or X,Y, such as 41.38,2.19, not '{text}'.")
