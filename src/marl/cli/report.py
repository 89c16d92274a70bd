import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Trust
from marl.core.errors import notice


class FigureKind(StrEnum):
    PNG = "png"
    PDF = "pdf"


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="RUN_OR_SWEEP...", help="Runs, or folders that hold runs."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="A new file.  [default: report.html]")
    ] = None,
    figures: Annotated[
        FigureKind | None,
        typer.Option(metavar="png|pdf", case_sensitive=False, help="Also save each figure."),
    ] = None,
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many each run plays.  [default: eval.episodes]"),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object. A page then needs --out.")
    ] = False,
    trust: Trust = False,
) -> None:
    """Score runs on fresh episodes, and compare them across seeds in one page."""
    from marl.core.files import new_file, unused

    page = new_file(out, "--out", ".html") if out else unused(Path("report.html"))
    from marl.studies.scoring import score_study

    study = score_study(sources, (checkpoint or "best").lower(), episodes, trust)
    for path, reason in study.left_out.items():
        notice(f"Left out {path}: {reason}")
    if as_json:
        print(json.dumps(study.summary()))
    if out or figures or not as_json:
        from marl.reporting.report import write_report

        title = str(sources[0]) + (f" and {len(sources) - 1} more" if sources[1:] else "")
        for written in write_report(page, title, study, figures):
            (notice if as_json else print)(str(written))
