"""What the tests of sweeps share: a way to hold runs back, and to watch them."""

import os
import subprocess
import sys
import time
from pathlib import Path

from toys import Toy

from marl.config.load import to_yaml
from marl.runs.folder import Run
from marl.runs.migrations import FORMAT

# Overrides of the toy config, for a run that is long enough to be stopped several times.
HELD = ["env.name=sweeps:Held", "train.steps=4000", "eval.every=2000", "checkpoint.every=80"]


class Held(Toy):
    """A toy that crawls while the working folder has a file named `hold`."""

    def step(self, actions):
        if Path("hold").exists():
            time.sleep(0.2)
        super().step(actions)


def start(*arguments, **options):
    """`marl ARGUMENTS` in a process of its own."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "marl", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=environment, **pipes, **options)


def finish(process, status=0):
    output, _ = process.communicate(timeout=600)
    assert process.returncode == status, output
    return output


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def saved_steps(folder):
    """The step of each run's `last` checkpoint, for those that have moved from the start."""
    runs = (Run(path.parents[1]) for path in Path(folder).glob("*/checkpoints/last.safetensors"))
    steps = {run.path.name: run.read("last", ["step"])["step"] for run in runs}
    return {name: step for name, step in steps.items() if step}


def pretend_trained(experiment, run, step):
    """Leave as much of a run as a sweep looks at."""
    (run.path / "checkpoints").mkdir(parents=True, exist_ok=True)
    (run.path / "run.json").write_text(f'{{"format": {FORMAT}}}')
    run.config_path.write_text(to_yaml(experiment))
    run.write("last", {"step": step})
