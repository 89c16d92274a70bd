"""Worker processes that explain their failures. Neither they nor their children outlive the run."""

import multiprocessing
import multiprocessing.util
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil

from marl.core.errors import RunError, UserError

SECONDS_TO_CLOSE = 5.0  # for a worker that is idle, and so can close its environments in order
SECONDS_IF_BUSY = 1.0
STOP_SIGNALS = [getattr(signal, x) for x in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, x)]


class Worker:
    """One that is not `shielded` takes signals itself, and is left to end once its pipe closes."""

    def __init__(
        self,
        serve: Callable[..., None],
        arguments: tuple[Any, ...],
        title: str,
        advice: str = "",
        shielded: bool = True,
    ) -> None:
        self.title, self.advice = title, advice
        self.busy = True  # it owes an answer, the first of which is its greeting
        # Not a fork, whose copy of our end of the pipe would hide our death from the worker.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        life = theirs, title, serve, arguments, shielded
        self.process = context.Process(target=_live, args=life)
        with theirs:
            self.process.start()

    def send(self, message: Any) -> None:
        self.busy = True
        with suppress(ConnectionError):  # `receive` comes next, and explains
            self.pipe.send(message)

    def receive(self) -> Any:
        try:
            # A child of the worker may hold the pipe open after the worker has died.
            while not self.pipe.poll(0.2):
                if not self.process.is_alive() and not self.pipe.poll():
                    raise EOFError
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(SECONDS_IF_BUSY)
            death = f"{self.title} died, with exit code {self.process.exitcode}. {self.advice}"
            raise RunError(death.strip()) from None
        self.busy = False
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        assert self.process.pid is not None
        if self.process.is_alive():
            _kill(_descendants(self.process.pid))
            self.process.kill()
        _kill_group(self.process.pid)
        self.process.join()


class WorkerPool:
    """A process for each tuple of arguments. `serve(pipe, *arguments)` first sends a greeting."""

    def __init__(
        self,
        serve: Callable[..., None],
        arguments: Iterable[tuple[Any, ...]],
        title: str,  # what errors call one of them
        advice: str = "",  # what to try if one dies
    ) -> None:
        self.workers: list[Worker] = []
        # This also runs if nobody calls it, before Python waits for its children at exit.
        self.close = multiprocessing.util.Finalize(self, _stop, (self.workers,), exitpriority=0)
        try:
            for own in arguments:
                self.workers.append(Worker(serve, own, title, advice))
            self.greetings = [worker.receive() for worker in self.workers]
        except BaseException:
            self.close()
            raise


def _stop(workers: list[Worker]) -> None:
    began = time.monotonic()
    for worker in workers:
        worker.pipe.close()
    try:
        for worker in workers:
            deadline = began + (SECONDS_IF_BUSY if worker.busy else SECONDS_TO_CLOSE)
            while worker.process.is_alive() and time.monotonic() < deadline:
                wait([worker.process.sentinel], 0.05)
    finally:
        for worker in workers:
            worker.kill()


def _live(
    pipe: Connection, title: str, serve: Callable[..., None], arguments: Any, shielded: bool
) -> None:
    """A worker's life, which ends when the trainer closes the pipe or dies."""
    if shielded:
        _outlast_signals()
        threading.Thread(target=_end_with_trainer, daemon=True).start()
    try:
        serve(pipe, *arguments)
    except Exception as error:
        failure = RunError(f"{title} failed:\n{traceback.format_exc()}")
        with suppress(ConnectionError):  # the error was the pipe's closing, so nobody listens
            pipe.send(error if isinstance(error, UserError | RunError) else failure)
    finally:
        _end_children()
        if not _trainer().is_alive():
            _kill_group(os.getpid())


def _outlast_signals() -> None:
    """The trainer needs its workers until it has saved, and schedulers signal every process."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)  # not SIG_IGN, which every child would inherit
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_heed_signals)
        # In a group of its own, Ctrl-C spares its simulators, and none can be lost track of.
        os.setsid()


def _heed_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def _end_with_trainer() -> None:
    """A worker that is stuck in a step would never notice that the trainer was killed."""
    _trainer().join()
    time.sleep(SECONDS_IF_BUSY)
    _kill(_descendants(os.getpid()))
    _kill_group(os.getpid())
    os._exit(1)


def _end_children() -> None:
    children = _descendants(os.getpid())
    for child in children:
        with suppress(psutil.Error):
            child.terminate()
    _kill(psutil.wait_procs(children, SECONDS_IF_BUSY / 2)[1])


def _trainer() -> multiprocessing.process.BaseProcess:
    trainer = multiprocessing.parent_process()
    assert trainer is not None
    return trainer


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _kill_group(leader: int) -> None:
    """This also reaches the orphans of a worker that crashed."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
