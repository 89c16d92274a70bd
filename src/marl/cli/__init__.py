"""The command line. Each command parses, calls and prints, and imports what it needs late."""

import sys

import typer

from marl.cli import (
    config,
    estimate,
    evaluate,
    export,
    listing,
    play,
    render,
    report,
    resume,
    sweep,
    train,
)
from marl.cli.options import Version
from marl.core.errors import RunError, UserError, notice

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def marl(version: Version = False) -> None:
    """Train, score and draw multi-agent policies. Try: marl train tracking"""


app.command("train")(train.command)
app.command("resume")(resume.command)
app.command("eval")(evaluate.command)
app.command("render")(render.command)
app.command("play")(play.command)
app.command("sweep")(sweep.command)
app.command("report")(report.command)
app.command("config")(config.command)
app.command("list")(listing.command)
app.command("export")(export.command)
app.command("estimate")(estimate.command)


def main() -> None:
    try:
        app(prog_name="marl")
    except UserError as error:
        notice(f"Error: {error}")
        sys.exit(2)
    except (RunError, OSError) as error:
        notice(f"Failed: {error}")
        sys.exit(1)
