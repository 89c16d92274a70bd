"""Starting and resuming runs. Every check comes before the first file is written."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from marl.config.layers import Layer, dotted, overlay, parse_overrides
from marl.config.load import read_config, to_values, validate
from marl.config.settings import Experiment
from marl.envs.registry import make_environment
from marl.errors import UserError, notice
from marl.runs.checkpoint import DamagedCheckpointError, Tree
from marl.runs.files import unused
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics

if TYPE_CHECKING:
    from marl.training.loop import Result

# What a resume may change: how long, where, and how often things are written down.
ADJUSTABLE = (
    "train.steps",
    "train.minutes",
    "train.resume",
    "device",
    "threads",
    "eval.every",
    "checkpoint.every",
    "checkpoint.keep",
    "checkpoint.gif",
    "log.every",
    "log.progress",
)


def train(
    config: str | Path,
    overrides: Iterable[str] = (),
    *,
    out: str | Path | None = None,
    resume: bool = False,
    init: str | Path | None = None,
) -> "Result":
    """Train a config, which is a file or a preset's name, with `KEY=VALUE` overrides.

    With `resume`, continue the run in `out` (or else this config's latest) if there is one.
    """
    values = overlay(read_config(config), parse_overrides(overrides))
    if init is not None:
        values = overlay(values, {"train": {"init": str(init)}})
    return train_experiment(validate(values), out, resume)


def train_experiment(experiment: Experiment, out: str | Path | None, resume: bool) -> "Result":
    resume = resume or experiment.train.resume
    run = None if out is None else Run(Path(out).expanduser())
    if resume and (run := run or Run.latest_in_logs(experiment)) and run.exists:
        Run.open(run.path)
        if run.config_path.exists():  # it is not, if the start was killed half-way
            check_adjustable(run, experiment)
        return _train_in(run, experiment, (run, "last"))
    if resume:
        notice("There is no run to continue, so this starts one.")
    run = run or Run.fresh_in_logs(experiment)
    run.check_vacant()
    return _train_in(run, experiment, None)


def resume(
    run: str | Path,
    overrides: Iterable[str] = (),
    *,
    checkpoint: str | int = "last",
    trust: bool = False,
) -> "Result":
    """Continue a run exactly. From any checkpoint but `last`, start a sibling run instead."""
    source = Run.open(run)
    experiment = source.experiment(overrides, trust)
    check_adjustable(source, experiment)
    if str(checkpoint).lower() == "last":
        return _train_in(source, experiment, (source, "last"))
    which = source.find(checkpoint)
    if (step := source.read(which, ["step"])["step"]) >= experiment.train.steps:
        raise UserError(f"That checkpoint is at step {step:,}. Raise train.steps to go on from it.")
    folder = source.path if source.path.name not in ("", "..") else source.path.resolve()
    sibling = Run(unused(folder.with_name(f"{folder.name}-from-{which}")))
    return _train_in(sibling, experiment, (source, which))


def check_adjustable(run: Run, experiment: Experiment) -> None:
    wanted = dotted(to_values(experiment))

    def compare(stored: Layer, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in (*ADJUSTABLE, "name") and stored.get(key) != wanted.get(key):
                raise UserError(
                    f"{key}: the run in {run} has {stored.get(key)!r}, not {wanted.get(key)!r}."
                    f" A resume can change only {', '.join(ADJUSTABLE)}."
                    " To change more, start a new run with --init."
                )

    # Only once it names the same code is it safe to validate the stored config, for its defaults.
    written = dotted(run.config_values())
    compare(written, written)
    compare(dotted(to_values(validate(run.config_values()))), wanted)


def _read_start(source: Run, which: str | int) -> Tree | None:
    """The tree to continue from. A run that was killed before its first save has none."""
    if which == "last":
        return source.read(source.find("last")) if source.checkpoints() else None
    tree = source.read(which)
    try:
        return tree | source.read(source.find("last"), ["experience"])
    except (DamagedCheckpointError, UserError):
        notice(f"The run in {source} has no sound `last` checkpoint, so replay starts empty.")
        return tree


def _train_in(run: Run, experiment: Experiment, start: tuple[Run, str | int] | None) -> "Result":
    deadline = time.monotonic() + 60 * (experiment.train.minutes or math.inf)
    # Torch takes seconds to load, so it waits until the config and the paths have been checked.
    from marl.training.device import choose_device, seeded_torch
    from marl.training.loop import Loop
    from marl.training.state import TrainingState

    device = choose_device(experiment.device)
    with ExitStack() as stack:
        if continuing := run.exists:
            stack.enter_context(run.locked())
        tree = _read_start(*start) if start else None
        stack.enter_context(seeded_torch(experiment.seed, experiment.threads, device))
        env = make_environment(experiment.env, experiment.env.worlds, "train")
        state = TrainingState(experiment, stack.enter_context(closing(env)), device, tree)
        seconds = tree["seconds"] if tree else 0.0
        del tree  # it holds a copy of the replay
        rows = read_metrics(start[0].path) if start else []
        if not continuing:
            stack.enter_context(run.locked())
            run.check_vacant()
        run.prepare(experiment, device.type)
        if experiment.log.progress:
            notice(f"Training in {run} on {device.type}, from step {state.step:,}.")
        kept = [row for row in rows if row["step"] <= state.step]
        return Loop(state, run, kept, seconds).train(deadline)
