"""A figure of a log's estimated track, beside its uncertainty over time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

VEHICLE, TARGET, ESTIMATE = "#0072B2", "#222222", "#D55E00"  # as in the films


def plot_track(log: pd.DataFrame, track: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 4.6), dpi=150, layout="constrained")
    chart, history = figure.subplots(1, 2)
    minutes = (log["time"] - log["time"].iloc[0]) / 60
    spread = np.hypot(track["sigma_x"], track["sigma_y"])

    chart.plot(log["x"], log["y"], color=VEHICLE, linewidth=1, label="Vehicle")
    chart.plot(track["x"], track["y"], ".", color=ESTIMATE, markersize=3, label="Estimate")
    chart.plot(track["x"].iloc[-1], track["y"].iloc[-1], "+", color=ESTIMATE, markersize=12)
    history.plot(minutes, spread, color=ESTIMATE, label="Expected error (RMS)")
    if "error" in track:
        chart.plot(log["true_x"], log["true_y"], color=TARGET, linewidth=1, label="Target")
        history.plot(minutes, track["error"], color=TARGET, linewidth=1, label="True error")

    chart.set(xlabel="x (m)", ylabel="y (m)")
    chart.set_aspect("equal", "datalim")
    chart.ticklabel_format(useOffset=False, style="plain")
    history.set(xlabel="Time (min)", ylabel="Metres", yscale="log")
    for axes in (chart, history):
        axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes.spines[["top", "right"]].set_visible(False)
    return figure
