from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Overrides, Sample, Trust
from marl.core.errors import UserError


def command(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's folder, or a config with --policy.")
    ],
    overrides: Overrides = None,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="A new file.")] = Path(
        "policy.onnx"
    ),
    checkpoint: Checkpoint = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="The group, if several learned.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="SCRIPT", help="A tracking script, such as planner.")
    ] = None,
    sample: Sample = None,
    trust: Trust = False,
) -> None:
    """Write a trained policy as ONNX, for marl.Pilot or any ONNX runtime."""
    from marl.core.files import new_file

    out = new_file(out, "--out", ".onnx")

    from marl.evaluation.players import open_players

    players = open_players(run, overrides or (), checkpoint, trust=trust)
    if policy is not None:
        from marl.deploy.helm import export_script

        export_script(policy, players.experiment.env, out)
    elif players.run is None:
        raise UserError(f"'{run}' is a config. Name a run, or a script with --policy.")
    else:
        from marl.deploy.export import export

        export(players.saved, group, players.experiment.env, out, sample)
    print(out)
