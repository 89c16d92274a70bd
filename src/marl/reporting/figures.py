"""Learning curves, and the figures of a tracking task."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from marl.core.spaces import Array
from marl.reporting.statistics import band, interquartile_mean
from marl.reporting.study import Study, Variant
from marl.reporting.style import (
    COLOURS,
    DASHES,
    LETTERS_AN_INCH,
    PAGE_WIDTH,
    STYLE,
    Plot,
    Styles,
    literal,
    new_figure,
    panels,
    shade,
)
from marl.reporting.words import metric_title, span

LOG_SPAN = 30  # a tail's values that differ by more than this factor get a logarithmic axis


def drawn(study: Study, task: str) -> list[Variant]:
    """As many of the best variants as there are colours, in the study's order."""
    best = sorted(study.tasks[task], key=study.merit, reverse=True)[: len(COLOURS)]
    return [x for x in study.tasks[task] if any(x is other for other in best)]


def study_styles(study: Study) -> Styles:
    """A method looks the same in every figure."""
    methods = [x.method for task in study.tasks for x in drawn(study, task)]
    return {
        method: {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i % len(DASHES)]}
        for i, method in enumerate(dict.fromkeys([*methods, *study.methods]))
    }


@matplotlib.rc_context(STYLE)
def plot_overview(study: Study) -> list[Plot]:
    """The study's metric against the steps, with a panel for each task that logged it."""
    metric = study.metric.removesuffix("/p95")  # training logs no percentile
    tasks = {task: drawn(study, task) for task in study.tasks}
    tasks = {task: own for task, own in tasks.items() if any(x.curve(metric)[0].size for x in own)}
    if not (variants := [variant for own in tasks.values() for variant in own]):
        return []
    styles, label = _legend(study, variants), metric_title(metric)
    rows, columns, width = panels(len(tasks))
    title = f"{label} during training" if len(tasks) > 1 else next(iter(tasks))
    figure = new_figure(title, width, 2.0 * rows + 0.1, styles)
    for index, (task, own) in enumerate(tasks.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        for variant in own:
            steps, _, values = variant.curve(metric)
            _line(axes, steps, values, styles[variant.method])
        _finish(axes, metric)
        _label_steps(axes)
        if len(tasks) > 1:
            axes.set_title(literal(task, int(0.75 * LETTERS_AN_INCH * width / columns)))
        if index % columns == 0:
            axes.set_ylabel(literal(label, 28))
    figure.align_ylabels()
    every = [variant for task in tasks for variant in study.tasks[task]]
    caption = f"{label} in evaluations during training. {_explain(variants, every)}"
    return [Plot("curves", caption, figure)]


@matplotlib.rc_context(STYLE)
def plot_task(study: Study, task: str) -> list[Plot]:
    variants = drawn(study, task)
    styles, lines = _legend(study, variants), _explain(variants, study.tasks[task])
    logged = [x for x in study.headline(task) if any(v.curve(x)[0].size for v in variants)]
    figure = _learning_curves(task, variants, logged or ["return"], styles)
    plots = [Plot("curves", f"Evaluations during training. {lines}", figure)]
    if variants[0].runs[0].errors is not None:
        caption = f"The median error of the estimate, over the episodes still under way. {lines}"
        plots.append(Plot("error", caption, _error_curves(task, variants, styles)))
        caption = "The first episode of each method's first seed. Dots mark the starts."
        plots.append(Plot("tracks", caption, _tracks(task, variants)))
        caption = "The same episodes, step by step. With several targets, each line is their mean."
        plots.append(Plot("episode", caption, _episode(task, variants, styles)))
    return plots


def _learning_curves(
    task: str, variants: Sequence[Variant], metrics: Sequence[str], styles: Styles
) -> Figure:
    figure = new_figure(task, PAGE_WIDTH, 0.4 + 1.4 * len(metrics), styles)
    grid = figure.subplots(len(metrics), 2, sharex="col", sharey="row", squeeze=False)
    for metric, (by_step, by_time) in zip(metrics, grid, strict=True):
        for variant in variants:
            steps, seconds, values = variant.curve(metric)
            _line(by_step, steps, values, styles[variant.method])
            _line(by_time, seconds, values, styles[variant.method])
        by_step.set_ylabel(literal(metric_title(metric), 20))
    for metric, row in zip(metrics, grid, strict=True):  # only now are the shared limits known
        for axes in row:
            _finish(axes, metric)
    _label_steps(grid[-1, 0])
    grid[-1, 1].set_xlabel("Wall time (s), the mean over seeds")
    figure.align_ylabels()
    return figure


def _error_curves(task: str, variants: Sequence[Variant], styles: Styles) -> Figure:
    figure = new_figure(task, PAGE_WIDTH, 2.4, styles)
    axes = figure.subplots()
    for variant in variants:
        errors = [run.errors for run in variant.runs if run.errors is not None]
        times = min(each.shape[1] for each in errors)
        values = np.array([each[1, :times] for each in errors])
        _line(axes, errors[0][0, :times] / 60, values, styles[variant.method])
    axes.set(xlabel="Time in the episode (min)", ylabel="Error (m), median")
    _finish(axes, "error_m/median")
    return figure


def _episode(task: str, variants: Sequence[Variant], styles: Styles) -> Figure:
    figure = new_figure(task, PAGE_WIDTH, 4.4, styles)
    rewards, ranges, errors = figure.subplots(3, 1, sharex=True)
    for variant in variants:
        scenes, style = variant.runs[0].scenes, styles[variant.method]
        minutes, targets = scenes["seconds"] / 60, scenes["target_position"]
        gaps = np.linalg.norm(targets[:, None] - scenes["vehicle_position"][:, :, None], axis=-1)
        rewards.plot(minutes[1:], scenes["reward"], **style)
        ranges.plot(minutes, gaps.min(1).mean(1), **style)
        errors.plot(minutes, np.linalg.norm(scenes["estimate"] - targets, axis=-1).mean(1), **style)
    rewards.set(ylabel="Reward")
    ranges.set(ylabel="Range (m), planar")
    errors.set(ylabel="Error (m)", yscale="log", xlabel="Time in the episode (min)", xlim=(0, None))
    figure.align_ylabels()
    return figure


def _tracks(task: str, variants: Sequence[Variant]) -> Figure:
    rows, columns, width = panels(len(variants))
    figure = new_figure(task, width, width / columns * rows + 0.2)
    bodies = {"vehicle_position": ("Vehicle", COLOURS[0]), "target_position": ("Target", "#222222")}
    for index, variant in enumerate(variants, 1):
        axes, scenes = figure.add_subplot(rows, columns, index), variant.runs[0].scenes
        marks = {}
        for name, (label, colour) in bodies.items():
            x, y = np.moveaxis(scenes[name], -1, 0)  # each [time, body]
            marks[label] = axes.plot(x, y, "o-", color=colour, lw=0.8, ms=3, markevery=[0])[0]
        fixed = np.isfinite(scenes["estimate_covariance"][-1, :, 0, 0])
        estimates = scenes["estimate"][-1, fixed].T
        marks["Last estimate"] = axes.plot(*estimates, "+", color=COLOURS[1], ms=8, mew=1.3)[0]
        axes.set_title(literal(variant.method, 26))
        axes.set(xlabel="x (m)", ylabel="y (m)", box_aspect=1)
        axes.set_aspect("equal", adjustable="datalim")
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=3, handlelength=1.5)
    return figure


