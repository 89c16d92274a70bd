from pathlib import Path
from typing import Annotated

import typer

from marl.cli.estimate import (
    ClockOffset,
    Columns,
    Depth,
    Fixed,
    Positions,
    SoundSpeed,
    TimeFormat,
    Turnaround,
    read_settings,
)
from marl.core.errors import notice
from marl.estimators.registry import USUAL_ESTIMATOR

PRESET = "sea"


def command(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="LOG.csv...", help="As for estimate, with any KEY=VALUE after them."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.yaml", help="A new config.  [default: print it]")
    ] = None,
    smooth: Annotated[bool, typer.Option("--smooth", hidden=True)] = True,  # as estimate takes it
    fixed: Fixed = False,
    depth: Depth = None,
    columns: Columns = None,
    sound_speed: SoundSpeed = 1500.0,
    turnaround: Turnaround = 0.0,
    positions: Positions = None,
    time_format: TimeFormat = "",
    clock_offset: ClockOffset = None,
) -> None:
    """Measure the conditions in your logs, and write a config that trains for them."""
    from marl.config.load import load_experiment
    from marl.config.yaml_text import dump_yaml
    from marl.core.files import new_file, write_text

    out = out and new_file(out, "--out", ".yaml", ".yml")
    overrides = [word for word in logs[1:] if "=" in word and not Path(word).exists()]
    settings = read_settings(USUAL_ESTIMATOR, overrides).filter

    from marl.logs.calibration import calibrate
    from marl.logs.estimating import estimate_targets
    from marl.logs.reading import read_log

    reading = depth, ",".join(columns or ()), sound_speed, turnaround
    timing = positions, time_format, clock_offset
    tables = {x: read_log(Path(x), *reading, *timing) for x in logs if x not in overrides}
    targets = []
    for path, table in tables.items():
        for name, target in estimate_targets(
            table, "fixed" if fixed else "smooth", settings
        ).items():
            targets.append(target)
            for warning in target.warnings:
                notice(f"Warning: {path}{f', {name}' if name else ''}: {warning}")
    findings = calibrate(targets, dict(load_experiment(PRESET).env))

    lines = [
        f"{x.name + ':':16}{x.said if x.settings else f'not settled: {x.said}'}" for x in findings
    ]
    lines.append(f"What is not settled or not listed, such as env.max_turn, is as in `{PRESET}`.")
    env = {key: value for finding in findings for key, value in finding.settings.items()}
    config = dump_yaml({"extends": PRESET, "env": env})
    text = "".join(f"# {line}\n" for line in ["Measured by `marl calibrate`.", *lines]) + config
    if out:
        write_text(out, text)
    print("\n".join(lines) if out else text.rstrip())
