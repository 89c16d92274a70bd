"""Copies of a foreign environment, shared among worker processes."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import Any

from marl.core.processes import WorkerPool
from marl.core.spaces import Array
from marl.envs.adapters.copies import Copies
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.contract import Environment

ADVICE = "With env.workers=0 the environment runs in the trainer's own process."


class Workers(Environment):
    def __init__(self, settings: ForeignSettings, worlds: int) -> None:
        count = min(settings.workers, worlds)
        self.shares = [slice(*x) for x in pairwise(worlds * i // count for i in range(count + 1))]
        arguments = [(settings, share.stop - share.start) for share in self.shares]
        self.pool = WorkerPool(serve, arguments, "An environment's worker process", ADVICE)
        groups, *_ = self.pool.greetings
        super().__init__(groups, worlds)

    def seed(self, seeds: Array) -> None:
        self._call("seed", (seeds[share] for share in self.shares))

    def restart(self, which: Array) -> None:
        if which.any():
            self._call("restart", (which[share] for share in self.shares))

    def step(self, actions: Mapping[str, Array]) -> None:
        shares = ({name: actions[name][x] for name in self.groups} for x in self.shares)
        self._call("step", shares)

    def _call(self, method: str, arguments: Iterable[Any]) -> None:
        for worker, argument in zip(self.pool.workers, arguments, strict=True):
            worker.send((method, argument))
        for worker, share in zip(self.pool.workers, self.shares, strict=True):
            views, self.done[share] = worker.receive()
            for name, view in views.items():
                for field, array in vars(view).items():
                    getattr(self.views[name], field)[share] = array

    def close(self) -> None:
        self.pool.close()


def serve(pipe: Connection, settings: ForeignSettings, worlds: int) -> None:
    """Hold `Copies`, and answer each call with their arrays."""
    with closing(Copies(settings, worlds, drawn=False)) as copies:
        pipe.send(copies.groups)
        while True:
            method, argument = pipe.recv()
            getattr(copies, method)(argument)
            pipe.send((copies.views, copies.done))
