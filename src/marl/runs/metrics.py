"""metrics.csv and TensorBoard's copy. The user may move or damage either: the other restores it."""

import csv
import io
import shlex
from collections.abc import Iterable
from pathlib import Path

from marl.core.errors import RunError, notice
from marl.core.files import append_bytes, unused, write_text, writing
from marl.runs.events import EventFile, read_events
from marl.runs.events import Row as Row

TABLE, EVENTS = "metrics.csv", "tensorboard"


class DamagedMetricsError(RunError):
    pass


def read_metrics(folder: Path) -> list[Row]:
    """A run's rows, without their empty cells. A line that a crash cut short is left out."""
    path = folder / TABLE
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
        if rows.fieldnames and rows.fieldnames[0] != "step":
            raise ValueError("its first column should be `step`, and commas should part them")
        filled = (row for row in rows if row["step"])  # a spreadsheet may add empty rows
        return [{name: float(cell) for name, cell in row.items() if cell} for row in filled]
    except (ValueError, TypeError, csv.Error) as error:
        command = shlex.join(["marl", "resume", str(folder)])
        raise DamagedMetricsError(
            f"{path} is damaged: {error}.\nThis rebuilds it from TensorBoard's copy: {command}"
        ) from error


def evaluated(row: Row) -> Row:
    """A row's `eval/` figures, by their metrics' own names."""
    return {name.removeprefix("eval/"): x for name, x in row.items() if name.startswith("eval/")}


def recover_metrics(folder: Path) -> list[Row]:
    """Every row that either copy holds, in order."""
    rows = [*read_events(folder / EVENTS), *(_table_rows(folder) or ())]
    by_step = {row["step"]: row for row in rows}
    return [by_step[step] for step in sorted(by_step)]


def _table_rows(folder: Path) -> list[Row] | None:
    """None if the table is damaged."""
    try:
        return read_metrics(folder)
    except DamagedMetricsError:
        return None


class MetricsLog:
    """It starts from the rows that the run keeps, so a curve never doubles back after a crash."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.table = MetricsTable(folder, rows)
        self.folder = folder / EVENTS
        self._start_events()

    def append(self, row: Row) -> None:
        self.table.append(row)
        if self.events.path.exists():
            self.events.extend([row])
        else:
            self.events.close()
            self._start_events()

    def close(self) -> None:
        self.events.close()

    def _start_events(self) -> None:
        """Older files stay, since a TensorBoard that is open stalls if its file goes."""
        rows, kept = self.table.rows, 0
        for shown, row in zip(read_events(self.folder), rows, strict=False):
            if shown["step"] != row["step"]:
                break
            kept += 1
        self.events = EventFile(self.folder, int(rows[kept - 1]["step"]) + 1 if kept else 0)
        self.events.extend(rows[kept:])


class MetricsTable:
    """The CSV file. It is written anew whenever it is not as it was left."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.path = folder / TABLE
        self.rows = list(rows)
        self.columns = dict.fromkeys(["step", *(name for row in rows for name in row)])
        self.size: int | None = None  # in bytes, while the file is up to date
        self.blocked = False
        if _table_rows(folder) != self.rows or not self.rows:
            self._write()

    def append(self, row: Row) -> None:
        self.rows.append(row)
        as_left = self.path.exists() and self.path.stat().st_size == self.size
        same_columns = row.keys() <= self.columns.keys()
        self.columns |= dict.fromkeys(row)
        self._write(row if as_left and same_columns else None)

    def _write(self, last_only: Row | None = None) -> None:
        self.size = None
        try:
            if last_only:
                append_bytes(self.path, _as_csv([self._cells(last_only)]).encode())
            else:
                self._set_aside_if_damaged()
                write_text(self.path, _as_csv([self.columns, *map(self._cells, self.rows)]))
            self.size, self.blocked = self.path.stat().st_size, False
        except RunError as error:
            if not isinstance(error.__cause__, PermissionError):
                raise
            if not self.blocked:  # on Windows, by any program that has the file open
                notice(f"{error} Training goes on, and fills it in once it is free.")
            self.blocked = True

    def _set_aside_if_damaged(self) -> None:
        if _table_rows(self.path.parent) is None:
            aside = unused(self.path.with_stem("metrics-damaged"))
            with writing(self.path):
                self.path.rename(aside)
            notice(f"{self.path} was damaged, and is rebuilt. The old file is now {aside.name}.")

    def _cells(self, row: Row) -> list[str]:
        return [repr(float(row[x])).removesuffix(".0") if x in row else "" for x in self.columns]


def _as_csv(lines: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue()
