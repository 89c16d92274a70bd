"""metrics.csv, and its copy for TensorBoard."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from marl.errors import RunError
from marl.runs.files import write_text

Row: TypeAlias = dict[str, float]


def read_metrics(folder: Path) -> list[Row]:
    """A run's rows, without their empty cells. A line that a crash cut short is left out."""
    path = folder / "metrics.csv"
    text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
    try:
        if rows.fieldnames and rows.fieldnames[0] != "step":
            raise ValueError("its first column should be `step`, and commas should part them")
        return [{name: float(cell) for name, cell in row.items() if cell} for row in rows]
    except (ValueError, TypeError) as error:
        raise RunError(f"{path} is damaged: {error}.") from error


class MetricsLog:
    """It starts from the rows that the run keeps, so a curve never doubles back after a crash."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        from tensorboardX import SummaryWriter

        self.path = folder / "metrics.csv"
        self.columns = list(dict.fromkeys(["step", *(name for row in rows for name in row)]))
        if self.path.exists():  # without it, the events are the only copy
            for events in folder.glob("tensorboard/events.out.tfevents.*"):
                events.unlink()
        self._rewrite(rows)
        # An absolute path, as the writer takes a prefix such as "s3:" for a remote store.
        self.board = SummaryWriter(str(folder.resolve() / "tensorboard"), flush_secs=5)
        for row in rows:
            self._plot(row)

    def append(self, row: Row) -> None:
        if new := [name for name in row if name not in self.columns]:
            self.columns += new
            self._rewrite([*read_metrics(self.path.parent), row])
        else:
            try:
                with self.path.open("a", encoding="utf-8", newline="") as file:
                    csv.writer(file).writerow(self._cells(row))
            except OSError as error:
                raise RunError(f"Cannot write {self.path}: {error.strerror}.") from error
        self._plot(row)

    def close(self) -> None:
        self.board.close()

    def _rewrite(self, rows: list[Row]) -> None:
        text = io.StringIO()
        csv.writer(text).writerows([self.columns, *map(self._cells, rows)])
        write_text(self.path, text.getvalue())

    def _cells(self, row: Mapping[str, float]) -> list[str]:
        return [repr(float(row[x])).removesuffix(".0") if x in row else "" for x in self.columns]

    def _plot(self, row: Row) -> None:
        for name, value in row.items():
            if name != "step":
                self.board.add_scalar(name, value, int(row["step"]))
