"""One view of a whole sweep, read from its runs' folders."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

from marl.config.experiment import Experiment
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
    """The steps of all the runs that were left to train, together."""

    def __init__(
        self, experiments: Collection[Experiment], begun: Iterable[Run], shown: bool
    ) -> None:
        self.runs, self.ended = len(experiments), 0
        steps = sum(experiment.train.steps for experiment in experiments)
        self.steps = {run: logged_step(run) for run in begun}
        super().__init__(min(sum(self.steps.values()), steps), steps, shown)

    def show(self, running: Collection[Run]) -> None:
        self.steps |= {run: logged_step(run) for run in running}
        self.show_caption(f"{self.ended} of {self.runs} runs ended, {len(running)} under way")
        self.move_to(min(sum(self.steps.values()), self.total))

    def end(self, run: Run, length: int, name: str, how: str) -> None:
        self.ended += 1
        self.steps[run] = max(length, self.steps.get(run, 0))
        with suppress(OSError):  # a terminal that has gone is no reason to stop the runs
            self.bar.write(f"{name}: {how}", sys.stderr)
