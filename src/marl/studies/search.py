"""Tuning settings with Optuna: its TPE sampler draws them, and its median rule stops poor runs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from marl.config.auto import evaluation_interval
from marl.config.experiment import Experiment
from marl.config.layers import dotted
from marl.config.load import to_values, to_yaml
from marl.config.yaml_text import show
from marl.core.errors import RunError, UserError, suggest
from marl.core.files import write_text
from marl.evaluation.ranking import groups_among, ranking_return, returns_cancel
from marl.reporting.spreadsheet import as_csv
from marl.runs.folder import Run
from marl.runs.metrics import evaluated, read_metrics
from marl.runs.resuming import fixed_settings
from marl.studies.index import run_name
from marl.studies.plan import PlannedRun, Search
from marl.studies.pool import Outcome, Pool
from marl.studies.progress import logged_step
from marl.studies.trials import Trial, Trials

COMPARABLE = ("train.steps", "eval.every")  # a resume may change these, but a search may not
ROUNDS = 4  # at most 1/ROUNDS of the trials run at once, so that later ones learn from earlier


class Tuner:
    """One search under way, in a sweep's folder."""

    def __init__(self, search: Search, sweep_folder: Path) -> None:
        self.search, self.settings = search, search.settings
        self.folder = sweep_folder / "-".join(filter(None, ["search", search.name]))
        self.config_path = sweep_folder / ("-".join(filter(None, ["best", search.name])) + ".yaml")
        self.first = search.experiment(search.drawn({}), 0)
        self.metric = (self.settings.metric or "").removeprefix("eval/")
        self.running: dict[Run, tuple[Trial, Experiment]] = {}
        self.trials = Trials(self.folder, search, self._terms())
        if self.is_failing:  # the same command tries them again, as it does any failed run
            for trial in self.failures:
                trial.end(Outcome("unfinished"))
        self.waiting = {self._run(x): x for x in self.trials if x.state == "unfinished"}

    @property
    def trials_left(self) -> int:
        return len(self.waiting) + max(0, self.settings.trials - len(self.trials))

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "failed"]

    @property
    def is_failing(self) -> bool:
        """Then the cause is more likely the machine or the config than the values drawn."""
        return 2 * len(self.failures) >= max(self.settings.trials, len(self.trials))

    @property
    def winner(self) -> Trial | None:
        """The trial whose last evaluation is best, once all have ended."""
        finished = [trial for trial in self.trials if trial.state == "finished"]
        unfinished = any(trial.state == "unfinished" for trial in self.trials)
        if unfinished or self.trials_left or self.is_failing:
            return None
        best = max if self.settings.goal == "maximize" else min
        return best(finished, key=lambda trial: trial.score, default=None)

    def start_trial(self, pool: Pool) -> bool:
        """Continue an unfinished trial, or else draw one. False if neither is due."""
        crowded = len(self.running) >= math.ceil(self.settings.trials / ROUNDS)
        if crowded or self.is_failing or not self.trials_left:
            return False
        trial = self.waiting.pop(next(iter(self.waiting))) if self.waiting else self.trials.draw()
        self._write_table()
        try:
            experiment = self.search.experiment(self.search.drawn(trial.shares), trial.seed)
        except UserError as error:  # values that are valid apart may not be so together
            self._end(trial, self.first, Outcome("failed", str(error)), pool)
        else:
            self.running[self._run(trial)] = trial, experiment
            pool.start(self._run(trial), experiment)
        return True

    def follow(self, ended: dict[Run, Outcome], pool: Pool) -> None:
        """Take in the trials' new evaluations, and those trials that have ended."""
        for run, (trial, experiment) in list(self.running.items()):
            is_due = logged_step(run) >= (len(trial.scores) + 1) * evaluation_interval(experiment)
            if trial.state == "unfinished" and (is_due or run in ended):
                self._judge(trial, experiment)
            if run in ended:
                del self.running[run]
                self._end(trial, experiment, ended[run], pool)
            elif trial.state == "stopped":
                pool.running[run].asked = True

    def conclude(self) -> list[PlannedRun]:
        """Write the winner's config, and give its runs on fresh seeds. Without one, do neither."""
        if (winner := self.winner) is None:
            return []
        search, drawn = self.search, self.search.drawn(winner.shares)
        runs = []
        for seed in search.seeds:
            name = run_name([search.name, f"trial={winner.number}"], seed)
            runs.append(PlannedRun(name, search.label, search.experiment(drawn, seed)))
        notes = [f"Trial {winner.number} of {len(self.trials)} won the search, with:"]
        notes += [f"  {key}: {value!r}" for key, value in drawn.items()]
        heading = "".join(f"# {note}\n" for note in notes)
        write_text(self.config_path, heading + to_yaml(runs[0].experiment))
        return runs

    def earlier_winners(self) -> dict[str, str]:
        """Labels for the runs of trials that were the best until more trials were asked for."""
        labels = {}
        for trial in self.trials if self.winner else ():
            part = f"trial={trial.number}"
            stem = run_name([self.search.name, part], 0).removesuffix("0")
            for path in self.folder.parent.glob(f"{stem}*") if trial != self.winner else ():
                labels[path.name] = ", ".join(filter(None, [self.search.label, part]))
        return labels

    def _judge(self, trial: Trial, experiment: Experiment) -> None:
        """One evaluation at a time, so that the verdict does not depend on when they are read."""
        steps = experiment.train.steps
        for step, score in self._evaluations(trial)[len(trial.scores) :]:
            if trial.state == "unfinished":
                trial.report(step, score, may_stop=self.settings.grace * steps <= step < steps)

    def _evaluations(self, trial: Trial) -> list[tuple[int, float]]:
        try:
            rows = [row for row in read_metrics(self._run(trial).path) if "eval/return" in row]
        except (RunError, OSError):  # its own process will say so
            return []
        rows = [row for row in rows if row["step"] > 0]  # before training, no setting has told
        names = {name for row in rows for name in evaluated(row)}
        metric = self.metric or ranking_return(self.first, groups_among(names))
        if rows and not any(other.scores for other in self.trials):
            if metric not in names:
                hint = suggest(metric, sorted(names))
                raise UserError(f"sweep.search.metric: the runs log no '{metric}'. {hint}")
            run = self._run(trial)
            has_sides = run.has("best") and run.read("best", ["sides"]).get("sides")
            is_mean = has_sides and not self.first.eval.group
            if not self.metric and (is_mean or returns_cancel(self.first, evaluated(rows[-1]))):
                raise UserError(
                    "sweep.search: rivals' returns cancel, so they rank no trial above"
                    " another. Give the opponents a fixed policy, in `groups`."
                )
        column = f"eval/{metric}"
        return [(int(row["step"]), row[column]) for row in rows if column in row]

    def _end(self, trial: Trial, experiment: Experiment, outcome: Outcome, pool: Pool) -> None:
        if outcome.state == "finished" and not trial.scores:
            outcome = Outcome("failed", f"It never logged '{self.metric or 'return'}'.")
        if trial.state == "unfinished":
            trial.end(outcome)
        self._write_table()
        if trial.state == "unfinished" and pool.signals:
            return
        how = f"{trial.state}. {trial.cause}" if trial.cause else trial.state
        if trial.state in ("finished", "stopped"):
            how += f" at step {trial.step:,} with {trial.score:.4g}"
        name = ", ".join(filter(None, [self.search.label, f"trial {trial.number}"]))
        pool.progress.end(self._run(trial), experiment.train.steps, name, how)

    def _write_table(self) -> None:
        table: list[list[Any]] = [["trial", "seed", "state", "step", "score", *self.search.ranges]]
        for x in self.trials:
            drawn = self.search.drawn(x.shares).values()
            values = (value if type(value) in (int, float) else show(value) for value in drawn)
            table.append([x.number, x.seed, x.state, x.step, x.score if x.scores else "", *values])
        # Only a view of search.json, which a spreadsheet on Windows may be holding open.
        with suppress(RunError):
            write_text(self.folder / "trials.csv", as_csv(table))

    def _terms(self) -> dict[str, Any]:
        values = to_values(self.first)
        ranges = self.settings.model_dump(mode="json", exclude_none=True)["ranges"]
        return {
            "sweep.search.ranges": {key: ranges[key] for key in self.search.ranges},
            "sweep.search.metric": self.metric,
            "sweep.search.goal": self.settings.goal,
            **{key: dotted(values)[key] for key in COMPARABLE},
            **fixed_settings(values),
        }

    def _run(self, trial: Trial) -> Run:
        return Run(self.folder / run_name([f"trial={trial.number}"], trial.seed))


def tune(tuners: Sequence[Tuner], pool: Pool) -> None:
    """Run every search to its end, or until the pool is stopped. Earlier searches go first."""
    while True:
        for tuner in tuners:
            while pool.has_room and tuner.start_trial(pool):
                pass
        if not pool.running:
            return
        ended = pool.wait()
        for tuner in tuners:
            tuner.follow(ended, pool)
