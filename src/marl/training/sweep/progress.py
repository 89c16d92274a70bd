"""One view of a whole sweep, read from its runs' folders."""

import sys
import time
from collections.abc import Collection, Mapping

from tqdm import tqdm

from marl.errors import notice
from marl.runs.folder import Run
from marl.training.progress import LINE_SECONDS

TAIL_BYTES = 65_536


def logged_step(run: Run) -> int:
    """The step of the last whole row of metrics, without reading them all."""
    try:
        with (run.path / "metrics.csv").open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - TAIL_BYTES))
            return int(file.read().split(b"\n")[-2].partition(b",")[0])
    except (OSError, IndexError, ValueError):  # there is no row yet
        return 0


class SweepProgress:
    """A bar on a terminal, and plain lines anywhere else."""

    def __init__(self, lengths: Mapping[Run, int], shown: bool) -> None:
        self.lengths = lengths
        self.steps = {run: min(logged_step(run), length) for run, length in lengths.items()}
        self.ended = 0
        self.lines = shown and not sys.stderr.isatty()
        self.last_line = time.monotonic()
        self.bar = tqdm(
            total=sum(lengths.values()),
            initial=sum(self.steps.values()),
            disable=self.lines or not shown,
            dynamic_ncols=True,
            smoothing=0,
            miniters=0,
            bar_format="{percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        )

    def show(self, running: Collection[Run]) -> None:
        self.steps |= {run: min(logged_step(run), self.lengths[run]) for run in running}
        steps = sum(self.steps.values())
        counts = f"{self.ended} of {len(self.lengths)} runs ended, {len(running)} under way"
        self.bar.set_postfix_str(counts, refresh=False)
        self.bar.update(steps - self.bar.n)
        if self.lines and (now := time.monotonic()) - self.last_line >= LINE_SECONDS:
            self.last_line = now
            notice(f"{steps / sum(self.lengths.values()):.0%} of the steps, {counts}")

    def end(self, run: Run, how: str) -> None:
        self.ended += 1
        self.steps[run] = self.lengths[run]
        self.bar.write(f"{run.path.name}: {how}", sys.stderr)

    def close(self) -> None:
        self.bar.close()
