from typing import Annotated

import typer

from marl.cli.options import (
    Checkpoint,
    Env,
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
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent that the arrow keys steer.")
    ] = None,
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int, typer.Option(metavar="N", parser=whole_number(), help="Close after this many.")
    ] = 1000,
    seed: Seed = 0,
    policies: Policies = None,
    env: Env = None,
    fps: Annotated[
        int, typer.Option(metavar="N", parser=whole_number(1, 1000), help="Steps a second.")
    ] = 10,
    sample: Sample = None,
    trust: Trust = False,
) -> None:
    """Watch policies in a live window, or steer one agent among them."""
    from marl.evaluation.play import play
    from marl.evaluation.players import open_players

    players = open_players(source, overrides or (), checkpoint, policies or (), env, trust, sample)
    play(players, agent, episodes, seed, fps, report=typer.echo)
