"""A sweep's runs on a Ray cluster, which need not share a file system.

Each run trains in a temporary folder on its node, and that is mirrored into the sweep's folder.
If the node is lost, the run resumes on another from the mirror.
"""

import logging
import os
import re
import shutil
import signal
import socket
import stat
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import filelock

from marl.config.experiment import Experiment
from marl.config.layers import Layer
from marl.config.load import to_values
from marl.core.errors import RunError, UserError, import_extra, notice
from marl.core.files import quoted
from marl.runs.folder import Run
from marl.runs.places import locked
from marl.studies.mirror import LAST, Changes, Mirror, pieces
from marl.studies.pool import Stop, cores_of
from marl.studies.process import TrainingProcess

JOBS = 256  # how many runs are offered to Ray at once; it queues those that do not fit
# From this release a cluster wants a token by default, and an open one refuses a client with one.
OLDEST_RAY = (2, 61)
PREFIX, MINDED = "marl-run-", ".minded"  # of a run's folder on its node, and its actor's lock there
ATTEMPTS = 5
CONNECT_SECONDS = 10
COPY_SECONDS = 2
# Exit statuses of a process that was ended from outside, as when its node shuts down.
ENDED = (-9, -signal.SIGTERM, 128 + signal.SIGTERM)


class RunOnNode:
    """The Ray actor that minds one run."""

    def __init__(self) -> None:
        _clear_abandoned_folders()
        self.folder = TemporaryDirectory(prefix=PREFIX)
        self.mirror = Mirror(Path(self.folder.name, "run"))
        self.lock = _lock_of(Path(self.folder.name))
        with suppress(OSError):  # without locks, no other actor clears it either
            self.lock.acquire()
        self.mirror.folder.mkdir()

    def send(self, name: str, part: slice) -> bytes:
        return self.mirror.send(name, part)

    def receive(self, name: str, part: slice, content: bytes) -> None:
        self.mirror.receive(name, part, content)

    def start(self, values: Layer, files: Changes, gpus: float) -> None:
        if not gpus:  # Ray leaves them visible, and `device: auto` would take someone else's
            os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
        # A first copy that was cut short has nothing to resume from.
        self.mirror.apply(files if LAST in files else {})
        self.process = TrainingProcess(values, self.mirror.folder)

    def follow(self, stop: bool) -> tuple[int | None, Changes]:
        """Wait a little, then give the exit status, if there is one yet, and what has changed."""
        if stop:
            self.process.stop()
        status = self.process.wait(COPY_SECONDS)
        changes = self.mirror.changes()
        if status is not None:
            self.folder.cleanup()
        return status, changes


def _lock_of(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / MINDED, timeout=0, fallback_to_soft=False)


