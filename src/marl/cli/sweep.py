from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marl.cli.options import whole_number
from marl.core.errors import notice

if TYPE_CHECKING:
    from marl.studies.search import Tuner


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
        typer.Option(
            metavar="N",
            parser=whole_number(1),
            help="Runs at a time.  [default: as the cores allow]",
        ),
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
    """Train every combination of seeds and settings, or search them. Run it again to continue."""
    from marl.core.files import quoted
    from marl.studies.plan import load_sweep

    sweep = load_sweep(config, values or ())
    from marl.studies.sweep import run_sweep

    result = run_sweep(sweep, out, jobs, ray, gpus)
    for tuner in result.tuners:
        _summarize(tuner)
    counts = Counter(outcome.state for outcome in result.outcomes.values())
    folder = quoted(result.path)
    if counts:
        print(f"{counts['finished']} of {counts.total()} runs are finished: {folder}")
    if counts["finished"]:
        outside = any(run.needs_trust() for run in result.outcomes if run.has("last"))
        print(f"\n  marl report {folder}{' --trust' if outside else ''}\n", flush=True)
    for run, outcome in result.outcomes.items():
        if outcome.state == "failed":
            notice(f"Failed: {run.path.name}: {outcome.cause}")
    if counts["finished"] < counts.total() or not all(tuner.winner for tuner in result.tuners):
        notice("The same command continues the rest.")
        failed = counts["failed"] or any(tuner.is_failing for tuner in result.tuners)
        raise typer.Exit(128 + result.signal if result.signal else 1 if failed else 0)


def _summarize(tuner: "Tuner") -> None:
    from marl.config.yaml_text import show

    states = Counter(trial.state for trial in tuner.trials)
    tally = ", ".join(f"{count} {state}" for state, count in states.items()) or "none begun"
    print(f"{tuner.search.label or 'The search'}: {tuner.settings.trials} trials, {tally}.")
    if winner := tuner.winner:
        print(f"  Trial {winner.number} won with {winner.score:.4g}: {tuner.config_path}")
        for key, value in tuner.search.drawn(winner.shares).items():
            print(f"    {key}={show(value)}")
    elif tuner.is_failing:
        last = tuner.failures[-1]
        notice(f"Failed: half of the trials or more. Trial {last.number}: {last.cause}")
