"""The report as one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from marl.config.yaml_text import show
from marl.reporting.figures import Plot, encode
from marl.reporting.study import Study, Variant

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: white;
  max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .7rem; border-bottom: 1px solid #ddd; text-align: right;
  vertical-align: top }
thead th { border-bottom: 2px solid #222 }
tr > :first-child { text-align: left; padding-left: 0 }
tbody th { font-weight: normal }
small { display: block; white-space: nowrap }
small, figcaption, summary { color: #555 }
summary { cursor: pointer }
figure { margin: 2rem 0 }
img { max-width: 100% }
</style>"""
SCORES = (
    "A run's score is its mean over the episodes, or its median where the name says so. Each cell"
    " has the interquartile mean of the runs' scores, above its 95% bootstrap interval. With fewer"
    " than about five seeds that interval is too narrow, and with one there is none."
)


class Html(str):
    """Markup. Any other string is text, and is escaped on its way into the page."""


def tag(name: str, *children: str, **attributes: str) -> Html:
    inner = "".join(x if isinstance(x, Html) else escape(x) for x in children)
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>" + ("" if name == "img" else f"{inner}</{name}>"))


def render_page(title: str, study: Study, plots: Mapping[str, Sequence[Plot]]) -> str:
    """`plots` are by environment."""
    runs = [run for variant in study.variants for run in variant.runs]
    episodes = " or ".join(f"{count:,}" for count in sorted({run.episodes for run in runs}))
    scope = (
        f"Runs scored: {len(runs)}. Each played {episodes} episodes from its checkpoint"
        f" “{study.checkpoint}”. No run trained on those episodes or chose a checkpoint by them."
    )
    parts = [tag("title", title), tag("h1", title), tag("p", scope), tag("p", SCORES)]
    if study.left_out:
        reasons = (tag("li", f"{path}: {reason}") for path, reason in study.left_out.items())
        parts += [tag("h2", "Runs left out"), tag("ul", *reasons)]
    for environment, variants in study.by_environment().items():
        headline = dict.fromkeys(name for variant in variants for name in variant.headline)
        every = dict.fromkeys(name for variant in variants for name in variant.scores)
        parts += [
            tag("h2", f"Scores in {environment}"),
            _scores(variants, headline),
            tag("details", tag("summary", "Every metric"), _scores(variants, every)),
            tag("details", tag("summary", "Every run"), _runs(variants, headline)),
            *map(_figure, plots[environment]),
        ]
    if any(variant.settings for variant in study.variants):
        parts += [tag("h2", "Settings that differ"), _settings(study.variants)]
    return "\n".join([HEAD, *parts, "</html>\n"])


def _scores(variants: Sequence[Variant], metrics: Iterable[str]) -> Html:
    rows = [
        [x.name, str(len(x.runs)), *(_score(x.scores.get(name), len(x.runs)) for name in metrics)]
        for x in variants
    ]
    return _table(["Variant", "Seeds", *metrics], rows)


def _score(score: Mapping[str, Any] | None, seeds: int) -> str:
    if score is None:
        return "–"
    notes = [" to ".join(map(_number, score["ci95"]))] if score["count"] > 1 else []
    notes += [f"{score['count']} of {seeds} seeds"] if score["count"] < seeds else []
    return tag("span", _number(score["iqm"]), *(tag("small", note) for note in notes))


def _runs(variants: Sequence[Variant], metrics: Iterable[str]) -> Html:
    rows = [
        [str(run.path), str(run.seed), f"{run.step:,}", *map(_number, map(run.scores.get, metrics))]
        for variant in variants
        for run in variant.runs
    ]
    return _table(["Run", "Seed", "Step", *metrics], rows)


def _settings(variants: Sequence[Variant]) -> Html:
    keys = dict.fromkeys(key for variant in variants for key in variant.settings)
    table = [["", *keys]]
    for x in variants:
        table.append([x.name, *(show(x.settings[k]) if k in x.settings else "–" for k in keys)])
    if len(keys) > len(variants):  # the longer side goes down the page
        table = [list(column) for column in zip(*table, strict=True)]
    return _table(table[0], table[1:])


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    head = tag("tr", *(tag("th", text) for text in heads))
    body = (tag("tr", tag("th", row[0]), *(tag("td", x) for x in row[1:])) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="table")


def _figure(plot: Plot) -> Html:
    source = "data:image/svg+xml;base64," + b64encode(encode(plot.figure, "svg")).decode()
    return tag("figure", tag("img", src=source, alt=plot.name), tag("figcaption", plot.caption))


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}").replace("-", "−")
