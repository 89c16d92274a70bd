"""Whole commands, each in a new process."""

import cmath
import math
import os
import random
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.peers import python_of
from benchmarks.timing import Trial, duration

_peaks: dict[tuple[str, str | None], float] = {}  # megabytes, by the words and the checkout


def python(words: list[str], status: int, peer: str | None, warm: bool) -> Trial:
    """Seconds until it exits, in an empty folder that takes whatever it writes."""
    command = [str(python_of(peer or "ours")), "-P", *words]

    def work() -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode != status:
            raise RuntimeError(f"{result.stderr}\nIt exited with {result.returncode}.")

    return duration(work, warm=warm)


def marl(words: str, checkout: str | None, brief: bool, cold: bool = False) -> Trial:
    """Seconds for a command, in which RUN and LOG stand for inputs. If `cold`, it compiles too."""
    folder = Path(_inputs(checkout, brief).name)
    named = {"RUN": str(folder / "run"), "LOG": str(folder / "log.csv")}

    def work() -> None:
        _peaks[words, checkout] = _run([named.get(x, x) for x in words.split()], checkout, cold)

    return duration(work, warm=brief or cold)


def peak(words: str, checkout: str | None, brief: bool) -> Trial:
    """The most megabytes that a command held when it was last timed."""
    return lambda _: _peaks[words, checkout]


@cache
def _inputs(checkout: str | None, brief: bool) -> tempfile.TemporaryDirectory[str]:
    """A short run, which that checkout trains itself, and a log of a boat circling a target."""
    folder, noise, lines = tempfile.TemporaryDirectory(), random.Random(0), ["time,x,y,range"]
    for seconds in range(0, 7200, 30):
        target = 0.3 * seconds + 200j * math.sin(seconds / 2000)
        boat = target + cmath.rect(150, seconds / 120)
        slant = math.hypot(abs(boat - target), 80) + noise.gauss(0, 1.5)
        lines.append(f"{seconds},{boat.real},{boat.imag},{slant}")
    Path(folder.name, "log.csv").write_text("\n".join(lines) + "\n")
    keys = ["device=cpu", "train.warmup=1024", "train.steps=2048", *["eval.episodes=1"] * brief]
    _run(["train", "sea", *keys, "--out", f"{folder.name}/run"], checkout)
    return folder


def _run(words: list[str], checkout: str | None, cold: bool = False) -> float:
    """Run it in an empty folder, and give its peak memory in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | ({"PYTHONPATH": f"{checkout}/src"} if checkout else {})
        variables |= {"NUMBA_CACHE_DIR": folder} if cold else {}
        command = [sys.executable, "-P", "-m", "marl", *words]
        process = subprocess.Popen(command, cwd=folder, env=variables)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"marl {words[0]} failed.")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
