"""Training several runs at a time, wherever they are, and telling how each ended."""

import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypeAlias

from marl.config.experiment import Experiment
from marl.config.load import to_values
from marl.core.errors import RunError, UserError
from marl.core.schema import AUTO
from marl.runs.folder import Run
from marl.studies.process import LOG, TrainingProcess
from marl.studies.progress import SweepProgress

REFRESH_SECONDS = 0.25


@dataclass
class Stop:
    """What the pool wants of one run."""

    asked: bool = False  # save and stop
    forced: bool = False  # stop at once


class Outcome(NamedTuple):
    state: Literal["finished", "unfinished", "failed"]
    cause: str = ""


# Trains one run to its end or its stop, and gives the exit status.
Executor: TypeAlias = Callable[[Experiment, Run, Stop], int]


def cores_of(experiment: Experiment) -> int:
    """The trainer waits while A3C's or an environment's workers step, so they share its cores."""
    workers = (getattr(section, "workers", 0) for section in (experiment.env, experiment.algorithm))
    return max(1 if experiment.threads == AUTO else experiment.threads, *workers)


def train_here(experiment: Experiment, run: Run, stop: Stop) -> int:
    """The executor for this machine."""
    process = TrainingProcess(to_values(experiment), run.path)
    while (status := process.wait(REFRESH_SECONDS)) is None:
        if stop.forced:
            process.kill()
            return -signal.SIGTERM
        if stop.asked:
            process.stop()
    return status


class Pool:
    """Once `signals` has an entry, the runs under way save and stop, and there is no more room."""

    def __init__(
        self, executor: Executor, jobs: int, signals: Sequence[int], progress: SweepProgress
    ) -> None:
        self.executor, self.jobs, self.signals, self.progress = executor, jobs, signals, progress
        self.threads = ThreadPoolExecutor(jobs)  # they only wait, each for one run's process
        self.futures: dict[Future[Outcome], Run] = {}
        self.running: dict[Run, Stop] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After an error the runs save. After a second Ctrl-C they are killed."""
        for stop in self.running.values():
            stop.asked, stop.forced = True, kind is KeyboardInterrupt
        self.threads.shutdown()

    @property
    def has_room(self) -> bool:
        return len(self.running) < self.jobs and not self.signals

    def start(self, run: Run, experiment: Experiment) -> None:
        self.running[run] = stop = Stop()
        self.futures[self.threads.submit(self._attempt, experiment, run, stop)] = run

    def wait(self) -> dict[Run, Outcome]:
        """Wait a moment, and give the runs that have ended."""
        done = wait(self.futures, REFRESH_SECONDS, FIRST_COMPLETED).done
        ended = {self.futures.pop(future): future.result() for future in done}
        self.running = {run: stop for run, stop in self.running.items() if run not in ended}
        for stop in self.running.values() if self.signals else ():
            stop.asked = True
        self.progress.show(self.running)
        return ended

    def train_all(self, runs: Mapping[Run, Experiment]) -> dict[Run, Outcome]:
        waiting, outcomes = list(runs), dict.fromkeys(runs, Outcome("unfinished"))
        while self.running or (waiting and self.has_room):
            while waiting and self.has_room:
                self.start(run := waiting.pop(0), runs[run])
            for run, outcome in self.wait().items():
                outcomes[run] = outcome
                if not (self.signals and outcome.state == "unfinished"):
                    self.progress.end(run, runs[run].train.steps, run.path.name, outcome.state)
        return outcomes

    def _attempt(self, experiment: Experiment, run: Run, stop: Stop) -> Outcome:
        try:
            status = self.executor(experiment, run, stop)
        except (RunError, UserError, OSError) as error:
            return Outcome("failed", str(error))
        if run.finished(experiment.train.steps):
            return Outcome("finished")
        # A signal to the whole process group can reach the run before the pool has asked.
        if status == 0 or ((stop.asked or self.signals) and status != 1):
            return Outcome("unfinished")
        if status < 0:
            return Outcome("failed", f"Its process was ended by signal {-status}.")
        log = run.path / LOG
        last_line = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        return Outcome("failed", f"{last_line} (see {log})")
