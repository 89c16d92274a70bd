from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Overrides, RunFolder, Trust


def command(
    run: RunFolder,
    overrides: Overrides = None,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="A new file.")] = Path(
        "policy.onnx"
    ),
    checkpoint: Checkpoint = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="The group, if several learned.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Write a trained policy as ONNX, for marl.Pilot or any ONNX runtime."""
    from marl.core.files import new_file
    from marl.runs.folder import Run

    out, opened = new_file(out, "--out", ".onnx"), Run.open(run)

    from marl.deploy.export import export
    from marl.evaluation.players import open_players

    players = open_players(opened.path, overrides or (), checkpoint, trust=trust)
    export(players.saved, group, players.experiment.env, out)
    print(out)
