"""A contestant's own process, which stays alive and takes one turn whenever it is asked.

Requests and replies are lines of JSON. Peers run this file too, in their own environments.
"""

import gc
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.timing import Trial


class BenchmarkError(Exception):
    """A contestant could not be installed or run."""


class Worker:
    """The asking end."""

    def __init__(self, python: Path, contestant: str, checkout: str | None) -> None:
        self.contestant = contestant
        paths = {"PYTHONPATH": os.pathsep.join([checkout, f"{checkout}/src"])} if checkout else {}
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (it lives until `close`)
        self.process = subprocess.Popen(
            [python, "-P", "-m", __name__, contestant],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            env=os.environ | paths,
        )

    def turn(self, case: str, arguments: dict[str, Any], seconds: float) -> float:
        """A case is set up and warmed at its first turn, before the clock starts."""
        return float(self._ask([case, arguments, seconds]))

    def forget(self) -> None:
        """Free every case."""
        self._ask(None)

    def close(self) -> None:
        self.process.communicate()  # the end of its input stops it
        self.log.close()

    def _ask(self, request: Any) -> Any:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if reply := self.process.stdout.readline():
            return json.loads(reply)
        self.log.seek(0)
        raise BenchmarkError(f"{self.log.read()[-4000:]}\n'{self.contestant}' failed at {request}.")


def serve(contestant: str) -> None:
    """The answering end."""
    # Libraries print as they please, so the replies keep standard output to themselves.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module = importlib.import_module(f"benchmarks.contestants.{contestant}")
    trials: dict[str, Trial] = {}
    for line in sys.stdin:
        reply = None
        if request := json.loads(line):
            case, arguments, seconds = request
            if (key := f"{case}{arguments}") not in trials:
                trials[key] = getattr(module, case)(**arguments)
            reply = trials[key](seconds)
        else:
            trials.clear()
            gc.collect()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
