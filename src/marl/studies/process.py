"""One run of a sweep in a process of its own, which is this module run as a program.

The process saves and stops when a given file appears, or when its parent is gone, so it never
outlives the sweep. It polls for both, because Windows has no gentle signal to send, and there a
thread that waits on standard input can deadlock the loading of SciPy.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir

import psutil

from marl.config.layers import Layer
from marl.config.load import validate
from marl.core.errors import Interrupted, RunError, UserError, notice
from marl.core.memory import collect_seldom
from marl.core.schema import AUTO
from marl.core.signals import ever_noted
from marl.training.launch import train_experiment

LOG = "train.log"
POLL_SECONDS = 0.1


class TrainingProcess:
    def __init__(self, values: Layer, folder: Path) -> None:
        """Start the run with these resolved settings in `folder`, or continue the one there."""
        folder.mkdir(parents=True, exist_ok=True)
        self.stop_file = Path(gettempdir(), f"marl-stop-{uuid.uuid4().hex}")
        threads = 1 if values["threads"] == AUTO else values["threads"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "PYTHONIOENCODING": "utf-8",
            "OMP_NUM_THREADS": str(threads),  # or NumPy takes every core
        }
        arguments = [str(folder), str(self.stop_file), str(os.getpid())]
        with (folder / LOG).open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
            )
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:  # if it has died, its status will tell
            pipe.write(json.dumps(values).encode())

    def wait(self, seconds: float | None) -> int | None:
        """The exit status, or None if it is still running after that long."""
        try:
            status = self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self.stop_file.unlink(missing_ok=True)
        return status

    def stop(self) -> None:
        try:
            self.stop_file.touch()
        except OSError:  # a full disk must not make a run unstoppable
            self.process.terminate()

    def kill(self) -> None:
        self.process.kill()
        self.wait(None)


def _stop_when_asked(stop_file: Path, parent_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            if stop_file.exists():
                break
            time.sleep(POLL_SECONDS)
    if not ever_noted:  # after a Ctrl-C it may have saved by now, and this would cut its end short
        signal.raise_signal(signal.SIGTERM)


def main() -> int:
    collect_seldom()
    folder, stop_file, parent_id = sys.argv[1:]
    values = json.load(sys.stdin)
    watched = (Path(stop_file), int(parent_id))
    threading.Thread(target=_stop_when_asked, args=watched, daemon=True).start()
    try:
        train_experiment(validate(values), folder, resume=True)
    except Interrupted as interruption:
        notice(str(interruption))
        return 128 + interruption.signal
    except (UserError, RunError) as error:
        notice(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
