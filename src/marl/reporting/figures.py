"""A report's figures. A line is the interquartile mean over seeds, and its band spans them all."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from marl.core.spaces import Array
from marl.reporting.study import Variant, interquartile_mean

# Okabe and Ito's colours, with grey for their yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
WIDTH = 9.0  # inches
LOG_SPAN = 30  # positive values that differ by more than this factor get a logarithmic axis
TRACKS_IN_A_ROW = 3


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def plot_variants(variants: Sequence[Variant]) -> list[Plot]:
    """The figures of variants that share an environment."""
    drawn, note = list(variants), ""
    if len(drawn) > len(COLOURS):
        drawn = sorted(drawn, key=lambda x: -x.scores["return"]["iqm"])[: len(COLOURS)]
        note = f" Of {len(variants)} variants, these {len(drawn)} have the highest return."
    band = "A line is the interquartile mean over seeds, and its band spans the lowest to highest."
    caption = f"Noiseless evaluations during training. {band}{note}"
    plots = [Plot("curves", caption, learning_curves(drawn))]
    if drawn[0].runs[0].errors is not None:
        caption = (
            f"The median error of the estimate, over the episodes still under way. {band}{note}"
        )
        plots.append(Plot("error", caption, error_curves(drawn)))
        caption = f"The first episode of each variant's first seed. Dots mark the starts.{note}"
        plots.append(Plot("tracks", caption, tracks(drawn)))
    return plots


def encode(figure: Figure, kind: str) -> bytes:
    """The figure as an svg, png or pdf file. Words stay text in all but the PNG."""
    file = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        if kind == "svg":  # the browser has fonts of its own
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=kind, dpi=200)
    return file.getvalue()


def curve(variant: Variant, column: str) -> tuple[Array, Array, Array]:
    """Steps, the mean seconds to reach them and a column's values [run, step].

    The steps are those that every run has got to, so a line never jumps as a seed drops out.
    """
    logs = [
        np.array([(x["step"], x["time/seconds"], x[column]) for x in run.rows if column in x]).T
        for run in variant.runs
    ]
    if not (logs := [log for log in logs if log.size]):
        return np.empty(0), np.empty(0), np.empty((0, 0))
    first, last = max(log[0, 0] for log in logs), min(log[0, -1] for log in logs)
    steps = np.unique(np.concatenate([log[0] for log in logs]))
    steps = steps[(first <= steps) & (steps <= last)]
    seconds, values = (np.array([np.interp(steps, x[0], x[i]) for x in logs]) for i in (1, 2))
    return steps, seconds.mean(0), values


def learning_curves(variants: Sequence[Variant]) -> Figure:
    metrics = list(dict.fromkeys(name for variant in variants for name in variant.headline))
    figure = _with_legend(variants, 0.4 + 1.9 * len(metrics))
    grid = figure.subplots(len(metrics), 2, sharex="col", sharey="row", squeeze=False)
    for metric, (by_step, by_time) in zip(metrics, grid, strict=True):
        for variant, colour in zip(variants, COLOURS, strict=False):
            steps, seconds, values = curve(variant, f"eval/{metric}")
            _band(by_step, steps, values, colour)
            _band(by_time, seconds, values, colour)
        by_step.set_ylabel(_literal(metric, 22))
        _finish(by_step, by_time)
    grid[-1, 0].set_xlabel("Environment steps")
    grid[-1, 0].xaxis.set_major_formatter(EngFormatter(sep=""))
    grid[-1, 0].locator_params("x", nbins=5)
    grid[-1, 1].set_xlabel("Wall time (s), the mean over seeds")
    figure.align_ylabels()
    return figure


def error_curves(variants: Sequence[Variant]) -> Figure:
    figure = _with_legend(variants, 3.2)
    axes = figure.subplots()
    for variant, colour in zip(variants, COLOURS, strict=False):
        errors = [run.errors for run in variant.runs if run.errors is not None]
        times = min(each.shape[1] for each in errors)
        _band(axes, errors[0][0, :times] / 60, np.array([x[1, :times] for x in errors]), colour)
    axes.set(xlabel="Time in the episode (min)", ylabel="Error (m)")
    _finish(axes)
    return figure


def tracks(variants: Sequence[Variant]) -> Figure:
    columns = min(len(variants), TRACKS_IN_A_ROW)
    rows, side = math.ceil(len(variants) / columns), min(WIDTH / columns, 4.5)
    figure = Figure((side * columns, side * rows + 0.5), layout="constrained")
    styles = {
        "vehicle_position": ("Vehicle", COLOURS[0]),
        "target_position": ("Target", "#222222"),
    }
    for index, variant in enumerate(variants, 1):
        axes, scenes = figure.add_subplot(rows, columns, index), variant.runs[0].scenes
        marks = {}
        for name, (label, colour) in styles.items():
            x, y = np.moveaxis(scenes[name], -1, 0)  # each [time, body]
            marks[label] = axes.plot(x, y, "o-", color=colour, lw=1, ms=4, markevery=[0])[0]
        fixed = np.isfinite(scenes["estimate_covariance"][-1, :, 0, 0])
        estimates = scenes["estimate"][-1, fixed].T
        marks["Last estimate"] = axes.plot(*estimates, "+", color=COLOURS[1], ms=10, mew=1.5)[0]
        axes.set_title(_literal(variant.name, 36), size=9)
        axes.set(xlabel="x (m)", ylabel="y (m)", box_aspect=1)
        axes.set_aspect("equal", adjustable="datalim")
        axes.tick_params(labelsize=8)
    figure.legend(marks.values(), marks, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _with_legend(variants: Sequence[Variant], height: float) -> Figure:
    names = [_literal(variant.name, 90) for variant in variants]
    columns = max(1, min(4, 100 // (max(map(len, names)) + 8)))
    lines = math.ceil(sum(name.count("\n") + 1 for name in names) / columns)
    figure = Figure((WIDTH, height + 0.22 * lines), layout="constrained")
    marks = [Line2D([], [], color=colour, lw=2) for colour in COLOURS[: len(names)]]
    figure.legend(marks, names, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def _band(axes: Axes, x: Array, values: Array, colour: str) -> None:
    if len(x):
        axes.plot(x, interquartile_mean(values), ".-" if len(x) < 30 else "-", color=colour)
        axes.fill_between(x, values.min(0), values.max(0), color=colour, alpha=0.15, lw=0)


def _finish(*row: Axes) -> None:
    for axes in row:
        if 0 < axes.dataLim.ymin < axes.dataLim.ymax / LOG_SPAN:
            axes.set_yscale("log")
        axes.set_xlim(left=0)
        axes.grid(color="#E8E8E8")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)


def _literal(name: str, width: int) -> str:
    """A user's words, wrapped. Matplotlib would take `$x$` for maths, and `_x` for "hide this"."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    text = textwrap.fill(printable, width, max_lines=3, placeholder="…").replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
