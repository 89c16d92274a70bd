"""Races from the command to a score, each in a new process of one of `racers`."""

import json
import os
import subprocess
import tempfile
import time
from itertools import count
from typing import Any

from benchmarks import peers
from benchmarks.referee import Race
from benchmarks.timing import Trial

REHEARSAL_CAP = 600
# JAX keeps what it compiles only if it is asked to, where marl always does.
JAX_CACHE = {
    "JAX_COMPILATION_CACHE_DIR": str(peers.FOLDER / "sbx" / "compiled"),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


def race(racer: str, task: str, settings: dict[str, Any], rehearse: bool) -> Trial:
    """Each turn trains with the next seed, and gives up when its seconds are spent."""
    seeds, env = count(1), os.environ | JAX_CACHE
    if (racer, task) == ("ours", "lander"):
        env["PYTHONPATH"] += os.pathsep + peers.packages_of("box2d")

    def run(seed: int, cap: float, rehearsal: bool = False) -> float:
        with tempfile.TemporaryDirectory() as folder:
            plan = json.dumps(Race(task, settings, seed, cap, time.time(), rehearsal))
            command = [str(peers.python_of(racer)), "-P", "-m", f"benchmarks.racers.{racer}", plan]
            result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{result.stderr}\nIt exited with {result.returncode}.")
        return float(result.stdout.split()[-1])

    if rehearse:
        run(0, REHEARSAL_CAP, rehearsal=True)
    return lambda cap: run(next(seeds), cap)
