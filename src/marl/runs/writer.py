"""Creating and resuming a run, and all that training writes in its folder."""

import math
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from marl.config.experiment import Experiment
from marl.config.layers import parse_overrides
from marl.config.load import to_values, to_yaml
from marl.config.origin import Origin
from marl.core.errors import UserError, notice
from marl.core.files import write_text, writing
from marl.core.paths import typed_path
from marl.runs.checkpoint import DamagedCheckpointError, Tree
from marl.runs.events import read_events
from marl.runs.folder import REPLAY, Run
from marl.runs.metrics import EVENTS, MetricsLog, MetricsTable, Row, recover_metrics
from marl.runs.places import check_vacant, claim, latest_in_logs, locked, new_in_logs
from marl.runs.record import new_record
from marl.runs.resuming import check_adjustable, check_unchanged, fixed_settings


class RunWriter:
    """Use `create` or `resume`, then `load`, then `begin`, which is the first to write a file."""

    def __init__(
        self,
        run: Run,
        experiment: Experiment,
        source: Run | None = None,  # the run to go on from: this one, or one that it branches off
        checkpoint: str | int = "last",
        numbered: bool = False,  # if the folder's name is taken, take the next
    ) -> None:
        self.run, self.experiment = run, experiment
        self._source, self._checkpoint, self._numbered = source, checkpoint, numbered
        self.continues = source == run
        self.seconds = 0.0  # of training, before this process
        self.reported = 0  # the step up to which all logging, evaluating and saving is done
        self.best_step: int | None = None
        self.best_score: float | None = None
        self.callback_states: Tree = {}
        self.origin: Origin | None = source.origin if source else None
        self._best: Tree | None = None  # from `load` until `begin`
        self._rows: list[Row] = []
        self._held = ExitStack()

    @classmethod
    def create(cls, experiment: Experiment, out: str | Path | None, resume: bool = False) -> Self:
        """A new run. With `resume`, the one in `out` or this config's latest, if there is one."""
        resume = resume or experiment.train.resume
        run = None if out is None else Run(typed_path(out))
        if resume and (run := run or latest_in_logs(experiment)) and run.exists:
            return cls(run, check_adjustable(Run.open(run.path), experiment), source=run)
        if resume:
            notice("There is no run to continue, so this starts one.")
        if run is None:
            return cls(new_in_logs(experiment), experiment, numbered=True)
        check_vacant(run.path)
        return cls(run, experiment)

    @classmethod
    def resume(
        cls, path: str | Path, overrides: Iterable[str], checkpoint: str | int, trust: bool
    ) -> Self:
        """A stored run. From any checkpoint but `last`, a new sibling of it."""
        source = Run.open(path)
        typed = parse_overrides(overrides)
        experiment = check_adjustable(source, source.experiment(typed, trust, training=True))
        if not trust:
            source.check_env_changes(checkpoint)
        if str(checkpoint).lower() == "last":
            return cls(source, experiment, source)
        which = source.find(checkpoint)
        folder = source.path if source.path.name not in ("", "..") else source.path.resolve()
        sibling = Run(folder.with_name(f"{folder.name}-from-{which}"))
        return cls(sibling, experiment, source, which, numbered=True)

    def load(self) -> Tree | None:
        """The checkpoint to go on from, or None to start at step 0."""
        if (source := self._source) is None:
            return None
        if self.continues:
            self._held.enter_context(locked(self.run.path))
        rows = recover_metrics(source.path)
        if not (rows or source.checkpoints()):  # it was killed before its first save
            return None
        tree = source.read(source.find(self._checkpoint), on_disk=REPLAY)
        check_unchanged(source, tree["settings"], self.experiment)  # config.yaml may be edited
        if self._checkpoint != "last":
            tree |= _experience_of(source)
        tree.setdefault("reported", tree["step"])
        self.seconds, self.reported = tree["seconds"], tree["reported"]
        self.callback_states = tree.get("callbacks", {})
        self._rows = [row for row in rows if row["step"] <= self.reported]
        if not rows and self.reported >= self.experiment.log.every:
            notice(f"The run in {source} has lost both copies of its metrics, which begin afresh.")
        # After a crash, `best` may be newer than `last`. The steps between then repeat exactly.
        if (best := _best_of(source)) and (self.continues or best["step"] <= tree["step"]):
            self._best, self.best_step, self.best_score = best, best["step"], best["score"]
        return tree

    def begin(self, experiment: Experiment, worked_out: Iterable[str], device: str) -> None:
        """Take the folder, and write whatever of it is not there yet. No setting is `auto` now."""
        self.experiment = experiment
        if not self.continues:
            self.run = Run(claim(self.run.path)) if self._numbered else self.run
            self._held.enter_context(locked(self.run.path))
            check_vacant(self.run.path)
        run = self.run
        if not run.exists:
            write_text(
                run.path / "run.json", new_record(experiment, self.origin, worked_out, device)
            )
        write_text(run.config_path, to_yaml(experiment))
        (run.path / "media").mkdir(exist_ok=True)
        for leftover in run.path.glob("checkpoints/.*.partial"):  # from a kill in mid-save
            with writing(leftover):
                leftover.unlink(missing_ok=True)
        if self._best and not self.continues:
            run.write("best", self._best)
        self._best = None
        self._log = self._held.enter_context(closing(MetricsLog(run.path, self._rows)))

    def repair_metrics(self) -> None:
        """For a run with nothing left to train. Sound copies are not touched."""
        if len(read_events(self.run.path / EVENTS)) < len(self._rows):
            MetricsLog(self.run.path, self._rows).close()
        else:
            MetricsTable(self.run.path, self._rows)

    def log(self, row: Row) -> None:
        self._log.append(row)

    def keep_if_best(self, snapshot: Tree, score: float, regardless: bool = False) -> None:
        """Of equal scores the later is kept, as it has learned for longer."""
        if regardless or score >= (-math.inf if self.best_score is None else self.best_score):
            self.save("best", snapshot | {"score": score})
            self.best_step, self.best_score = snapshot["step"], score

    def save(self, which: str | int, tree: Tree) -> None:
        self.run.write(which, tree | {"settings": fixed_settings(to_values(self.experiment))})

    def prune(self) -> None:
        for step in self.run.snapshots()[: -self.experiment.checkpoint.keep or None]:
            with writing(path := self.run.checkpoint_path(step)):
                path.unlink()

    def close(self) -> None:
        self._held.close()


def _experience_of(run: Run) -> Tree:
    try:
        return run.read(run.find("last"), ["experience"], on_disk=REPLAY)
    except (DamagedCheckpointError, UserError):
        notice(f"The run in {run} has no sound `last` checkpoint, so replay starts empty.")
        return {}


def _best_of(run: Run) -> Tree | None:
    """A damaged `best` is no reason to stop training."""
    try:
        return run.read("best") if run.has("best") else None
    except DamagedCheckpointError:
        notice(f"{run.checkpoint_path('best')} is damaged. Later evaluations will choose another.")
        return None
