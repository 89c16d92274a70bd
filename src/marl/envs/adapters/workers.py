"""Copies of an outside environment, shared among worker processes."""

from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

import numpy as np

from marl.core.errors import UserError
from marl.core.processes import WorkerPool
from marl.core.spaces import Array
from marl.envs.adapters.copies import Copies
from marl.envs.contract import Environment
from marl.envs.failures import Tell

Make: TypeAlias = Callable[[int, Tell], Copies]  # from a number of worlds

ADVICE = "With env.workers=0 the environment runs in the trainer's own process."


class Workers(Environment):
    rests = True

    def __init__(self, make: Make, workers: int, worlds: int, tell: Tell) -> None:
        count = min(workers, worlds)
        self.tell = tell
        self.shares = [slice(*x) for x in pairwise(worlds * i // count for i in range(count + 1))]
        arguments = [(make, share.stop - share.start) for share in self.shares]
        self.pool = WorkerPool(serve, arguments, "An environment's worker process", ADVICE)
        (groups, self.shows_clock, self.flaw, self.in_step), *others = self.pool.greetings
        if any(other != groups for other, *_ in others):
            self.close()
            raise UserError(
                "The environment's copies differ in their agents, spaces or action masks."
                " If it gives masks only now and then, set env.action_masks=always."
            )
        super().__init__(groups, worlds)

    def seed(self, seeds: Array) -> None:
        self._call("seed", {i: seeds[share] for i, share in enumerate(self.shares)})

    def restart(self, which: Array) -> None:
        self._call("restart", {i: which[x] for i, x in enumerate(self.shares) if which[x].any()})

    def step(self, actions: Mapping[str, Array]) -> None:
        shares = [{name: actions[name][x] for name in self.groups} for x in self.shares]
        self._call("step", dict(enumerate(shares)))

    def close(self) -> None:
        self.pool.close()

    def _call(self, method: str, arguments: Mapping[int, Any]) -> None:
        """Call some of the workers, each with its own argument, and take in their arrays."""
        for index, argument in arguments.items():
            self.pool.workers[index].send((method, argument, self.privileged_is_read))
        for index in arguments:
            share = self.shares[index]
            views, self.done[share], metrics, notices = self.pool.workers[index].receive()
            for name, arrays in views.items():
                for field, array in self.views[name].state().items():
                    array[share] = arrays[field]
            for name, values in metrics.items():
                self.metrics.setdefault(name, np.full(self.worlds, np.nan))[share] = values
            for message in notices:
                self.tell(message)


def serve(pipe: Connection, make: Make, worlds: int) -> None:
    """Hold some copies, and answer each call with their arrays and notices."""
    notices: set[str] = set()
    with closing(make(worlds, notices.add)) as env:
        pipe.send((env.groups, env.shows_clock, env.flaw, env.in_step))
        while True:
            method, argument, env.privileged_is_read = pipe.recv()
            getattr(env, method)(argument)
            views = {name: view.state() for name, view in env.views.items()}
            pipe.send((views, env.done, env.metrics, sorted(notices)))
            notices.clear()
