import json
from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Trust, whole_number
from marl.core.errors import notice


def command(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="RUN...", help="Runs, RUN@last or RUN@STEP, or folders of runs."),
    ],
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            metavar="N", parser=whole_number(), help="In each match.  [default: eval.episodes]"
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also save the tables as heat maps.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    trust: Trust = False,
) -> None:
    """Play every side of every run against every other, and against the scripts."""
    from marl.core.files import new_file, write_text

    page = out and new_file(out, "--out", ".html")
    from marl.reporting.crossplay import sides
    from marl.reporting.page import render_page
    from marl.reporting.tables import as_text
    from marl.studies.crossplay import crossplay

    result = crossplay(sources, checkpoint, episodes, trust)
    if as_json:
        print(json.dumps(result))
    else:
        print(f"Means over {result['episodes']:,} episodes, with their 95% intervals.")
        for table in (side.table() for side in sides(result)):
            print(f"\n{table.caption}:\n{as_text(table)}")
    if page:
        shown = {"title": "Cross-play", "episodes": result["episodes"], "sides": sides(result)}
        write_text(page, render_page("crossplay.html", **shown))
        notice(f"Saved {page}")
