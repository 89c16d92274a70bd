import json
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

COLUMNS = "p5", "median", "p95", "mean"


def command(
    source: RunOrConfig,
    overrides: Overrides = None,
    checkpoint: Checkpoint = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=whole_number(),
            help="How many to play.  [default: eval.episodes, or a whole benchmark]",
        ),
    ] = None,
    seed: Seed = 0,
    policies: Policies = None,
    env: Env = None,
    noise: Noise = 0.0,
    sample: Sample = None,
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save each episode's metrics (.csv) or steps (.npz)."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    trust: Trust = False,
) -> None:
    """Score a policy on episodes that it has never seen."""
    from marl.evaluation.score import evaluate

    result = evaluate(
        source,
        overrides or (),
        checkpoint=checkpoint,
        episodes=episodes,
        seed=seed,
        policies=policies or (),
        env=env,
        noise=noise,
        sample=sample,
        record=record,
        trust=trust,
    )
    if as_json:
        print(json.dumps(result))
        return
    if len(players := result["players"]) > 1:
        print(_episodes(result["episodes"]), *(f"{x}: {players[x]}" for x in players), "", sep="\n")
    else:
        step = f", from the checkpoint at step {result['step']:,}" if result["step"] else ""
        print(f"{_episodes(result['episodes'])}{step}\n")
    width = max(map(len, result["metrics"]))
    print(" " * width, *(f"{x:>9}" for x in COLUMNS), "95% interval of the mean", sep="  ")
    for name, metric in result["metrics"].items():
        figures = (*(metric[x] for x in COLUMNS), *metric["ci95"])
        *cells, low, high = ("-" if x is None else f"{x:.4g}" for x in figures)
        some = f"  ({_episodes(metric['count'])})" if metric["count"] < result["episodes"] else ""
        print(f"{name:{width}}", *(f"{x:>9}" for x in cells), f"{low} to {high}{some}", sep="  ")


def _episodes(count: int) -> str:
    return f"{count:,} episode{'' if count == 1 else 's'}"
