"""A sweep's runs as processes on this machine."""

import os
from collections.abc import Sequence

from marl.config.experiment import Experiment
from marl.config.load import to_values
from marl.runs.folder import Run
from marl.studies.process import TrainingProcess

POLL_SECONDS = 0.2


def usable_cores() -> int:
    """Those that `taskset` or a scheduler left to this process, where the system can tell."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cores_of(experiment: Experiment) -> int:
    """The trainer waits while A3C's or an environment's workers step, so they share its cores."""
    workers = (getattr(section, "workers", 0) for section in (experiment.env, experiment.algorithm))
    return max(experiment.threads, *workers)


def train_here(experiment: Experiment, run: Run, signals: Sequence[int]) -> int:
    """Return the exit status. At the first of `signals` the run saves; the second kills it."""
    process = TrainingProcess(to_values(experiment), run.path)
    while (status := process.wait(POLL_SECONDS)) is None:
        if signals:
            process.stop()
        if len(signals) > 1:
            process.kill()
    return status
