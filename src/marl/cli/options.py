"""Arguments and flags that several commands share."""

import math
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Annotated

import typer


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"marl {version('marl')}")
        raise typer.Exit


def whole_number(least: float = -math.inf, most: float = math.inf) -> Callable[[str], int]:
    """A flag's parser, which takes `1e3` and `1_000` as settings do."""

    def parse(text: str) -> int:
        with suppress(ArithmeticError, ValueError):
            if abs(number := Decimal(text)) < 2**128 and number == int(number):
                if not least <= number <= most:
                    limit = f"from {least:,} to {most:,}" if most < math.inf else f"{least} or more"
                    raise typer.BadParameter(f"it should be {limit}, not {text}.")
                return int(number)
        raise typer.BadParameter(f"'{text}' is not a whole number.")

    return parse


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
]
Config = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A YAML file, an RLforUTracking file or a preset.")
]
RunFolder = Annotated[str, typer.Argument(metavar="RUN", help="A run's folder.")]
RunOrConfig = Annotated[
    str, typer.Argument(metavar="RUN|CONFIG", help="A run's folder, or a config with --policy.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change, as in env.KEY=VALUE."),
]
Checkpoint = Annotated[
    str | None,
    typer.Option("--from", metavar="best|last|STEP", help="The checkpoint.  [default: best]"),
]
Seed = Annotated[
    int, typer.Option(metavar="S", parser=whole_number(), help="Chooses the episodes.")
]
Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        metavar="[GROUP=]NAME_OR_RUN",
        help="Drive a group, or all, by a scripted policy or another run's: RUN for its best, or"
        " RUN@last or RUN@STEP. It can be repeated.",
    ),
]
Env = Annotated[
    str | None, typer.Option(metavar="CONFIG", help="Play in this config's environment instead.")
]
Noise = Annotated[
    float,
    typer.Option(
        metavar="X",
        help="Add Gaussian noise of X times half the action range, or take a random discrete"
        " action with chance X.",
    ),
]
Sample = Annotated[
    bool | None,
    typer.Option(
        "--sample/--no-sample",
        help="Draw each action from the policy, not its likeliest.  [default: as it scored best]",
    ),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Import the outside code that the run's config names.")
]
