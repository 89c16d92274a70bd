"""Starting and resuming runs. Every check comes before the first file is written."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from marl.algorithms.settings import A3cSettings, OffPolicySettings
from marl.config.experiment import Experiment
from marl.config.layers import overlay, parse_overrides
from marl.config.load import read_config, validate
from marl.core.errors import UserError, notice
from marl.core.paths import typed_path
from marl.envs.registry import make_environment
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics
from marl.runs.places import check_vacant, claim, latest_in_logs, locked, new_in_logs
from marl.runs.resuming import check_adjustable, read_best, read_start

if TYPE_CHECKING:
    from marl.training.loop import Result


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
    run = None if out is None else Run(typed_path(out))
    if resume and (run := run or latest_in_logs(experiment)) and run.exists:
        Run.open(run.path)
        if run.config_path.exists():  # it is not, if the start was killed half-way
            check_adjustable(run, experiment)
        return _train_in(run, experiment, (run, "last"))
    if resume:
        notice("There is no run to continue, so this starts one.")
    if run is None:
        return _train_in(new_in_logs(experiment), experiment, None, numbered=True)
    check_vacant(run.path)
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
    folder = source.path if source.path.name not in ("", "..") else source.path.resolve()
    sibling = Run(folder.with_name(f"{folder.name}-from-{which}"))
    return _train_in(sibling, experiment, (source, which), numbered=True)


def _train_in(
    run: Run, experiment: Experiment, start: tuple[Run, str | int] | None, numbered: bool = False
) -> "Result":
    """Train from a run's checkpoint, or from nothing. A `numbered` run takes a free name."""
    deadline = time.monotonic() + 60 * (experiment.train.minutes or math.inf)
    # Torch takes seconds to load, so it waits until the config and the paths have been checked.
    from marl.core.device import choose_device, seeded_torch
    from marl.training.asynchronous.trainer import AsynchronousTrainer
    from marl.training.loop import Loop
    from marl.training.synchronous import SynchronousTrainer

    asynchronous = isinstance(experiment.algorithm, A3cSettings)
    if asynchronous and experiment.device == "cuda":
        raise UserError("device: A3C's workers share their parameters on the CPU. Use device=cpu.")
    device = choose_device("cpu" if asynchronous else experiment.device)
    with ExitStack() as stack:
        if continuing := start is not None and start[0] == run:
            stack.enter_context(locked(run.path))
        tree = read_start(*start, experiment) if start else None
        stack.enter_context(seeded_torch(experiment.seed, experiment.threads, device))
        env = make_environment(experiment.env, experiment.env.worlds, "train")
        stack.enter_context(closing(env))
        kind = AsynchronousTrainer if asynchronous else SynchronousTrainer
        state = stack.enter_context(closing(kind(experiment, env, device, tree)))
        seconds = tree["seconds"] if tree else 0.0
        del tree  # it holds a copy of the replay
        rows = [x for x in read_metrics(start[0].path) if x["step"] <= state.step] if start else []
        best = read_best(start[0]) if start else None
        if not continuing:
            run = Run(claim(run.path)) if numbered else run
            stack.enter_context(locked(run.path))
            check_vacant(run.path)
            best = best if best and best["step"] <= state.step else None
        loop = Loop(state, run, rows, seconds, best)
        if state.step >= experiment.train.steps:
            notice(f"The run is already at step {state.step:,}, and train.steps is the total.")
            if continuing:
                return loop.result()
        _announce(run, experiment, state.step, device.type)
        run.prepare(experiment, device.type)
        if best and not continuing:
            run.write("best", best)
        return loop.train(deadline)


def _announce(run: Run, experiment: Experiment, step: int, device: str) -> None:
    if experiment.log.progress:
        notice(f"Training in {run} on {device}, from step {step:,}.")
    train = experiment.train
    if isinstance(experiment.algorithm, OffPolicySettings) and train.steps <= train.warmup:
        notice(f"Nothing will be learned: train.warmup is {train.warmup:,}, the whole run or more.")
