"""One view of a whole sweep, read from its runs' folders."""

import sys
from collections.abc import Collection, Mapping

from marl.runs.folder import Run
from marl.training.progress import Progress

TAIL_BYTES = 65_536


def logged_step(run: Run) -> int:
    """The step of the last whole row of metrics, without reading them all."""
    try:
        with (run.path / "metrics.csv").open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - TAIL_BYTES))
            return int(file.read().split(b"\n")[-2].partition(b",")[0])
    except (OSError, IndexError, ValueError):  # there is no row yet
        return 0


class SweepProgress(Progress):
    """The steps of all the runs together."""

    def __init__(self, lengths: Mapping[Run, int], shown: bool) -> None:
        self.lengths = lengths
        self.steps = {run: min(logged_step(run), length) for run, length in lengths.items()}
        self.ended = 0
        super().__init__(sum(self.steps.values()), sum(lengths.values()), shown)

    def show(self, running: Collection[Run]) -> None:
        self.steps |= {run: min(logged_step(run), self.lengths[run]) for run in running}
        self.show_caption(
            f"{self.ended} of {len(self.lengths)} runs ended, {len(running)} under way"
        )
        self.move_to(sum(self.steps.values()))

    def end(self, run: Run, how: str) -> None:
        self.ended += 1
        self.steps[run] = self.lengths[run]
        self.bar.write(f"{run.path.name}: {how}", sys.stderr)