def _legend(study: Study, variants: Sequence[Variant]) -> Styles:
    styles = study_styles(study)
    return {variant.method: styles[variant.method] for variant in variants}


def _explain(shown: Sequence[Variant], every: Sequence[Variant]) -> str:
    seeds = [len(variant.runs) for variant in shown]
    words = "Each line is one run."
    if max(seeds) > 1:
        words = (
            f"A line is the interquartile mean of {span(seeds, 'seed')},"
            " and its band a 95% bootstrap confidence interval."
        )
    return words + f" Only the best {len(COLOURS)} of a task are drawn." * (len(shown) < len(every))


def _line(axes: Axes, x: Array, values: Array, style: dict[str, Any]) -> None:
    """`values` are [run, x]."""
    if len(x):
        axes.plot(x, interquartile_mean(values), marker="o" if len(x) < 3 else "", ms=3, **style)
    if len(x) and len(values) > 1:
        shade(axes, x, band(values), style)


def _finish(axes: Axes, metric: str) -> None:
    has_tail = metric.endswith("/median")
    if has_tail and 0 < axes.dataLim.ymin < axes.dataLim.ymax / LOG_SPAN:
        axes.set_yscale("log")
    axes.set_xlim(left=0)


def _label_steps(axes: Axes) -> None:
    axes.set_xlabel("Environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.locator_params("x", nbins=4, steps=[1, 2, 2.5, 5, 10])
