"""Worker processes that explain their failures, and never outlive the trainer."""

import multiprocessing
import multiprocessing.util
import signal
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from marl.core.errors import RunError, UserError

SECONDS_TO_CLOSE = 5


class Worker:
    def __init__(
        self, serve: Callable[..., None], arguments: tuple[Any, ...], title: str, advice: str
    ) -> None:
        self.title, self.advice = title, advice
        # Not a fork, whose copy of our end of the pipe would hide our death from the worker.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_live, args=(theirs, title, serve, arguments))
        with theirs:
            self.process.start()

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):  # `receive` comes next, and explains
            self.pipe.send(message)

    def receive(self) -> Any:
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(SECONDS_TO_CLOSE)
            death = f"{self.title} died, with exit code {self.process.exitcode}. {self.advice}"
            raise RunError(death.strip()) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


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
    for worker in workers:
        worker.pipe.close()
    for worker in workers:
        worker.process.join(SECONDS_TO_CLOSE)
        worker.process.kill()
        worker.process.join()


def _live(
    pipe: Connection, title: str, serve: Callable[..., None], arguments: tuple[Any, ...]
) -> None:
    """A worker's life, which ends when the trainer closes the pipe or dies."""
    # Ctrl-C and schedulers signal every process. The trainer needs us until it has saved.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    try:
        serve(pipe, *arguments)
    except Exception as error:
        failure = RunError(f"{title} failed:\n{traceback.format_exc()}")
        with suppress(ConnectionError):  # the error was the pipe's closing, so nobody listens
            pipe.send(error if isinstance(error, UserError | RunError) else failure)
