"""A sweep's runs as processes on this machine."""

import signal

from marl.config.experiment import Experiment
from marl.config.load import to_values
from marl.core.schema import AUTO
from marl.runs.folder import Run
from marl.studies.pool import Stop
from marl.studies.process import POLL_SECONDS, TrainingProcess


def cores_of(experiment: Experiment) -> int:
    """The trainer waits while A3C's or an environment's workers step, so they share its cores."""
    workers = (getattr(section, "workers", 0) for section in (experiment.env, experiment.algorithm))
    return max(1 if experiment.threads == AUTO else experiment.threads, *workers)


def train_here(experiment: Experiment, run: Run, stop: Stop) -> int:
    """Return the exit status."""
    process = TrainingProcess(to_values(experiment), run.path)
    while (status := process.wait(POLL_SECONDS)) is None:
        if stop.forced:
            process.kill()
            return -signal.SIGTERM
        if stop.asked:
            process.stop()
    return status
