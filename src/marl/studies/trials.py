"""What a search has tried, as its folder keeps it. The search can be rebuilt from this alone."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from marl.core.errors import UserError
from marl.core.files import quoted, write_text

RECORD = "search.json"


@dataclass
class Trial:
    """The fields' names are those of search.json."""

    number: int  # from 1
    seed: int
    params: dict[str, Any]  # as Optuna drew them: a choice is its index, and nothing is rounded
    state: Literal["unfinished", "finished", "stopped", "failed"] = "unfinished"
    curve: list[tuple[int, float]] = field(default_factory=list)  # each evaluation's step and score
    cause: str = ""  # of a failure

    @property
    def name(self) -> str:
        return f"trial={self.number},seed={self.seed}"

    @property
    def score(self) -> float:
        return self.curve[-1][1]


def read_trials(folder: Path, terms: dict[str, Any]) -> list[Trial]:
    """Scores compare only under the same `terms`, so a search with others is refused."""
    path = folder / RECORD
    if not path.exists():
        return []
    try:
        record = json.loads(path.read_bytes())
        stored, trials = dict(record["terms"]), [Trial(**x) for x in record["trials"]]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error}.") from error
    for key, value in stored.items():
        # A mistyped metric can be put right, as nothing has been scored by it.
        excused = key == "sweep.search.metric" and not any(trial.curve for trial in trials)
        if value != terms.get(key) and not excused:
            raise UserError(
                f"{key}: the search in {quoted(folder)} has {value!r}, not {terms.get(key)!r}."
                " A search with other settings needs another --out."
            )
    return trials


def write_trials(folder: Path, terms: dict[str, Any], trials: Sequence[Trial]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    record = {"terms": terms, "trials": list(map(asdict, trials))}
    write_text(folder / RECORD, json.dumps(record) + "\n")
