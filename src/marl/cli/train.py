import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marl.cli.options import Config, Overrides
from marl.core.errors import Interrupted, notice

if TYPE_CHECKING:
    from marl.training.loop import Result


def command(
    config: Config,
    overrides: Overrides = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder.  [default: logs/NAME/TIME-seedN]"),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Continue the run in --out, or the latest, if there is one."),
    ] = False,
    init: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Start from this run's best weights.")
    ] = None,
) -> None:
    """Train a config."""
    from marl.training.launch import train

    train_and_summarize(lambda: train(config, overrides or (), out=out, resume=resume, init=init))


def train_and_summarize(train: Callable[[], "Result"]) -> None:
    from marl.runs.folder import Run

    try:
        result = train()
    except Interrupted as interruption:
        notice(str(interruption))
        raise typer.Exit(128 + interruption.signal) from None
    except KeyboardInterrupt:
        notice("Stopped without saving. Any earlier save stays as it was.")
        raise
    run = Run(result.path)
    cause = "Stopped by a callback" if result.stopped else "Out of time"
    ending = "Finished" if result.finished else f"{cause}, and saved,"
    print(f"{ending} at step {result.step:,} after {result.seconds:,.0f} s in all: {run}")
    has_sides = any(verdict.step for verdict in result.verdicts.values())
    if has_sides:
        print("Each side's best policy was chosen against the other checkpoints of its rivals.")
    elif result.best_step is not None:
        print(f"The best return was {result.best_score:.4g}, at step {result.best_step:,}.")
    for group, verdict in result.verdicts.items():
        scores = f"Random play scores {verdict.random:.4g}"
        if len(result.verdicts) > 1:
            who = f"'{group}'" + (f" of step {verdict.step:,}" if verdict.step else "")
            scores = f"{who} scores {verdict.learned:.4g}, and {verdict.random:.4g} at random"
        print(scores + ("." if verdict.better else ", so it has learned nothing that shows."))
    longer = [f"train.steps={2 * result.step}"] if result.finished else []
    commands = [run.command("eval"), run.command("render"), run.command("resume", *longer)]
    commands += [run.command("crossplay")] if has_sides else []
    if not shutil.which("marl") and (activate := Path(sys.prefix, "bin/activate")).exists():
        commands.insert(0, shlex.join(["source", str(activate)]))
    if shutil.which("tensorboard"):
        commands.append(f"tensorboard --logdir {run}")
    print("", *commands, sep="\n  ")
