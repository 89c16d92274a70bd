"""Running a sweep. Every run is checked before the first one starts."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from marl.config.experiment import Experiment
from marl.config.yaml_text import show
from marl.core.cores import usable_cores
from marl.core.errors import UserError, notice
from marl.core.files import quoted
from marl.core.paths import typed_path
from marl.core.signals import caught_signals
from marl.runs.folder import Run
from marl.runs.places import LOGS, check_vacant, locked
from marl.runs.resuming import ADJUSTABLE, check_adjustable
from marl.studies.cluster import JOBS, Cluster
from marl.studies.index import INDEX, add_labels
from marl.studies.plan import PlannedRun, Sweep
from marl.studies.pool import Executor, Outcome, Pool, cores_of, train_here
from marl.studies.progress import SweepProgress
from marl.studies.search import COMPARABLE, Tuner, tune


@dataclass(frozen=True)
class SweepResult:
    path: Path
    outcomes: dict[Run, Outcome]  # not of a search's trials
    tuners: list[Tuner]
    signal: int | None  # what stopped it early


def run_sweep(
    sweep: Sweep, out: Path | None, jobs: int | None, ray: str | None, gpus: float | None
) -> SweepResult:
    """Train what is left of each run, `jobs` at a time, here or on the Ray cluster at `ray`."""
    if gpus is not None and ray is None:
        raise UserError("--gpus needs --ray. On one machine, use device=cuda and --jobs.")
    folder = typed_path(out) if out else default_folder(sweep)
    _check_folder(folder)
    planned = [] if sweep.searches else sweep.runs
    _check_runs(_in(folder, planned))
    experiments = [run.experiment for run in sweep.runs]
    shown = any(experiment.log.progress for experiment in experiments)
    idle = not (sweep.searches or _left(_in(folder, planned)))
    with ExitStack() as stack:
        executor, jobs = stack.enter_context(
            _executor(experiments, jobs, None if idle else ray, gpus)
        )
        stack.enter_context(locked(folder))
        tuners = [Tuner(search, folder) for search in sweep.searches]
        signals = stack.enter_context(caught_signals())  # after Ray has set its own handlers
        add_labels(folder, {})

        if trials := [tuner.first for tuner in tuners for _ in range(tuner.trials_left)]:
            notice(f"Searching in {quoted(folder)}, with {len(trials)} trials to go.")
            progress = SweepProgress(trials, [run for x in tuners for run in x.waiting], shown)
            with closing(progress), Pool(executor, jobs, signals, progress) as pool:
                tune(tuners, pool)
        if tuners:
            planned = [run for tuner in tuners for run in tuner.conclude()]
            _check_runs(_in(folder, planned))
        for tuner in tuners:
            add_labels(folder, tuner.earlier_winners())

        add_labels(folder, {run.name: run.label for run in planned})
        runs = _in(folder, planned)
        outcomes = dict.fromkeys(runs, Outcome("finished"))
        if left := _left(runs):
            pace = f"up to {min(jobs, len(left))} at a time"
            notice(f"Training {len(left)} of {len(runs)} runs in {quoted(folder)}, {pace}.")
            progress = SweepProgress(left.values(), left, shown)
            with closing(progress), Pool(executor, jobs, signals, progress) as pool:
                outcomes |= pool.train_all(left)
    return SweepResult(folder, outcomes, tuners, signals[0] if signals else None)


def default_folder(sweep: Sweep) -> Path:
    """The same for the same command, and still so with more seeds or, in no search, longer runs."""
    free = {"seed", *ADJUSTABLE} - {*(COMPARABLE if sweep.searches else ())}
    typed = sorted(item for item in sweep.typed.items() if item[0] not in free)
    mark = f"-{zlib.crc32(show(typed).encode()):08x}" if typed else ""
    return LOGS / sweep.name / f"sweep{mark}"


@contextmanager
def _executor(
    experiments: Sequence[Experiment], jobs: int | None, ray: str | None, gpus: float | None
) -> Iterator[tuple[Executor, int]]:
    """What trains a run, and how many it takes at a time."""
    if ray is None:
        yield train_here, jobs or max(1, usable_cores() // max(map(cores_of, experiments)))
        return
    with closing(Cluster(ray, gpus)) as cluster:
        cluster.warn_if_too_small(experiments)
        yield cluster.train, jobs or JOBS


def _in(folder: Path, planned: Iterable[PlannedRun]) -> dict[Run, Experiment]:
    return {Run(folder / run.name): run.experiment for run in planned}


def _left(runs: Mapping[Run, Experiment]) -> dict[Run, Experiment]:
    return {run: x for run, x in runs.items() if not run.finished(x.train.steps)}


def _check_folder(folder: Path) -> None:
    if Run(folder).exists:
        raise UserError(f"{quoted(folder)} holds a single run. Choose another --out.")
    if not (folder / INDEX).exists():
        check_vacant(folder)


def _check_runs(runs: Mapping[Run, Experiment]) -> None:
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
