"""Print the extras that `marl ARGS` needs, from the configs that it resolves to."""

import io
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import typer.main

from marl.cli import app
from marl.config.layers import Layer, merge, parse_overrides
from marl.config.load import read_config, to_values
from marl.runs.folder import Run
from marl.studies.plan import load_sweep

USUAL = ["export", "pettingzoo", "play"]
PLAYS = ("train", "resume", "eval", "render", "play", "export", "report", "sweep", "crossplay")


def configs(verb: str, given: dict) -> Iterator[Layer]:
    """A stored run's is read without importing any code that it names."""
    if verb == "sweep":
        sweep = load_sweep(given["config"], given["values"] or ())
        extra = {"search": bool(sweep.searches)}
        yield from (to_values(run.experiment) | extra for run in sweep.runs)
        return
    for folder, _ in map(Run.split, given.get("sources") or ()):
        yield from (Run(x.parent).config_values() for x in Path(folder).rglob("run.json"))
    if source := given.get("env") or given.get("config") or given.get("source") or given.get("run"):
        run = Run(Path(Run.split(source)[0]).expanduser())
        values = run.config_values() if run.exists else read_config(source)
        yield merge(values, parse_overrides(given.get("overrides") or ()))


def extras(verb: str, *arguments: str) -> list[str]:
    command = typer.main.get_command(app).commands[verb]
    given = command.make_context(verb, list(arguments), resilient_parsing=True).params
    found = list(configs(verb, given)) if verb in PLAYS else []
    names, ids = (
        [str(values["env"].get(key)).lower() for values in found] for key in ("name", "id")
    )
    needs = {
        "cluster": given.get("ray"),
        "foraging": any(x.startswith(("lbforaging", "rware")) for x in ids),
        "search": any(values.get("search") for values in found),
        "video": str(given.get("out")).lower().endswith(".mp4"),
        "vmas": "vmas" in names,
        "wandb": any("wandb" in str(values.get("callbacks")) for values in found),
    }
    return [
        *(["rail"] if {"rail", "rail_dispatch"} & {*names} else USUAL),
        *filter(needs.get, needs),
    ]


if __name__ == "__main__":
    needed = USUAL
    # marl itself gives the notices, and explains any mistake.
    with suppress(Exception), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        needed = extras(*sys.argv[1:])
    print(",".join(needed))
