import json
from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Trust
from marl.errors import notice


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="RUN_OR_SWEEP...", help="Runs, or folders that hold runs."),
    ],
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many each run plays.  [default: eval.episodes]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    trust: Trust = False,
) -> None:
    """Score runs on fresh episodes, and compare them across seeds."""
    from marl.training.study import score_study

    study = score_study(sources, checkpoint or "best", episodes, trust)
    for path, reason in study.left_out.items():
        notice(f"Left out {path}: {reason}")
    print(json.dumps(study.summary(), indent=None if as_json else 2))
