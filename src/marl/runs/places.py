"""Finding a folder for a run or a sweep, and being the only process that writes in it."""

import errno
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import filelock

from marl.config.experiment import Experiment
from marl.core.errors import UserError
from marl.core.files import leasing, quoted
from marl.runs.folder import Run

LOGS = Path("logs")
# What a start that was killed may leave behind, and a job script's own output.
LEFTOVERS = (".lock", ".lease*", ".*.partial", "*.out", "*.log")
LEASE_SECONDS = 10.0
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # Lustre, and some NFS and SMB mounts


def new_in_logs(experiment: Experiment) -> Run:
    time = datetime.now().strftime("%Y%m%d-%H%M%S")
    return Run(LOGS / experiment.name / f"{time}-seed{experiment.seed}")


def latest_in_logs(experiment: Experiment) -> Run | None:
    folders = [record.parent for record in (LOGS / experiment.name).glob("*/run.json")]
    own = [x for x in folders if re.fullmatch(rf"[\d-]+seed{experiment.seed}(-\d+)?", x.name)]
    return Run(max(own)) if own else None


def claim(folder: Path) -> Path:
    """Create this folder or, if it is taken, the first free one of NAME-2, NAME-3..."""
    path, number = folder, 1
    with _writing_in(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)  # apart, as it too can fail by existing
        while True:
            with suppress(FileExistsError):
                path.mkdir()
                return path
            path = folder.with_name(f"{folder.name}-{(number := number + 1)}")


def check_vacant(folder: Path) -> None:
    name = quoted(folder)
    if Run(folder).exists:
        raise UserError(f"{name} holds a run. Add --resume to continue it, or change --out.")
    if folder.is_file():
        raise UserError(f"{name} is a file. Choose another --out.")
    if others := [path for path in folder.glob("*") if not any(map(path.match, LEFTOVERS))]:
        raise UserError(f"{name} is not empty ({others[0].name}). Choose another --out.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock if the process dies.

    Where it has no locks, the holder keeps renewing a lease. A successor, on any node, takes over
    once it has watched the lease go unrenewed, and the former holder can then write no more.
    """
    with ExitStack() as held:
        with _writing_in(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                _acquire(folder, held)
            except filelock.Timeout as error:
                raise UserError(f"Another process is training in {quoted(folder)}.") from error
        yield


def _acquire(folder: Path, held: ExitStack) -> None:
    try:
        lock = filelock.FileLock(folder / ".lock", fallback_to_soft=False)
        held.enter_context(lock.acquire(timeout=0))
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        lease = filelock.SoftFileLease(folder / ".lease", lease_duration=LEASE_SECONDS)
        held.enter_context(lease.acquire(timeout=1.2 * LEASE_SECONDS))
        held.enter_context(leasing(folder / ".lease"))


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write in {quoted(folder)}: {error.strerror}.") from error
