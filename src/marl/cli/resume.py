from typing import Annotated

import typer

from marl.cli.options import Overrides, RunFolder, Trust
from marl.cli.train import train_and_summarize


def command(
    run: RunFolder,
    overrides: Overrides = None,
    checkpoint: Annotated[
        str,
        typer.Option(
            "--from", metavar="last|best|STEP", help="Any but `last` starts a sibling run."
        ),
    ] = "last",
    trust: Trust = False,
) -> None:
    """Continue a run exactly where it stopped."""
    from marl.training.launch import resume

    train_and_summarize(lambda: resume(run, overrides or (), checkpoint=checkpoint, trust=trust))
