"""A figure of a log's estimated tracks, beside their uncertainty over time."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from marl.logs.estimating import Estimated
from marl.logs.fit import ellipse
from marl.logs.reading import Log

VEHICLE, TRUTH = "#0072B2", "#222222"  # Okabe and Ito's colours, as in the films
ESTIMATES = ("#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
ELLIPSES = 12  # along each track


def plot_track(log: Log, targets: Mapping[str, Estimated], track: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 4.6), dpi=150, layout="constrained")
    chart, history = figure.subplots(1, 2)
    path = log.rows[["x", "y"]].copy()
    for target in targets.values():  # as it was fitted, with a break wherever it is unknown
        path.loc[target.rows.index] = target.rows[["x", "y"]]
    chart.plot(path["x"], path["y"], color=VEHICLE, linewidth=0.8, label="Vehicle")

    for index, (name, colour) in enumerate(zip(targets, cycle(ESTIMATES))):
        rows, found = targets[name].rows, targets[name].fit.estimates
        minutes = (rows["time"] - log.rows["time"].iloc[0]) / 60
        label = " " + name.replace("$", r"\$") if name else "Estimate"  # plain, and never hidden
        chart.plot(found["x"], found["y"], ".", color=colour, markersize=3, label=label)
        chart.plot(found["x"].iloc[-1], found["y"].iloc[-1], "+", color=colour, markersize=12)
        for _, estimate in found.dropna(subset="x")[:: -max(len(found) // ELLIPSES, 1)].iterrows():
            chart.plot(*ellipse(estimate).T, color=colour, linewidth=0.5)

        once = "" if index == 0 else "_"  # a label that starts so stays out of the legend
        spread = np.sqrt(found["var_x"] + found["var_y"])
        history.plot(minutes, spread, color=colour, label=f"{once}Expected error (RMS)")
        if "error" in track:
            errors = track.loc[rows.index, "error"]
            chart.plot(rows["true_x"], rows["true_y"], ".-", color=TRUTH, markersize=1, linewidth=1)
            history.plot(minutes, errors, color=TRUTH, linewidth=1, label=f"{once}True error")
    if "error" in track:
        chart.plot([], [], color=TRUTH, linewidth=1, label="Truth")

    if log.grid:
        chart.set_xlabel(f"Metres east of {log.grid.lat:.5f}, {log.grid.lon:.5f}")
        chart.set_ylabel("Metres north")
    else:
        chart.set(xlabel="x (m)", ylabel="y (m)")
    chart.set_aspect("equal", "datalim")
    chart.ticklabel_format(useOffset=False, style="plain")
    history.set(xlabel="Time (min)", ylabel="Metres")
    if track["x"].count():
        history.set_yscale("log")
        history.yaxis.set_major_formatter("{x:g}")
        history.yaxis.set_minor_formatter(LogFormatter())
    for axes in (chart, history):
        axes.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes.spines[["top", "right"]].set_visible(False)
    return figure
