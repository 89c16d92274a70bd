"""`train` and `resume`. Every check comes before the first file is written."""

import math
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from marl.config.experiment import Experiment
from marl.config.layers import merge, overlay, parse_overrides
from marl.config.load import flattened, read_chain, validate
from marl.config.origin import origin_of
from marl.core.memory import explaining_exhaustion
from marl.runs.writer import RunWriter
from marl.training.callbacks import Callback, make_callbacks

if TYPE_CHECKING:
    from marl.training.loop import Result


def train(
    config: str | Path,
    overrides: Iterable[str] = (),
    *,
    out: str | Path | None = None,
    resume: bool = False,
    init: str | Path | None = None,
    callbacks: Iterable[Callback] = (),
) -> "Result":
    """Train a config, which is a file or a preset's name, with `KEY=VALUE` overrides.

    With `resume`, continue the run in `out` (or else this config's latest) if there is one.
    """
    chain, typed = read_chain(config), parse_overrides(overrides)
    if init is not None:
        typed = merge(typed, {"train": {"init": str(init)}})
    writer = RunWriter.create(validate(overlay(flattened(chain), typed)), out, resume)
    writer.origin = origin_of(chain, typed)
    return _train(writer, callbacks)


def train_experiment(experiment: Experiment, out: str | Path, resume: bool) -> "Result":
    """A run of a sweep, whose own index names its task and method."""
    return _train(RunWriter.create(experiment, out, resume), ())


def resume(
    run: str | Path,
    overrides: Iterable[str] = (),
    *,
    checkpoint: str | int = "last",
    trust: bool = False,
    callbacks: Iterable[Callback] = (),
) -> "Result":
    """Continue a run exactly. From any checkpoint but `last`, start a sibling run instead."""
    return _train(RunWriter.resume(run, overrides, checkpoint, trust), callbacks)


def _train(writer: RunWriter, given: Iterable[Callback]) -> "Result":
    experiment = writer.experiment
    deadline = time.monotonic() + 60 * (experiment.train.minutes or math.inf)
    callbacks = make_callbacks(given, experiment.callbacks)
    # Torch takes seconds to load, so it waits until the config and the paths have been checked.
    from marl.training.choice import open_trainer
    from marl.training.loop import Loop

    with (
        explaining_exhaustion(),
        closing(writer),
        open_trainer(experiment, writer.load()) as trainer,
    ):
        return Loop(trainer, writer, callbacks).train(deadline)
