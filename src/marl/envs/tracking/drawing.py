"""A chart of one world: tracks, targets, estimates and the latest ranges."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Ellipse, Patch, Polygon

from marl.core.spaces import Array
from marl.navigation.estimators.estimator import REGION_95

# Okabe and Ito's colours, which stay distinct in grey and to colour-blind readers.
VEHICLE, TARGET, ESTIMATE, RANGE, INK = "#0072B2", "#222222", "#D55E00", "#56B4E9", "#444444"
HULL = np.array([1.3, -0.9 + 0.75j, -0.45, -0.9 - 0.75j])  # complex points, bow along +x
TARGET_MARK: dict[str, Any] = {"marker": "o", "markersize": 5, "color": TARGET}
ESTIMATE_MARK: dict[str, Any] = {
    "marker": "+",
    "markersize": 12,
    "markeredgewidth": 1.5,
    "color": ESTIMATE,
}


class Chart:
    """One figure, redrawn for each frame. The legend is painted only once."""

    def __init__(self) -> None:
        self.figure = Figure(figsize=(5.2, 5.6), dpi=100, facecolor="white")
        self.canvas = FigureCanvasAgg(self.figure)
        self.axes = self.figure.add_axes(
            (0.02, 0.055, 0.96, 0.96 * 5.2 / 5.6), xticks=[], yticks=[]
        )
        self.axes.spines[:].set_color("#BBBBBB")
        legend = {
            "Vehicle": Line2D([], [], color=VEHICLE, marker=">", markersize=6),
            "Target": Line2D([], [], **TARGET_MARK),
            "Estimate": Line2D([], [], linestyle="", **ESTIMATE_MARK),
            "95% region": Patch(color=ESTIMATE, alpha=0.18, linewidth=0),
            "Last range": Line2D([], [], color=RANGE, linestyle="--", linewidth=1),
        }
        self.figure.legend(
            legend.values(),
            legend.keys(),
            loc="lower center",
            ncols=len(legend),
            frameon=False,
            fontsize=8.5,
            borderaxespad=0.1,
            columnspacing=1.3,
            handletextpad=0.5,
        )
        self.canvas.draw()
        self.blank = self.canvas.copy_from_bbox(self.figure.bbox)

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        """The view fits all of `scenes`, so it holds still while a recorded episode plays."""
        past = {name: values[: time + 1] for name, values in scenes.items()}
        now = {name: values[time] for name, values in scenes.items()}
        width = self._frame(scenes)
        self.canvas.restore_region(self.blank)
        shapes = [*range_rings(past), *regions(now), *tracks(past), *hulls(now, width / 55)]
        for shape in shapes:
            self._paint(shape)
        self._scale_bar(width)
        self._caption(now)
        return np.array(self.canvas.buffer_rgba())[..., :3]

    def _frame(self, scenes: Mapping[str, Array]) -> float:
        places = np.concatenate([scenes["vehicle_position"], scenes["target_position"]], axis=1)
        low, high = places.min(axis=(0, 1)), places.max(axis=(0, 1))
        width = max(1.2 * float((high - low).max()), 500.0)
        x, y = (low + high - width) / 2
        self.axes.set(xlim=(x, x + width), ylim=(y, y + width))
        return width

    def _paint(self, shape: Artist) -> None:
        self.axes.add_artist(shape)
        self.axes.draw_artist(shape)
        shape.remove()

    def _write(self, x: float, y: float, words: str, align: str, size: float) -> None:
        text = self.axes.text(x, y, words, transform=self.axes.transAxes, ha=align, size=size)
        self.axes.draw_artist(text)
        text.remove()

    def _scale_bar(self, width: float) -> None:
        decade = 10 ** np.floor(np.log10(width / 4))
        metres = max(step * decade for step in (1, 2, 5) if step * decade <= width / 4)
        ends = [0.04, 0.04 + metres / width]
        style: dict[str, Any] = {"color": INK, "linewidth": 1.2, "marker": "|", "markersize": 5}
        self._paint(Line2D(ends, [0.03, 0.03], transform=self.axes.transAxes, **style))
        self._write(sum(ends) / 2, 0.045, f"{metres:,.0f} m", "center", 8.5)

    def _caption(self, now: Mapping[str, Array]) -> None:
        minutes, seconds = divmod(round(float(now["seconds"])), 60)
        self._write(0.0, 1.018, f"Time {minutes}:{seconds:02d} min", "left", 10)
        self._write(1.0, 1.018, describe_error(now), "right", 10)


def has_fix(now: Mapping[str, Array]) -> Array:
    fixed: Array = np.isfinite(now["estimate_covariance"][:, 0, 0])
    return fixed


def describe_error(now: Mapping[str, Array]) -> str:
    fixed = has_fix(now)
    if not fixed.any():
        return "No fix yet"
    error = np.linalg.norm(now["estimate"] - now["target_position"], axis=-1)[fixed].mean()
    figure = f"{error:.2f} m" if error < 10 else f"{error:,.0f} m"
    if len(fixed) == 1:
        return f"Error {figure}"
    return f"Mean error {figure} ({fixed.sum()} of {len(fixed)} targets)"


def range_rings(past: Mapping[str, Array]) -> list[Artist]:
    """Each target's latest range, round where it was taken; the shortest, if several came."""
    rings: list[Artist] = []
    for target, depth in enumerate(past["target_depth"][-1]):
        slants = past["slant_range"][:, :, target]
        for time in np.flatnonzero(np.isfinite(slants).any(axis=1))[-1:]:
            vehicle = np.nanargmin(slants[time])
            radius = np.sqrt(abs(slants[time, vehicle] ** 2 - depth**2))
            centre = past["vehicle_position"][time, vehicle]
            rings.append(Circle(centre, radius, fill=False, color=RANGE, linestyle="--"))
    return rings


def regions(now: Mapping[str, Array]) -> list[Artist]:
    ellipses: list[Artist] = []
    for target in np.flatnonzero(has_fix(now)):
        variances, axes = np.linalg.eigh(now["estimate_covariance"][target])
        width, height = 2 * np.sqrt(REGION_95 * np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
        centre = now["estimate"][target]
        ellipses.append(
            Ellipse(centre, width, height, angle=angle, color=ESTIMATE, alpha=0.18, linewidth=0)
        )
    return ellipses


def tracks(past: Mapping[str, Array]) -> list[Artist]:
    """The paths so far, and the marks of targets and estimates at their ends."""
    now = {name: values[-1] for name, values in past.items()}
    lines: list[Artist] = []
    for name, colour in (("vehicle_position", VEHICLE), ("target_position", TARGET)):
        for x, y in past[name].transpose(1, 2, 0):
            lines.append(Line2D(x, y, color=colour, linewidth=1.1, alpha=0.75))
    lines.append(Line2D(*now["target_position"].T, linestyle="", **TARGET_MARK))
    lines.append(Line2D(*now["estimate"][has_fix(now)].T, linestyle="", **ESTIMATE_MARK))
    return lines


def hulls(now: Mapping[str, Array], size: float) -> list[Artist]:
    outlines = size * HULL * np.exp(1j * now["vehicle_heading"])[:, None]
    corners = np.stack([outlines.real, outlines.imag], axis=-1) + now["vehicle_position"][:, None]
    return [Polygon(hull, facecolor=VEHICLE, edgecolor="white", linewidth=0.6) for hull in corners]
