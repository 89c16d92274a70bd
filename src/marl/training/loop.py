"""The training loop: step, and at their intervals log, evaluate and save."""

import math
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from marl.config.load import to_values
from marl.core.errors import Interrupted, RunError, notice
from marl.core.signals import caught_signals
from marl.evaluation.episodes import AGENT
from marl.evaluation.players import Players
from marl.evaluation.rendering import render
from marl.evaluation.score import play_with
from marl.runs.checkpoint import Tree
from marl.runs.folder import Run
from marl.runs.metrics import MetricsLog, Row
from marl.runs.resuming import fixed_settings
from marl.training.progress import Progress
from marl.training.trainer import RecoverableError, Trainer


@dataclass(frozen=True)
class Result:
    """How a call to `train` or `resume` ended."""

    path: Path
    step: int
    finished: bool  # False if `train.minutes` ran out first
    seconds: float  # spent training, over every call
    best_step: int | None
    best_score: float | None


class Loop:
    def __init__(
        self, state: Trainer, run: Run, rows: list[Row], seconds: float, best: Tree | None
    ) -> None:
        """`rows` are the metrics up to the state's step, and `seconds` the time that they took."""
        self.state = state
        self.experiment = state.experiment
        self.run = run
        self.rows = rows
        self.started = time.monotonic() - seconds
        self.previous_step = state.step  # before the latest advance
        self.mark = (state.step, seconds)  # where the last speed was measured
        # `best` may be newer than `last` after a crash. The steps between then repeat exactly.
        self.best = {key: best[key] for key in ("step", "score")} if best else {}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def train(self, deadline: float) -> Result:
        state, experiment = self.state, self.experiment
        steps = experiment.train.steps
        with (
            caught_signals() as signals,
            closing(Progress(state.step, steps, experiment.log.progress)) as progress,
        ):
            log = MetricsLog(self.run.path, self.rows)
            if not self.run.has("last"):  # from here on, the run needs no other to resume
                self._save(with_snapshot=False)
            stopping = False
            while state.step < steps and not stopping:
                self._advance()
                finished = state.step >= steps
                row: Row = {}
                if finished or self._due(experiment.eval.every):
                    row = self._evaluate()
                    progress.show_scores(self._headline(row))
                if row or self._due(experiment.log.every):
                    log.append(self._training_figures() | row)
                stopping = bool(signals) or time.monotonic() >= deadline
                if finished or self._due(experiment.checkpoint.every):
                    self._save(with_snapshot=True)
                elif stopping:
                    self._save(with_snapshot=False)
                progress.move_to(state.step)
        if signals and state.step < steps:
            message = f"Stopped and saved at step {state.step:,}. To go on: "
            raise Interrupted(message + self.run.command("resume"), signals[0])
        return self.result()

    def result(self) -> Result:
        step, best = self.state.step, (self.best.get("step"), self.best.get("score"))
        return Result(self.run.path, step, step >= self.experiment.train.steps, self.seconds, *best)

    def _advance(self) -> None:
        self.previous_step = self.state.step
        try:
            self.state.advance()
        except RecoverableError as error:
            self._save(with_snapshot=False)
            advice = f"Saved at step {self.state.step:,}. To go on: {self.run.command('resume')}"
            raise RunError(f"{error}\n{advice}") from error

    def _snapshot(self) -> Tree:
        settings = fixed_settings(to_values(self.experiment))
        snapshot = self.state.snapshot()
        check_learner(snapshot)
        return snapshot | {"seconds": self.seconds, "settings": settings}

    def _due(self, every: int) -> bool:
        return self.state.step // every > self.previous_step // every

    def _training_figures(self) -> Row:
        state, seconds = self.state, self.seconds
        speed = (state.step - self.mark[0]) / (seconds - self.mark[1])
        self.mark = (state.step, seconds)
        # A row off the schedule clears nothing, so later rows are those of an unbroken run.
        learner = state.learner.statistics(state.step, clear=self._due(self.experiment.log.every))
        return {
            "step": state.step,
            "time/seconds": round(seconds, 3),
            "time/steps_per_second": round(speed),
            **{f"train/{name}": value for name, value in state.windows.figures().items()},
            **{f"learner/{name}": value for name, value in learner.items()},
        }

    def _evaluate(self) -> Row:
        """Score the policies on the run's own fixed seeds, and keep them if they are the best."""
        experiment, snapshot = self.experiment, self._snapshot()
        players = Players(experiment, self.state.policies())
        played = play_with(players, experiment.eval.episodes, experiment.seed, stream="select")
        metrics = played.metrics
        row = {}
        for name, values in metrics.items():
            if np.isfinite(values).any() and not name.startswith(AGENT):
                row[f"eval/{name}"] = float(np.nanmean(values))
                if name in experiment.env.median_metrics:
                    row[f"eval/{name}/median"] = float(np.nanmedian(values))
        groups = [experiment.eval.group] if experiment.eval.group else self.state.learner.policies
        agents = [agent for name in groups for agent in self.state.env.groups[name].agents]
        score = float(np.mean([metrics[AGENT + agent] for agent in agents]))
        if score > self.best.get("score", -math.inf):
            self.best = {"step": self.state.step, "score": score}
            self.run.write("best", snapshot | self.best)
        return row

    def _headline(self, row: Row) -> Row:
        group = self.experiment.eval.group
        names = ["return", f"return/{group}", *self.experiment.env.headline_figures()]
        return {name: row[f"eval/{name}"] for name in names if f"eval/{name}" in row}

    def _save(self, with_snapshot: bool) -> None:
        state, settings = self.state, self.experiment.checkpoint
        snapshot = self._snapshot()
        # `last` comes after all else that belongs to its step, so a resume never misses any of it.
        if with_snapshot and settings.keep:
            self.run.write(state.step, snapshot)
        if with_snapshot and settings.gif:
            self._draw()
        self.run.prune(settings.keep)
        self.run.write("last", snapshot | {"experience": state.experience()})

    def _draw(self) -> None:
        path = self.run.path / "media" / f"step-{self.state.step}.gif"
        try:
            render(Players(self.experiment, self.state.policies()), path)
        except Exception as error:  # no picture is worth a run
            notice(f"Could not draw {path}, and training goes on: {error}")


def check_learner(snapshot: Tree) -> None:
    """Not only weights: an optimiser's moment that overflows ends all learning in silence."""
    for group, arrays in snapshot["learner"]["groups"].items():
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise RunError(
                    f"The learner of '{group}' holds NaN or infinity in {name}"
                    f" at step {snapshot['step']:,}."
                )
