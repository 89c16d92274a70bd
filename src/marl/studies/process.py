"""One run of a sweep in a worker process, which saves and stops when the sweep asks or is gone."""

import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from marl.config.layers import Layer
from marl.config.load import validate
from marl.core.errors import Interrupted, RunError, UserError, notice
from marl.core.memory import collect_seldom
from marl.core.processes import Worker
from marl.core.schema import AUTO
from marl.core.signals import ever_noted

LOG = "train.log"


class TrainingProcess(Worker):
    def __init__(self, values: Layer, folder: Path) -> None:
        """Start the run with these resolved settings in `folder`, or continue the one there."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / LOG).open("ab").close()  # the run could not tell of a failure to open it
        super().__init__(_train, (values, folder), "A run", shielded=False)

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if it is still running after that long."""
        self.process.join(seconds)
        return self.process.exitcode

    def stop(self) -> None:
        self.pipe.close()


def _train(pipe: Connection, values: Layer, folder: Path) -> None:
    collect_seldom()
    sys.stdout = sys.stderr = (folder / LOG).open("a", 1, "utf-8", "backslashreplace")
    for descriptor in (1, 2):  # for compiled code, and for its own workers
        os.dup2(sys.stderr.fileno(), descriptor)
    # Before NumPy loads, or it takes every core.
    os.environ["OMP_NUM_THREADS"] = str(1 if values["threads"] == AUTO else values["threads"])
    threading.Thread(target=_stop_once_closed, args=[pipe], daemon=True).start()
    try:
        from marl.training.launch import train_experiment

        train_experiment(validate(values), folder, resume=True)
    except Interrupted as interruption:
        notice(str(interruption))
        sys.exit(128 + interruption.signal)
    except Exception as error:
        sys.exit(str(error) if isinstance(error, UserError | RunError) else traceback.format_exc())


def _stop_once_closed(pipe: Connection) -> None:
    with suppress(OSError):  # which is how Windows tells of it
        pipe.poll(None)
    if not ever_noted:  # after a Ctrl-C it may have saved by now, and this would cut its end short
        signal.raise_signal(signal.SIGTERM)
