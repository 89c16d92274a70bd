from typing import Annotated

import typer

from marl.cli.options import Checkpoint, Env, Overrides, Policies, RunOrConfig, Seed, Trust


def command(
    source: RunOrConfig,
    overrides: Overrides = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent that the arrow keys steer.")
    ] = None,
    checkpoint: Checkpoint = None,
    episodes: Annotated[int, typer.Option(metavar="N", help="Close after this many.")] = 1000,
    seed: Seed = 0,
    policies: Policies = None,
    env: Env = None,
    fps: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Steps a second.")] = 10,
    trust: Trust = False,
) -> None:
    """Watch policies in a live window, or steer one agent among them."""
    from marl.evaluation.play import play
    from marl.evaluation.players import open_players

    players = open_players(source, overrides or (), checkpoint, policies or (), env, trust)
    play(players, agent, episodes, seed, fps, report=typer.echo)
