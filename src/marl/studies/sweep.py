"""Running a sweep. Every run is checked before the first one starts."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from marl.config.experiment import Experiment
from marl.config.sweep import Sweep
from marl.config.yaml_text import show
from marl.core.errors import RunError, UserError, notice
from marl.core.files import quoted
from marl.core.paths import typed_path
from marl.core.signals import caught_signals
from marl.runs.checkpoint import DamagedCheckpointError, read_checkpoint
from marl.runs.folder import Run
from marl.runs.places import LOGS, check_vacant, locked
from marl.runs.resuming import ADJUSTABLE, check_adjustable
from marl.studies.cluster import JOBS, Cluster
from marl.studies.index import INDEX, add_labels
from marl.studies.local import cores_of, train_here, usable_cores
from marl.studies.process import LOG
from marl.studies.progress import SweepProgress

Trainer: TypeAlias = Callable[[Experiment, Run, Sequence[int]], int]
REFRESH_SECONDS = 0.5


class Outcome(NamedTuple):
    state: Literal["finished", "unfinished", "failed"]
    cause: str = ""


@dataclass(frozen=True)
class SweepResult:
    path: Path
    outcomes: dict[Run, Outcome]
    signal: int | None  # what stopped it early


def run_sweep(
    sweep: Sweep, out: Path | None, jobs: int | None, ray: str | None, gpus: float | None
) -> SweepResult:
    """Train what is left of each run, `jobs` at a time, here or on the Ray cluster at `ray`."""
    if gpus is not None and ray is None:
        raise UserError("--gpus needs --ray. On one machine, use device=cuda and --jobs.")
    folder = typed_path(out) if out else default_folder(sweep)
    runs = {Run(folder / trial.name): trial.experiment for trial in sweep.trials}
    _check_folders(folder, runs)
    left = {run: experiment for run, experiment in runs.items() if not _finished(run, experiment)}
    outcomes = dict.fromkeys(runs, Outcome("finished"))
    with ExitStack() as stack:
        train: Trainer = train_here
        if ray is not None and left:
            cluster = stack.enter_context(closing(Cluster(ray, gpus)))
            cluster.warn_if_too_small(left.values())
            train, jobs = cluster.train, jobs or JOBS
        jobs = jobs or max(1, usable_cores() // max(map(cores_of, left.values()), default=1))
        stack.enter_context(locked(folder))
        signals = stack.enter_context(caught_signals())  # after Ray has set its own handlers
        add_labels(folder, {trial.name: trial.label for trial in sweep.trials})
        if left:
            pace = f"up to {min(jobs, len(left))} at a time"
            notice(f"Training {len(left)} of {len(runs)} runs in {quoted(folder)}, {pace}.")
            outcomes |= _train_all(left, train, jobs, signals)
    return SweepResult(folder, outcomes, signals[0] if signals else None)


def default_folder(sweep: Sweep) -> Path:
    """The same for the same command, and still so with more seeds or longer runs."""
    typed = sorted(item for item in sweep.typed.items() if item[0] not in ("seed", *ADJUSTABLE))
    mark = f"-{zlib.crc32(show(typed).encode()):08x}" if typed else ""
    return LOGS / sweep.name / f"sweep{mark}"


def _check_folders(folder: Path, runs: Mapping[Run, Experiment]) -> None:
    if Run(folder).exists:
        raise UserError(f"{quoted(folder)} holds a single run. Choose another --out.")
    if not (folder / INDEX).exists():
        check_vacant(folder)
    for run, experiment in runs.items():
        if not run.exists:
            check_vacant(run.path)
        elif Run.open(run.path).config_path.exists():
            try:
                check_adjustable(run, experiment)
            except UserError as error:
                raise UserError(
                    f"{error}\nA sweep with other settings needs another --out."
                ) from error


def _finished(run: Run, experiment: Experiment) -> bool:
    step = 0
    # If it is damaged, the run's own process says so and the others go on.
    with suppress(FileNotFoundError, DamagedCheckpointError):
        step = read_checkpoint(run.checkpoint_path("last"), ["step"])["step"]
    return step >= experiment.train.steps


def _train_all(
    runs: Mapping[Run, Experiment], train: Trainer, jobs: int, signals: list[int]
) -> dict[Run, Outcome]:
    outcomes = {}
    lengths = {run: experiment.train.steps for run, experiment in runs.items()}
    shown = any(experiment.log.progress for experiment in runs.values())
    # The threads only wait, each for one run's process.
    with closing(SweepProgress(lengths, shown)) as progress, ThreadPoolExecutor(jobs) as threads:
        waiting = {threads.submit(_attempt, train, runs[run], run, signals): run for run in runs}
        while waiting:
            for future in wait(waiting, REFRESH_SECONDS).done:
                run = waiting.pop(future)
                outcomes[run] = future.result()
                if not (signals and outcomes[run].state == "unfinished"):
                    progress.end(run, outcomes[run].state)
            progress.show([run for future, run in waiting.items() if future.running()])
    return outcomes


def _attempt(train: Trainer, experiment: Experiment, run: Run, signals: list[int]) -> Outcome:
    if signals:
        return Outcome("unfinished")
    try:
        status = train(experiment, run, signals)
    except (RunError, UserError, OSError) as error:
        return Outcome("failed", str(error))
    if _finished(run, experiment):
        return Outcome("finished")
    if status == 0 or (signals and status != 1):  # out of time, or stopped with the sweep
        return Outcome("unfinished")
    if status < 0:
        return Outcome("failed", f"Its process was ended by signal {-status}.")
    log = run.path / LOG
    last_line = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    return Outcome("failed", f"{last_line} (see {log})")
