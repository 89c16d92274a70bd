from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from marl.core.errors import notice


def command(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="A config or preset, or a sweep file.")
    ],
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=A,B,...]...", help="Values to try, such as seed=1,2,3."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The sweep's folder.  [default: under logs/NAME/]"),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs at a time.  [default: as the cores allow]"),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto."),
    ] = None,
    gpus: Annotated[
        float | None,
        typer.Option(metavar="X", help="GPUs for each run on Ray.  [default: 1 if device=cuda]"),
    ] = None,
) -> None:
    """Train every combination of seeds and settings. Run it again to continue."""
    from marl.config.sweep import load_sweep
    from marl.core.files import quoted
    from marl.studies.sweep import run_sweep

    sweep = load_sweep(config, values or ())
    result = run_sweep(sweep, out, jobs, ray, gpus)
    counts = Counter(outcome.state for outcome in result.outcomes.values())
    folder = quoted(result.path)
    print(f"{counts['finished']} of {counts.total()} runs are finished: {folder}")
    if counts["finished"]:
        outside = any(run.names_outside_code() for run in result.outcomes if run.has("last"))
        print(f"\n  marl report {folder}{' --trust' if outside else ''}\n", flush=True)
    for run, outcome in result.outcomes.items():
        if outcome.state == "failed":
            notice(f"Failed: {run.path.name}: {outcome.cause}")
    if counts["finished"] < counts.total():
        notice("The same command continues the rest.")
        raise typer.Exit(128 + result.signal if result.signal else 1 if counts["failed"] else 0)
