import re
from pathlib import Path
from typing import Annotated

import typer

from marl.core.errors import notice
from marl.envs.tracking.settings import TrackingSettings

# Real ranges are noisier than the simulator's. Assuming too much noise costs little accuracy,
# while assuming too little loses the target.
RANGE_NOISE = 3.0


def command(
    log: Annotated[
        Path, typer.Argument(metavar="LOG.csv", help="Columns time (s), x, y and range (m).")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Keys of env.filter, such as range_noise=5."),
    ] = None,
    estimator: Annotated[
        str, typer.Option(metavar="NAME", help="Or particle_filter, or least_squares.")
    ] = "kalman_bank",
    depth: Annotated[
        float | None, typer.Option(metavar="M", help="The target's depth, in place of a column.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME,...", help="Your own headings, such as x=east,y=north."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="A new file.  [default: print it]")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the track (.png, .pdf or .svg).")
    ] = None,
) -> None:
    """Estimate a target's track from your own log of slant ranges."""
    from marl.config.layers import parse_overrides
    from marl.core.files import new_file, replacing, write_text
    from marl.core.schema import explained

    out = out and new_file(out, "--out", ".csv")
    plot = plot and new_file(plot, "--plot", ".png", ".pdf", ".svg")
    keys = [re.sub(r"^(env\.)?(filter\.)?", "", override) for override in overrides or ()]
    with explained():
        settings = TrackingSettings.model_validate(
            {
                "estimator": estimator,
                "filter": {"range_noise": RANGE_NOISE, **parse_overrides(keys)},
            }
        )

    from marl.navigation.logs.reading import read_log
    from marl.navigation.logs.track import describe, estimate_track

    table = read_log(log, depth, ",".join(columns or ()))
    track = estimate_track(table, settings.estimator, settings.filter)
    text = track.to_csv(index=False, lineterminator="\n")
    if out:
        write_text(out, text)
    else:
        print(text, end="")
    if plot:
        from marl.navigation.logs.plot import plot_track

        with replacing(plot) as partial:
            plot_track(table, track).savefig(partial, format=plot.suffix[1:].lower())
    notice(describe(table, track, settings.estimator, settings.filter))
