"""The training loop: step, and at their intervals evaluate, log and save."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import fill

from marl.config.auto import NEED_REPLAY
from marl.config.yaml_text import show
from marl.core.errors import Interrupted, RunError, UserError, blaming, notice
from marl.core.signals import Abandoned, caught_signals, interruptible
from marl.evaluation.matches import Metrics
from marl.evaluation.players import Players
from marl.runs.checkpoint import Tree
from marl.runs.metrics import Row
from marl.runs.writer import RunWriter
from marl.training.callbacks import Callback, Training
from marl.training.champions import challenge, with_policies
from marl.training.progress import Progress
from marl.training.selection import headline, ranking_score, score_policies
from marl.training.trainer import RecoverableError, Trainer
from marl.training.verdict import Verdict, judge


@dataclass(frozen=True)
class Result:
    """How a call to `train` or `resume` ended."""

    path: Path
    step: int
    finished: bool  # False if `train.minutes` ran out first, or a callback stopped it
    seconds: float  # spent training, over every call
    best_step: int | None
    best_score: float | None
    stopped: bool = False  # by a callback
    # For each group that learns, in the call that finishes the run.
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)


class Loop:
    def __init__(
        self, trainer: Trainer, writer: RunWriter, callbacks: Mapping[str, Callback]
    ) -> None:
        self.trainer, self.writer, self.callbacks = trainer, writer, callbacks
        self.experiment = trainer.experiment
        self.started = time.monotonic() - writer.seconds
        self.timed = (writer.reported, writer.seconds)  # where the last speed was measured
        # All is evaluated, logged and saved up to this step. A stop may leave one step to report.
        self.reported = writer.reported
        self.saved = (trainer.step, self.reported) if writer.continues else None
        self.diverged = False
        self.best_metrics: Metrics | None = None  # if `best` was found in this call
        self.verdicts: dict[str, Verdict] = {}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def finished(self) -> bool:
        return self.reported >= self.experiment.train.steps

    def train(self, deadline: float) -> Result:
        """Whatever ends it, what was learned is saved first."""
        trainer, writer, experiment = self.trainer, self.writer, self.experiment
        if self.finished:
            notice(f"The run is already at step {trainer.step:,}, and train.steps is the total.")
            if writer.continues:
                writer.repair_metrics()
                return self._result(stopped=False)
        for warning in trainer.warnings():
            notice(warning)
        with caught_signals() as signals, ExitStack() as stack:
            writer.begin(experiment, trainer.worked_out, trainer.device.type)
            if experiment.log.progress:
                notice(f"Training in {writer.run} on {trainer.device}, from step {trainer.step:,}.")
                notice(f"Updates run on {trainer.learner.path}.")
                idle = () if experiment.algorithm.has_replay else NEED_REPLAY
                used = {key: x for key, x in trainer.worked_out.items() if key not in idle}
                if found := [f"{key}={show(x)}" for key, x in used.items()]:
                    line = f"Worked out from the task: {' '.join(found)}"
                    notice(fill(line, 100, subsequent_indent="  "))
            self._start_callbacks(stack)
            progress = Progress(trainer.step, experiment.train.steps, experiment.log.progress)
            stack.enter_context(closing(progress))
            if not writer.run.has("last"):  # from here on, the run needs no other to resume
                self._save()
            try:
                while not self.finished and not self.training.stopping:
                    self._advance()
                    self._report(progress)
                    if signals or time.monotonic() >= deadline:
                        break
            except Abandoned:
                pass
            except Exception as error:
                self._save_after(error)
                raise
            self._save_if_changed()
            progress.close()
            if self.finished and writer.best_step is not None:
                self._judge()
        if signals and not self.finished:
            raise Interrupted(f"Stopped and {self._how_to_go_on()}", signals[0])
        return self._result(stopped=self.training.stopping and not self.finished)

    def _judge(self) -> None:
        contest = self.trainer.contest
        if self.experiment.train.pool and len(contest.groups) > 1 and not contest.sides:
            notice("train.pool had no effect: the groups were never found to be rivals.")
        try:
            with suppress(Abandoned), interruptible():
                self.verdicts = judge(self.trainer, self.writer.run, self.best_metrics)
        except (RunError, UserError) as error:  # the run is whole without it
            notice(f"The best policy could not be set beside random play: {error}")
        for group in [group for group, verdict in self.verdicts.items() if not verdict.better]:
            notice(
                f"The best policy of '{group}' is no better than random play. The manual's"
                " running.md says what to check when learning stalls."
            )

    def _start_callbacks(self, stack: ExitStack) -> None:
        self.training = Training(self.trainer, self.writer.run.path)
        for key, callback in self.callbacks.items():
            with blaming(f"The callback {key}"):
                if key in self.writer.callback_states:
                    callback.load_state(self.writer.callback_states[key])
                callback.on_start(self.training)
            stack.callback(blaming(f"The callback {key}")(callback.on_end), self.training)

    def _advance(self) -> None:
        try:
            if self.trainer.step > self.reported:
                self.trainer.catch_up()
            else:
                self.trainer.advance()
        except RunError as error:
            self.diverged = not isinstance(error, RecoverableError)
            raise

    def _report(self, progress: Progress) -> None:
        """If this is cut short, it can be repeated, so nothing changes for good until its end."""
        trainer, experiment = self.trainer, self.experiment
        last = trainer.step >= experiment.train.steps
        row: Row = {}
        if last or self._due(experiment.eval.every):
            row = self._evaluate()
            progress.show_scores(headline(trainer, row))
        if row or self._due(experiment.log.every):
            self._log(self._training_figures() | row)
        if saving := last or self._due(experiment.checkpoint.every):
            self._save_snapshot()
        if self._due(experiment.log.every):  # so a row off the schedule changes no later one
            trainer.learner.clear_losses()
        self.reported = trainer.step
        if saving:  # after all else that belongs to its step, so a resume never misses any of it
            self._save()
        progress.move_to(trainer.step)

    def _evaluate(self) -> Row:
        """Score the policies, and save them as `best` where they are."""
        trainer, writer = self.trainer, self.writer
        snapshot = self._snapshot()  # first, as it finds a learner that has diverged
        with interruptible():
            row, score, cancels, metrics = score_policies(trainer)
        snapshot["policies"] = trainer.saved_policies()
        if trainer.contest.sides:
            with interruptible():
                champions, best = challenge(trainer)
                snapshot = with_policies(snapshot, best)
                if min(snapshot["steps"].values()) < trainer.step:
                    metrics = trainer.play(trainer.fixed | snapshot["policies"])
            writer.keep_if_best(snapshot, ranking_score(trainer, metrics), regardless=True)
            trainer.contest.champions = champions
        else:
            if cancels and not trainer.opposed:
                notice("Opponents' returns cancel, so `best` is the latest.")
            snapshot["opposed"] = trainer.opposed = cancels or trainer.opposed
            writer.keep_if_best(snapshot, score, regardless=trainer.opposed)
        if writer.best_step == trainer.step:
            self.best_metrics = metrics
        return row

    def _due(self, every: int) -> bool:
        return self.trainer.step // every > self.reported // every

    def _training_figures(self) -> Row:
        trainer, seconds = self.trainer, self.seconds
        # Windows' clock may not have ticked.
        speed = (trainer.step - self.timed[0]) / max(seconds - self.timed[1], 1e-3)
        self.timed = (trainer.step, seconds)
        learner = trainer.learner.statistics(trainer.step)
        return {
            "step": trainer.step,
            "time/seconds": round(seconds, 3),
            "time/steps_per_second": round(speed),
            **{f"train/{name}": value for name, value in trainer.windows.figures().items()},
            **{f"learner/{name}": value for name, value in learner.items()},
        }

    def _log(self, row: Row) -> None:
        for key, callback in self.callbacks.items():
            with blaming(f"The callback {key}"), interruptible():
                callback.on_log(self.training, row)
                row = {str(name): float(value) for name, value in row.items()}
        self.writer.log(row)

    def _snapshot(self) -> Tree:
        snapshot = self.trainer.snapshot() | {"seconds": self.seconds}
        states = {key: callback.state() for key, callback in self.callbacks.items()}
        if states := self.writer.callback_states | {key: x for key, x in states.items() if x}:
            snapshot["callbacks"] = states
        return snapshot

    def _save_snapshot(self) -> None:
        settings, step = self.experiment.checkpoint, self.trainer.step
        if settings.keep:
            self.writer.save(step, self._snapshot())
        self.writer.prune()
        if settings.gif:
            from marl.evaluation.rendering import render  # it loads Pillow

            path = self.writer.run.path / "media" / f"step-{step}.gif"
            try:
                with suppress(Abandoned), interruptible():
                    render(Players(self.experiment, self.trainer.policies()), path)
            except Exception as error:  # no picture is worth a run
                notice(f"Could not draw {path}, and training goes on: {error}")

    def _save(self) -> None:
        rest = {"reported": self.reported, "experience": self.trainer.experience()}
        self.writer.save("last", self._snapshot() | rest)
        self.saved = (self.trainer.step, self.reported)

    def _save_if_changed(self) -> None:
        if self.saved != (self.trainer.step, self.reported):
            self._save()

    def _save_after(self, error: Exception) -> None:
        """A learner that has diverged must not take the place of a sound one."""
        if self.diverged:
            return
        with suppress(Exception):  # such as the same full disk. The first error is the one to tell
            self._save_if_changed()
            advice = f"The run is {self._how_to_go_on()}"
            if isinstance(error, RunError | UserError):
                error.args = (f"{error}\n{advice}",)
            else:
                error.add_note(advice)

    def _how_to_go_on(self) -> str:
        return f"saved at step {self.trainer.step:,}. To go on: {self.writer.run.command('resume')}"

    def _result(self, stopped: bool) -> Result:
        writer, step = self.writer, self.trainer.step
        best = writer.best_step, writer.best_score
        return Result(
            writer.run.path, step, self.finished, self.seconds, *best, stopped, self.verdicts
        )
