"""Copies of a foreign environment, shared among worker processes."""

import multiprocessing
import multiprocessing.util
import signal
import traceback
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import Any

from marl.envs.adapters.copies import Copies
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.base import Environment
from marl.errors import RunError, UserError
from marl.spaces import Array

SECONDS_TO_CLOSE = 5


class Worker:
    """A process that holds `Copies`, and answers each call with their arrays."""

    def __init__(self, settings: ForeignSettings, worlds: slice) -> None:
        self.worlds = worlds
        # Not a fork, whose copy of our end of the pipe would hide our death from the worker.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        count = worlds.stop - worlds.start
        self.process = context.Process(target=serve, args=(theirs, settings, count))
        with theirs:
            self.process.start()

    def send(self, method: str, argument: Any) -> None:
        with suppress(ConnectionError):  # `receive` comes next, and explains
            self.pipe.send((method, argument))

    def receive(self) -> Any:
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(SECONDS_TO_CLOSE)
            raise RunError(
                f"An environment's worker process died, with exit code {self.process.exitcode}. "
                "With env.workers=0 the environment runs in the trainer's own process."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


class Workers(Environment):
    def __init__(self, settings: ForeignSettings, worlds: int) -> None:
        self.workers: list[Worker] = []
        # This also runs if nobody calls `close`, before Python waits for its children at exit.
        self.stop = multiprocessing.util.Finalize(self, stop, (self.workers,), exitpriority=0)
        count = min(settings.workers, worlds)
        try:
            for first, last in pairwise(worlds * i // count for i in range(count + 1)):
                self.workers.append(Worker(settings, slice(first, last)))
            groups, *_ = [worker.receive() for worker in self.workers]
        except BaseException:
            self.close()
            raise
        super().__init__(groups, worlds)

    def seed(self, seeds: Array) -> None:
        self._call("seed", (seeds[worker.worlds] for worker in self.workers))

    def restart(self, which: Array) -> None:
        if which.any():
            self._call("restart", (which[worker.worlds] for worker in self.workers))

    def step(self, actions: Mapping[str, Array]) -> None:
        shares = ({name: actions[name][w.worlds] for name in self.groups} for w in self.workers)
        self._call("step", shares)

    def _call(self, method: str, arguments: Iterable[Any]) -> None:
        for worker, argument in zip(self.workers, arguments, strict=True):
            worker.send(method, argument)
        for worker in self.workers:
            views, self.done[worker.worlds] = worker.receive()
            for name, view in views.items():
                for field, array in vars(view).items():
                    getattr(self.views[name], field)[worker.worlds] = array

    def close(self) -> None:
        self.stop()


def stop(workers: list[Worker]) -> None:
    for worker in workers:
        worker.pipe.close()
    for worker in workers:
        worker.process.join(SECONDS_TO_CLOSE)
        worker.process.kill()
        worker.process.join()


def serve(pipe: Connection, settings: ForeignSettings, worlds: int) -> None:
    """A worker's life, which ends when the trainer closes the pipe or dies."""
    # Ctrl-C and schedulers signal every process. The trainer needs us until it has saved.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    try:
        with closing(Copies(settings, worlds, drawn=False)) as copies:
            pipe.send(copies.groups)
            while True:
                method, argument = pipe.recv()
                getattr(copies, method)(argument)
                pipe.send((copies.views, copies.done))
    except Exception as error:
        failure = RunError(f"The environment failed in a worker:\n{traceback.format_exc()}")
        with suppress(ConnectionError):  # the error was the pipe's closing, so nobody listens
            pipe.send(error if isinstance(error, UserError) else failure)
