"""The command line. Each command parses, calls and prints, and imports what it needs late."""

import io
import shlex
import sys

import typer

from marl.cli import (
    calibrate,
    config,
    crossplay,
    estimate,
    evaluate,
    export,
    listing,
    pilot,
    play,
    render,
    report,
    resume,
    sweep,
    train,
)
from marl.cli.options import Version
from marl.core.errors import RunError, UseAnotherCheckpointError, UserError, notice
from marl.core.memory import collect_seldom, explaining_exhaustion
from marl.core.paths import typed_path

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
app.command("crossplay")(crossplay.command)
app.command("render")(render.command)
app.command("play")(play.command)
app.command("sweep")(sweep.command)
app.command("report")(report.command)
app.command("config")(config.command)
app.command("list")(listing.command)
app.command("export")(export.command)
app.command("pilot")(pilot.command)
app.command("estimate")(estimate.command)
app.command("calibrate")(calibrate.command)


def main() -> None:
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale lacks stops nothing
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explaining_exhaustion():
            app(prog_name="marl")
    except UseAnotherCheckpointError as error:
        notice(f"Failed: {_with_own_command(error, sys.argv[1:])}")
        sys.exit(1)
    except UserError as error:
        notice(f"Error: {error}")
        sys.exit(2)
    except (RunError, OSError) as error:
        notice(f"Failed: {error}")
        sys.exit(1)
    except UnicodeEncodeError as error:
        name = f"{error.object!a:.100}"
        notice(f"Error: This locale cannot name the file {name}. Set PYTHONUTF8=1, or rename it.")
        sys.exit(2)
    except ModuleNotFoundError as error:  # a vehicle's light install leaves the trainer's out
        notice(f"Failed: This command needs {error.name}. In a checkout, run: pip install .")
        sys.exit(1)


def _with_own_command(error: UseAnotherCheckpointError, typed: list[str]) -> str:
    """The advice, as the command that was typed, if it is one that can name a checkpoint."""
    takes_from = typed[0] in ("resume", "eval", "render", "play", "export", "report")
    flags = ["", *typed]  # the word before each
    if not takes_from or not any(
        typed_path(word) == error.folder and flag != "--policy"
        for flag, word in zip(flags, typed, strict=False)
    ):
        return str(error)
    kept = [x for flag, x in zip(flags, typed, strict=False) if "--from" not in (flag, x[:6])]
    return error.advising(shlex.join(["marl", *kept, "--from", str(error.sound)]))
