"""A whole command on some of the cores, where every other case is held to one."""

import os

from benchmarks.contestants import commands
from benchmarks.timing import Trial

COMPILING = ["train.steps=1024", "train.warmup=512", "eval.episodes=2"]


def train(config: str, overrides: list[str], cores: list[int]) -> Trial:
    """`marl train` is not told how many threads to use."""
    words = ["-m", "marl", "train", config, *overrides]
    timed, usual = commands.python(words, 0, None, warm=True), os.sched_getaffinity(0)

    def trial(seconds: float) -> float:
        os.sched_setaffinity(0, cores)
        if seconds:  # a brief run first, which compiles
            commands.python([*words, *COMPILING, f"threads={len(cores)}"], 0, None, warm=False)
        figure = timed(seconds)
        os.sched_setaffinity(0, usual)
        return figure

    return trial
