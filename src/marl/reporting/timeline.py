"""A plot of the mask that each of CoachReg's agents, and their coach, chose at each step."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from marl.core.files import replacing
from marl.core.spaces import Array


def write_timeline(path: Path, rows: Mapping[str, Array]) -> None:
    """Each row is one-hot, [time, mask]. The colours are those of the agents in a GIF."""
    colours = colormaps["tab10"]
    figure = Figure(figsize=(8, 1.1 + 0.35 * len(rows)), dpi=150, layout="constrained")
    axes = figure.subplots()
    chosen = np.stack([masks.argmax(1) for masks in rows.values()])
    axes.pcolormesh(chosen, cmap=colours, vmin=0, vmax=colours.N)
    axes.hlines(range(1, len(rows)), 0, chosen.shape[1], colors="white", linewidth=3)
    axes.set_yticks(np.arange(len(rows)) + 0.5, list(rows), parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("step")
    count = max(masks.shape[1] for masks in rows.values())
    keys = [Patch(color=colours(mask), label=f"mask {mask}") for mask in range(count)]
    figure.legend(handles=keys, loc="outside upper center", ncols=count, frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial, format="png")
