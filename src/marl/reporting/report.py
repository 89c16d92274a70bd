"""Writing a report's files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from marl.core.files import replacing, unused, write_text
from marl.reporting.aggregate import Aggregate
from marl.reporting.aggregate_figures import plot_aggregate
from marl.reporting.figures import plot_overview, plot_task, study_styles
from marl.reporting.latex import as_latex
from marl.reporting.page import render_page
from marl.reporting.spreadsheet import as_csv
from marl.reporting.study import Study
from marl.reporting.style import encode
from marl.reporting.tables import overview_table, task_table

MAX_NAME_LETTERS = 40  # of a task, in a file's name


def write_report(
    path: Path,
    title: str,
    study: Study,
    aggregate: Aggregate | None,
    figure_kind: str | None = None,
    tables: bool = False,
) -> list[Path]:
    """Write the page and, beside it, the figures as png or pdf and the tables. Return the paths."""
    overall = plot_overview(study)
    overall += plot_aggregate(aggregate, study_styles(study)) if aggregate else []
    by_task = {task: plot_task(study, task) for task in study.tasks}
    values = {"study": study, "aggregate": aggregate, "overall": overall, "by_task": by_task}
    write_text(path, render_page("report.html", title=title, **values))

    paths = [path]

    def save(task: str, name: str, content: bytes) -> None:
        paths.append(unused(path.with_name(f"{path.stem}-{_prefix(task)}{name}")))
        with replacing(paths[-1]) as partial:
            partial.write_bytes(content)

    for task, plots in [("", overall), *by_task.items()] if figure_kind else ():
        for plot in plots:
            save(task, f"{plot.name}.{figure_kind}", encode(plot.figure, str(figure_kind)))
    if tables:
        save("", "scores.tex", as_latex(overview_table(study, aggregate), "scores").encode())
        for task in study.tasks if len(study.tasks) > 1 else ():
            label = _prefix(task).encode("ascii", "replace").decode() + "scores"
            save(task, "scores.tex", as_latex(task_table(study, task), label).encode())
        save("", "scores.csv", as_csv(_score_rows(study)).encode())
        save("", "runs.csv", as_csv(_run_rows(study)).encode())
    return paths


def _prefix(task: str) -> str:
    return re.sub(r"\W", "_", task[:MAX_NAME_LETTERS]) + "-" if task else ""


def _score_rows(study: Study) -> Iterator[list[Any]]:
    yield ["task", "method", "metric", "seeds", "iqm", "ci_low", "ci_high", "mean", "min", "max"]
    for variant in study.variants:
        for metric, x in variant.scores.items():
            figures = [x["count"], x["iqm"], *x["ci95"], x["mean"], x["min"], x["max"]]
            yield [variant.task, variant.method, metric, *figures]


def _run_rows(study: Study) -> Iterator[list[Any]]:
    metrics = dict.fromkeys(name for variant in study.variants for name in variant.scores)
    yield ["task", "method", "seed", "step", "episodes", "path", *metrics]
    for variant in study.variants:
        for run in variant.runs:
            about = [variant.task, variant.method, run.seed, run.step, run.episodes, str(run.path)]
            yield [*about, *map(run.scores.get, metrics)]
