from pathlib import Path
from typing import Annotated

import typer

from marl.cli.options import (
    Checkpoint,
    Env,
    Noise,
    Overrides,
    Policies,
    RunOrConfig,
    Sample,
    Seed,
    Trust,
    whole_number,
)


def command(
    source: RunOrConfig,
    overrides: Overrides = None,
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int, typer.Option(metavar="N", parser=whole_number(), help="How many to draw, in turn.")
    ] = 1,
    seed: Seed = 0,
    policies: Policies = None,
    env: Env = None,
    noise: Noise = 0.0,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A new .gif or .mp4.  [default: a GIF in the run's media/]"
        ),
    ] = None,
    fps: Annotated[float, typer.Option(metavar="N", help="Frames a second.")] = 20,
    sample: Sample = None,
    trust: Trust = False,
) -> None:
    """Draw episodes as a GIF or an MP4. No display is needed."""
    from marl.core.files import new_file, unused
    from marl.evaluation.players import open_players
    from marl.evaluation.rendering import render
    from marl.reporting.film import FORMATS

    players = open_players(source, overrides or (), checkpoint, policies or (), env, trust, sample)
    if out is not None:
        out = new_file(out, "--out", *FORMATS)
    elif players.run:
        (media := players.run.path / "media").mkdir(exist_ok=True)
        out = unused(media / f"step-{players.step}-seed{seed}.gif")
    else:
        out = unused(Path(f"{players.experiment.name}-seed{seed}.gif"))
    print(*render(players, out, episodes, seed, noise, fps), sep="\n")