def _clear_abandoned_folders() -> None:
    """An actor that is killed leaves its folder, with a whole replay in it."""
    for folder in Path(gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if (folder / "run").is_dir():  # which is made once the lock is held
                with _lock_of(folder):
                    shutil.rmtree(folder)


def _private_ray() -> Any:
    """Whoever can reach a cluster without a token, or read its token, can run code on it."""
    if os.environ.setdefault("RAY_AUTH_MODE", "token").lower() != "token":
        raise UserError("--ray: marl joins only clusters with a token. Set RAY_AUTH_MODE=token.")
    token = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if os.name == "posix" and token.exists() and token.stat().st_mode & stat.S_IROTH:
        raise UserError(f"--ray: any user may read Ray's token. Run: chmod 600 {quoted(token)}")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray = import_extra("ray", "cluster")
    if tuple(map(int, ray.__version__.split(".")[:2])) < OLDEST_RAY:
        raise UserError(
            f"--ray: Ray {ray.__version__} leaves a cluster open by default. Upgrade it on every"
            f" node, to {'.'.join(map(str, OLDEST_RAY))} or later."
        )
    return ray


class Cluster:
    def __init__(self, address: str, gpus: float | None) -> None:
        """Connect to a cluster that is already running."""
        head = re.fullmatch(r"\[?([\w.:-]+)]?:(\d{1,5})", address)
        if not (head or address == "auto"):  # given `local`, Ray would start a cluster
            raise UserError(f"--ray: '{address}' should be the head's HOST:PORT, or auto.")
        if gpus is not None and not (0 <= gpus <= 1 or (gpus > 1 and gpus.is_integer())):
            raise UserError(f"--gpus should be from 0 to 1, or a whole number, not {gpus}.")
        self.gpus = gpus
        self.ray = _private_ray()
        try:
            if head:  # Ray would go on trying a wrong address for many minutes
                socket.create_connection((head[1], int(head[2])), CONNECT_SECONDS).close()
            self.ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except self.ray.exceptions.AuthenticationError as error:
            raise UserError(
                f"--ray: the cluster at {address} wants a token that this machine lacks, or is open"
                " to anyone. Start it with RAY_AUTH_MODE=token, and copy ~/.ray/auth_token here"
                " from its head, as in the manual's studies.md."
            ) from error
        except (OSError, RuntimeError, ValueError) as error:
            raise UserError(f"--ray: cannot join a cluster at {address}: {error}") from error
        self.actor_class = self.ray.remote(RunOnNode)

    def close(self) -> None:
        self.ray.shutdown()

    def needs(self, experiment: Experiment) -> dict[str, float]:
        gpus = float(experiment.device == "cuda") if self.gpus is None else self.gpus
        return {"CPU": cores_of(experiment), "GPU": gpus}

    def warn_if_too_small(self, experiments: Collection[Experiment]) -> None:
        nodes = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        for cpus, gpus in {tuple(self.needs(experiment).values()) for experiment in experiments}:
            if not any(x.get("CPU", 0) >= cpus and x.get("GPU", 0) >= gpus for x in nodes):
                notice(
                    f"No node has {cpus} CPUs and {gpus:g} GPUs. Runs will wait for one to join."
                )

    def train(self, experiment: Experiment, run: Run, stop: Stop) -> int:
        """As `train_here`."""
        needs, errors = self.needs(experiment), self.ray.exceptions
        with locked(run.path):
            for _ in range(ATTEMPTS):
                actor = self.actor_class.options(
                    num_cpus=needs["CPU"], num_gpus=needs["GPU"]
                ).remote()
                try:
                    status = self._attend(actor, experiment, run, stop)
                    if stop.asked or status not in ENDED:
                        return status
                    cause = f"its process ended with status {status}"
                except errors.RayTaskError as error:
                    raise RunError(f"On its node: {error.cause}") from error
                except errors.RayError as error:
                    cause = " ".join(str(error).split())
                finally:
                    with suppress(errors.RayError):
                        self.ray.kill(actor)
                notice(f"{run.path.name}: lost its worker.")
        raise RunError(f"It lost its worker {ATTEMPTS} times. The last time: {cause}")

    def _attend(self, actor: Any, experiment: Experiment, run: Run, stop: Stop) -> int:
        # Its files are read only once it has a place, as hundreds of runs may be queueing.
        if not self._arrives(actor.__ray_ready__.remote(), unless=lambda: stop.asked):
            return -signal.SIGTERM
        get, gpus = self.ray.get, self.needs(experiment)["GPU"]
        with closing(Mirror(run.path)) as mirror:
            for piece in pieces(files := mirror.changes()):
                if stop.asked:
                    return -signal.SIGTERM
                get(actor.receive.remote(*piece, mirror.send(*piece)))
        get(actor.start.remote(to_values(experiment), files, gpus))
        while self._arrives(reply := actor.follow.remote(stop.asked), unless=lambda: stop.forced):
            status, changes = get(reply)
            for piece in pieces(changes):
                if not self._arrives(reply := actor.send.remote(*piece), lambda: stop.forced):
                    return -signal.SIGTERM
                mirror.receive(*piece, get(reply))
            mirror.apply(changes)
            if status is not None:
                return int(status)
        return -signal.SIGTERM

    def _arrives(self, reply: Any, unless: Callable[[], bool]) -> bool:
        while not unless():
            if self.ray.wait([reply], timeout=0.2)[0]:
                return True
        return False
