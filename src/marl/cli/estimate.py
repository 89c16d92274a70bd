import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marl.core.errors import UserError, notice
from marl.estimators.registry import ESTIMATORS, USUAL_ESTIMATOR

if TYPE_CHECKING:
    from marl.onboard.mission import Mission

# Real ranges are noisier than the simulator's, and an estimator that is told too little noise loses
# the target. A log can also afford more hypotheses than training can.
ASSUMED = {"range_noise": 3.0, "hypotheses": 1024}

# How to read a log, here and in `marl calibrate`.
Depth = Annotated[
    float | None, typer.Option(metavar="M", help="The target's depth, in place of a column.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="ROLE=NAME,...", help="Your own headings, such as x=east,y=north."),
]
SoundSpeed = Annotated[float, typer.Option(metavar="M/S", help="For a travel_time column.")]
Turnaround = Annotated[
    float, typer.Option(metavar="S", help="The transponder's delay, which travel times include.")
]
Positions = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The vehicle's positions, as CSV, GPX or NMEA."),
]
TimeFormat = Annotated[
    str,
    typer.Option(
        metavar="FORMAT",
        help="seconds, milliseconds, minutes, hours, days, hhmmss, or a pattern such as"
        " '%d/%m/%Y %H:%M:%S'.  [default: tell from the log]",
        show_default=False,
    ),
]
ClockOffset = Annotated[
    float | None,
    typer.Option(
        metavar="S",
        help="How far the positions' clock is ahead of the ranges'.  [default: estimate it]",
    ),
]
Fixed = Annotated[
    bool, typer.Option("--fixed", help="The target does not move. It implies --smooth.")
]


def command(
    log: Annotated[
        Path,
        typer.Argument(
            metavar="LOG.csv", help="Columns time; x and y, or lat and lon; range or travel_time."
        ),
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Keys of env.filter, such as speed=1."),
    ] = None,
    estimator: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(ESTIMATORS)}.")
    ] = USUAL_ESTIMATOR,
    smooth: Annotated[bool, typer.Option("--smooth", help="Every row uses the whole log.")] = False,
    fixed: Fixed = False,
    depth: Depth = None,
    columns: Columns = None,
    sound_speed: SoundSpeed = 1500.0,
    turnaround: Turnaround = 0.0,
    positions: Positions = None,
    time_format: TimeFormat = "",
    clock_offset: ClockOffset = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new .csv or .geojson file.  [default: print it]"),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the track (.png, .pdf or .svg).")
    ] = None,
) -> None:
    """Estimate a target's track from your own log of slant ranges."""
    from marl.core.files import new_file, replacing, write_text

    out = out and new_file(out, "--out", ".csv", ".geojson")
    plot = plot and new_file(plot, "--plot", ".png", ".pdf", ".svg")
    settings = read_settings(estimator, overrides or [])
    if (smooth or fixed) and settings.estimator != USUAL_ESTIMATOR:
        notice(f"A fit to the whole log does not use --estimator {settings.estimator}.")

    from marl.logs.estimating import Method, estimate_targets, learns
    from marl.logs.geojson import to_geojson
    from marl.logs.reading import read_log
    from marl.logs.track import make_track, summary, to_csv

    reading = depth, ",".join(columns or ()), sound_speed, turnaround
    table = read_log(log, *reading, positions, time_format, clock_offset)
    charted = out is not None and out.suffix.lower() == ".geojson"
    if charted and not table.grid:
        raise UserError(
            f"--out: GeoJSON is in degrees, and {positions or log} has x and y, not lat and lon."
        )
    method: Method = "fixed" if fixed else "smooth" if smooth else settings.estimator
    targets = estimate_targets(table, method, settings.filter)
    track = make_track(table, targets)
    text = to_geojson(table.grid, targets, track) if charted and table.grid else to_csv(track)
    if out:
        write_text(out, text)
    else:
        typer.echo(text.encode(), nl=False)  # UTF-8, whatever the locale
    if plot:
        from marl.logs.plot import plot_track

        with replacing(plot) as partial:
            plot_track(table, targets, track).savefig(partial, format=plot.suffix[1:].lower())
    notice(summary(targets, track, learned=learns(method)))


def read_settings(estimator: str, overrides: list[str]) -> "Mission":
    from marl.config.layers import parse_overrides
    from marl.core.schema import explained
    from marl.onboard.mission import Mission

    keys = parse_overrides([re.sub(r"^(env\.)?(filter\.)?", "", text) for text in overrides])
    with explained():
        settings = Mission.model_validate({"estimator": estimator, "filter": ASSUMED | keys})
    read = settings.abilities.reads.split()
    if read and (idle := [key for key in keys if key not in read]):
        notice(f"These only affect another --estimator: {', '.join(idle)}.")
    return settings
