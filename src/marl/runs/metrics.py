"""metrics.csv, and its copy for TensorBoard."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from marl.core.errors import RunError
from marl.core.files import append_bytes, write_text
from marl.runs.events import EventFile

Row: TypeAlias = dict[str, float]


def read_metrics(folder: Path) -> list[Row]:
    """A run's rows, without their empty cells. A line that a crash cut short is left out."""
    path = folder / "metrics.csv"
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
        if rows.fieldnames and rows.fieldnames[0] != "step":
            raise ValueError("its first column should be `step`, and commas should part them")
        filled = (row for row in rows if row["step"])  # a spreadsheet may add empty rows
        return [{name: float(cell) for name, cell in row.items() if cell} for row in filled]
    except (ValueError, TypeError, csv.Error) as error:
        raise RunError(f"{path} is damaged: {error}.") from error


class MetricsLog:
    """It starts from the rows that the run keeps, so a curve never doubles back after a crash."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.path = folder / "metrics.csv"
        self.columns = list(dict.fromkeys(["step", *(name for row in rows for name in row)]))
        if self.path.exists():  # without it, the events are the only copy
            for events in folder.glob("tensorboard/events.out.tfevents.*"):
                events.unlink()
        self._rewrite(rows)
        self.events = EventFile(folder / "tensorboard")
        self.events.extend(rows)

    def append(self, row: Row) -> None:
        if new := [name for name in row if name not in self.columns]:
            self.columns += new
            self._rewrite([*read_metrics(self.path.parent), row])
        else:
            append_bytes(self.path, _as_csv([self._cells(row)]).encode())
        self.events.extend([row])

    def _rewrite(self, rows: list[Row]) -> None:
        write_text(self.path, _as_csv([self.columns, *map(self._cells, rows)]))

    def _cells(self, row: Mapping[str, float]) -> list[str]:
        return [repr(float(row[x])).removesuffix(".0") if x in row else "" for x in self.columns]


def _as_csv(lines: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue()
