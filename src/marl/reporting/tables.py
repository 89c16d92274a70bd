"""Tables of scores, which are set as plain text here, and elsewhere as HTML or LaTeX."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from marl.config.yaml_text import show
from marl.reporting.aggregate import Aggregate
from marl.reporting.study import Study, Variant
from marl.reporting.words import bracketed, decimals, fixed, metric_title, span

BOLD = " Bold marks the best, and any whose interval overlaps its own."
CONTESTS = (
    " A contest is scored by cross-play: the mean, over a run's sides, of the return against the"
    " other runs' rivals."
)


class Cell(NamedTuple):
    value: str = "–"
    interval: str = ""
    note: str = ""
    extremes: str = ""  # the lowest and highest seed, which only the page has room for
    bold: bool = False
    colour: str = ""  # of its background, in a heat map


class Table(NamedTuple):
    caption: str
    corner: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]

    def transposed(self, corner: str) -> "Table":
        rows = [(x, [cells[i] for _, cells in self.rows]) for i, x in enumerate(self.columns)]
        return Table(self.caption, corner, [name for name, _ in self.rows], rows)


def as_text(table: Table) -> str:
    lines = [[table.corner, *table.columns]]
    lines += [[name, *(f"{x.value} {x.interval}".strip() for x in row)] for name, row in table.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def overview_table(study: Study, aggregate: Aggregate | None) -> Table:
    """The study's metric for every task and method. The longer side goes down the page."""
    if len(study.tasks) == 1:
        return task_table(study, *study.tasks)
    methods, lines = study.methods, []
    for task, variants in study.tasks.items():
        cells = dict(zip((x.method for x in variants), _column(study, variants), strict=True))
        lines.append((task, [cells.get(method, Cell()) for method in methods]))
    caption = f"{metric_title(study.metric)}. {_explain(study.variants)}{BOLD}"
    if aggregate:
        overall = [aggregate.estimates.get(method, {}).get("iqm") for method in methods]
        lines.append(("All tasks", _cells([x and {**x, "iqm": x["value"]} for x in overall], 1)))
        caption += " “All tasks” pools the runs' normalized scores, with a stratified bootstrap. "
        caption += " ".join(aggregate.notes)
    table = Table(caption, "Task", methods, lines)
    return table if len(methods) <= max(len(lines), 5) else table.transposed("Method")


def task_table(study: Study, task: str) -> Table:
    """The headline metrics of each method."""
    variants, metrics = study.tasks[task], study.headline(task)
    rows = [(metric_title(metric), _column(study, variants, metric)) for metric in metrics]
    caption = f"{task}. {_explain(variants)}"
    if len(variants) > 1 and study.metric in metrics:
        caption += BOLD.replace("best", f"best {metric_title(study.metric).lower()}")
    return Table(caption, "Metric", [x.method for x in variants], rows).transposed("Method")


def every_metric_table(study: Study, task: str) -> Table:
    variants = study.tasks[task]
    metrics = dict.fromkeys(name for variant in variants for name in variant.scores)
    rows = [(metric, _column(study, variants, metric)) for metric in metrics]
    return Table("", "Metric", [variant.method for variant in variants], rows)


def every_run_table(study: Study, task: str) -> Table:
    metrics, rows = study.headline(task), []
    for run in (run for variant in study.tasks[task] for run in variant.runs):
        scores = map(run.scores.get, metrics)
        cells = [Cell() if x is None else Cell(fixed(x, decimals([x], 4))) for x in scores]
        rows.append((str(run.path), [Cell(str(run.seed)), Cell(f"{run.step:,}"), *cells]))
    return Table("", "Run", ["Seed", "Step", *metrics], rows)


def settings_table(study: Study) -> Table:
    """Those in which the variants differ. The longer side goes down the page."""
    variants = study.variants
    keys = list(dict.fromkeys(key for variant in variants for key in variant.settings))
    rows = [(x.name, [Cell(show(x.settings.get(key, "–"))) for key in keys]) for x in variants]
    table = Table("", "", keys, rows)
    return table.transposed("") if len(keys) > len(rows) else table


def _column(study: Study, variants: Sequence[Variant], metric: str | None = None) -> list[Cell]:
    """One metric of variants that share a task. Only the study's own has a known best."""
    metric = metric or study.metric
    ranked = metric == study.metric and len(variants) > 1
    scores = [variant.scores.get(metric) for variant in variants]
    cells = _cells(scores, (-1 if study.minimize else 1) if ranked else 0)
    for index, (variant, score) in enumerate(zip(variants, scores, strict=True)):
        if score and score["count"] < len(variant.runs):
            note = f"{score['count']} of {len(variant.runs)} seeds"
            cells[index] = cells[index]._replace(note=note)
    return cells


def _cells(scores: Sequence[Mapping[str, Any] | None], direction: int) -> list[Cell]:
    """Scores that are compared have equally many decimals. With a direction, the best are bold."""
    known = [score for score in scores if score]
    places = min(3, decimals((score["iqm"] for score in known), 3))
    best = max(known, key=lambda score: direction * score["iqm"], default={})
    cells = []
    for score in scores:
        if not score:
            cells.append(Cell())
            continue
        low, high = _ends(score)
        own = max(places, decimals([score["iqm"] or high], 2))
        interval = bracketed(score["ci95"], own)
        overlaps = low <= _ends(best)[1] and _ends(best)[0] <= high
        extremes = ""
        if score.get("count", 0) >= 4:  # with fewer, nothing is trimmed
            extremes = f"seeds {fixed(score['min'], own)} to {fixed(score['max'], own)}"
        bold = bool(direction) and overlaps
        cells.append(Cell(fixed(score["iqm"], own), interval, "", extremes, bold))
    return cells


def _ends(score: Mapping[str, Any]) -> Sequence[float]:
    return [score["iqm"] if end is None else end for end in score["ci95"]]


def _explain(variants: Sequence[Variant]) -> str:
    seeds = [len(variant.runs) for variant in variants]
    episodes = span((run.episodes for variant in variants for run in variant.runs), "episode")
    contests = CONTESTS * any(run.against for variant in variants for run in variant.runs)
    if max(seeds) == 1:
        return f"One seed, scored on {episodes}.{contests}"
    return (
        f"The interquartile mean of {span(seeds, 'seed')}, each scored on {episodes},"
        f" with its 95% bootstrap confidence interval.{contests}"
    )
