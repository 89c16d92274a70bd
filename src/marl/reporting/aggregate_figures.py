"""The figures that compare methods over all the tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from marl.reporting.aggregate import THRESHOLDS, TITLES, Aggregate
from marl.reporting.style import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    STYLE,
    Plot,
    Styles,
    literal,
    new_figure,
    shade,
)
from marl.reporting.words import metric_title

NAME_WIDTH = 28  # letters


@matplotlib.rc_context(STYLE)
def plot_aggregate(aggregate: Aggregate, styles: Styles) -> list[Plot]:
    subject = f"{metric_title(aggregate.metric)} over {len(aggregate.scales)} tasks"
    intervals = "95% stratified bootstrap confidence intervals"
    notes = " ".join(aggregate.notes)
    if len(aggregate.leaders) < len(aggregate.scores):
        notes += f" Only the best {len(aggregate.leaders)} methods are drawn."
    shown = {method: styles[method] for method in styles if method in aggregate.leaders}
    return [
        Plot(
            "aggregate",
            f"{subject}, with {intervals}. Less is better only for the optimality gap. {notes}",
            _estimates(subject, aggregate, shown),
        ),
        Plot(
            "profile",
            f"Performance profiles, with pointwise {intervals}. {notes}",
            _profiles(subject, aggregate, shown),
        ),
        Plot(
            "improvement",
            "The chance that a run of the method on the left beats one of the method on the right,"
            f" on a task drawn at random, with {intervals}.",
            _improvements(subject, aggregate, shown),
        ),
    ]


def _estimates(title: str, aggregate: Aggregate, styles: Styles) -> Figure:
    figure = new_figure(title, PAGE_WIDTH, 0.7 + _height(list(styles)))
    for axes, name in zip(figure.subplots(1, len(TITLES), sharey=True), TITLES, strict=True):
        _bars(axes, [(x, aggregate.estimates[x][name]) for x in styles], styles)
        axes.set(title=TITLES[name], xlabel="Normalized score")
        axes.locator_params("x", nbins=3)
    return figure


def _profiles(title: str, aggregate: Aggregate, styles: Styles) -> Figure:
    figure = new_figure(title, COLUMN_WIDTH, 2.1, styles)
    axes = figure.subplots()
    for method, style in styles.items():
        profile = aggregate.profile(method)
        axes.plot(THRESHOLDS, profile["value"], **style)
        if profile["ci95"][0] is not None:
            shade(axes, THRESHOLDS, profile["ci95"], style)
    axes.set(xlabel="Normalized score τ", ylabel="Share of runs above τ")
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    return figure


def _improvements(title: str, aggregate: Aggregate, styles: Styles) -> Figure:
    pairs = aggregate.improvements
    width = COLUMN_WIDTH if max(map(len, styles)) <= 10 else PAGE_WIDTH
    figure = new_figure(title, width, 0.6 + _height([max(pair, key=len) for pair in pairs]))
    axes = figure.subplots()
    _bars(axes, [(x, chance) for (x, _), chance in pairs.items()], styles)
    axes.axvline(0.5, color="#555555", lw=0.7, ls=":")
    axes.set(xlim=(-0.02, 1.02), xlabel="P(left beats right)")
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(pairs)), [literal(y, NAME_WIDTH) for _, y in pairs])
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    return figure


def _bars(axes: Axes, rows: Sequence[tuple[str, Mapping[str, Any]]], styles: Styles) -> None:
    """For each method's estimate, a bar over its interval and a stroke at its value."""
    for y, (method, estimate) in enumerate(rows):
        low, high = estimate["ci95"]
        if low is not None:
            axes.barh(y, high - low, 0.6, low, color=styles[method]["color"], alpha=0.7)
        axes.vlines(estimate["value"], y - 0.3, y + 0.3, color="black", lw=1.2)
    axes.set_yticks(range(len(rows)), [literal(method, NAME_WIDTH) for method, _ in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.grid(False, axis="y")
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)


def _height(names: Sequence[str]) -> float:
    lines = max(literal(name, NAME_WIDTH).count("\n") + 1 for name in names)
    return len(names) * (0.09 + 0.12 * lines)
