"""One run of a sweep in a process of its own, which is this module run as a program.

The process reads its config from standard input, and saves and stops when that pipe closes. So it
never outlives whatever started it, however that ends.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from marl.config.layers import Layer
from marl.config.load import validate
from marl.core.errors import Interrupted, RunError, UserError, notice
from marl.training.launch import train_experiment

LOG = "train.log"


class TrainingProcess:
    def __init__(self, values: Layer, folder: Path) -> None:
        """Start the run with these resolved settings in `folder`, or continue the one there."""
        folder.mkdir(parents=True, exist_ok=True)
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OMP_NUM_THREADS": str(values["threads"]),  # or NumPy takes every core
        }
        with (folder / LOG).open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
            )
        assert self.process.stdin
        self.pipe = self.process.stdin
        with suppress(BrokenPipeError):  # the exit status will tell
            self.pipe.write(json.dumps(values).encode() + b"\n")
            self.pipe.flush()

    def wait(self, seconds: float | None) -> int | None:
        """The exit status, or None if it is still running after that long."""
        try:
            status = self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self.stop()
        return status

    def stop(self) -> None:
        with suppress(BrokenPipeError):
            self.pipe.close()

    def kill(self) -> None:
        self.process.kill()


def _stop_when_pipe_closes() -> None:
    os.read(0, 1)  # not through sys.stdin, whose lock would be held as Python exits
    signal.raise_signal(signal.SIGTERM)


def main() -> int:
    values = json.loads(sys.stdin.readline())
    threading.Thread(target=_stop_when_pipe_closes, daemon=True).start()
    try:
        train_experiment(validate(values), sys.argv[1], resume=True)
    except Interrupted as interruption:
        notice(str(interruption))
        return 128 + interruption.signal
    except (UserError, RunError) as error:
        notice(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
