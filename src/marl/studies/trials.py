"""A search's trials, in an Optuna study whose journal is a file in the search's folder."""

import itertools
import math
import os
import threading
import zlib
from pathlib import Path
from typing import Any

from marl.core.errors import UserError, import_extra
from marl.core.files import quoted
from marl.studies.plan import Search
from marl.studies.pool import Outcome

RECORD = "search.json"
RANDOM_TRIALS = 8  # draws are those of `sweep.random` until so many have ended
UNSTOPPED_TRIALS = 4  # no trial is stopped until so many have finished
FIRST_SEED = 1001
ENDED = {"COMPLETE": "finished", "PRUNED": "stopped"}


class Trial:
    """To Optuna, one that has failed is still running, so that it can be tried again."""

    def __init__(self, optuna: Any, study: Any, stored: Any) -> None:
        self.optuna, self.study = optuna, study
        self.handle = optuna.Trial(study, stored.number)  # in a journal, that is also its id
        self.number, self.shares = stored.number + 1, stored.params
        self.seed, self.step, self.cause = (stored.user_attrs[x] for x in ("seed", "step", "cause"))
        self.scores: list[float] = list(stored.intermediate_values.values())
        self.state = ENDED.get(stored.state.name, "failed" if self.cause else "unfinished")

    @property
    def score(self) -> float:
        return self.scores[-1]

    def report(self, step: int, score: float, may_stop: bool) -> None:
        self.handle.set_user_attr("step", step)
        self.handle.report(score, len(self.scores))
        self.step, self.scores = step, [*self.scores, score]
        if may_stop and self.handle.should_prune():
            self.state = "stopped"
            self.study.tell(self.handle, state=self.optuna.trial.TrialState.PRUNED)

    def end(self, outcome: Outcome) -> None:
        self.state, self.cause = outcome
        self.handle.set_user_attr("cause", self.cause)
        if self.state == "finished":
            self.study.tell(self.handle, self.score)


class Trials(list[Trial]):
    def __init__(self, folder: Path, search: Search, terms: dict[str, Any]) -> None:
        """Scores compare only under the same `terms`, so a search with others is refused."""
        self.search, self.optuna = search, import_extra("optuna", "search")
        self.study = _open_study(self.optuna, folder / RECORD, search.settings.goal)
        super().__init__(Trial(self.optuna, self.study, x) for x in self.study.trials)
        for key, value in self.study.user_attrs.get("terms", {}).items():
            # A mistyped metric can be put right, as nothing has been scored by it.
            excused = key == "sweep.search.metric" and not any(trial.scores for trial in self)
            if value != terms.get(key) and not excused:
                raise UserError(
                    f"{key}: the search in {quoted(folder)} has {value!r}, not {terms.get(key)!r}."
                    " A search with other settings needs another --out."
                )
        self.study.set_user_attr("terms", terms)

    def draw(self) -> Trial:
        """It enters the journal whole, and an interrupted search draws what it would have."""
        optuna, settings, number = self.optuna, self.search.settings, len(self) + 1
        kinds, shares = optuna.distributions, settings.shares(number)
        ordered = kinds.FloatDistribution(0, math.nextafter(1, 0))
        space = {
            key: kinds.CategoricalDistribution(span.marks) if span.choice else ordered
            for key, span in self.search.ranges.items()
        }
        if sum(trial.state in ENDED.values() for trial in self) >= RANDOM_TRIALS:
            seed = zlib.crc32(f"{settings.seed} {number}".encode())
            sampler = optuna.samplers.TPESampler(n_startup_trials=0, seed=seed)
            copy = optuna.create_study(direction=settings.goal, sampler=sampler)
            copy.add_trials(self.study.trials)
            shares = copy.ask(space).params
        # Each trial has a seed of its own, so that the search cannot fit one seed's luck.
        used = {*self.search.seeds, *(trial.seed for trial in self)}
        seed = next(x for x in itertools.count(FIRST_SEED) if x not in used)
        self.study.add_trial(
            optuna.create_trial(
                state=optuna.trial.TrialState.RUNNING,
                params={key: shares[key] for key in space},
                distributions=space,
                user_attrs={"seed": seed, "step": None, "cause": ""},
            )
        )
        self.append(Trial(optuna, self.study, self.study.trials[-1]))
        return self[-1]


def _open_study(optuna: Any, path: Path, goal: str) -> Any:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():  # Optuna would write on after a line that a crash cut short
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
    # The sweep holds its folder's lock. Optuna's own is a file, which a kill would leave behind.
    journal = optuna.storages.journal.JournalFileBackend(str(path), threading.Lock())
    try:
        storage = optuna.storages.JournalStorage(journal)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} is damaged, or is from marl 0.1. Begin the search again with another --out."
        ) from error
    pruner = optuna.pruners.MedianPruner(UNSTOPPED_TRIALS)
    return optuna.create_study(
        storage=storage, study_name="search", direction=goal, pruner=pruner, load_if_exists=True
    )
