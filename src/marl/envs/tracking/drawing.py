"""A chart of one world: tracks, targets, estimates and the latest ranges."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Ellipse, FancyArrow, Patch, Polygon
from PIL import Image, ImageDraw, ImageFont

from marl.core.spaces import Array
from marl.estimators.estimator import REGION_95
from marl.onboard.belief import GUESSES

Scenes: TypeAlias = Mapping[str, Array]

# Okabe and Ito's colours, which stay distinct in grey and to colour-blind readers.
VEHICLE, TARGET, ESTIMATE, RANGE, INK = "#0072B2", "#222222", "#D55E00", "#56B4E9", "#444444"
FLEET, MESSAGE = (VEHICLE, ESTIMATE, "#009E73", "#CC79A7", "#E69F00", RANGE), "#888888"
GUESS = "#BBBBBB"
HULL = np.array([1.3, -0.9 + 0.75j, -0.45, -0.9 - 0.75j])  # complex points, bow along +x
TARGET_MARK: dict[str, Any] = {"marker": "o", "markersize": 5, "color": TARGET}
ESTIMATE_MARK: dict[str, Any] = {"marker": "+", "markersize": 12, "markeredgewidth": 1.5}


class Chart:
    """One figure, redrawn for each frame. The legend is painted only once.

    Pillow writes the words that change, in a tenth of Matplotlib's time.
    """

    def __init__(self) -> None:
        self.figure = Figure(figsize=(5.2, 5.6), dpi=100, facecolor="white")
        self.canvas = FigureCanvasAgg(self.figure)
        self.axes = self.figure.add_axes(
            (0.02, 0.055, 0.96, 0.96 * 5.2 / 5.6), xticks=[], yticks=[]
        )
        self.axes.spines[:].set_color("#BBBBBB")
        legend = self._legend()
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
        self.small, self.large = (
            ImageFont.truetype(findfont("DejaVu Sans"), points * self.figure.dpi / 72)
            for points in (8.5, 10)
        )

    def draw(self, scenes: Scenes, time: int) -> Array:
        """The view fits all of `scenes`, so it holds still while a recorded episode plays."""
        past = {name: values[: time + 1] for name, values in scenes.items()}
        now = {name: values[time] for name, values in scenes.items()}
        width = self._frame(scenes)
        self.canvas.restore_region(self.blank)
        for shape in self._shapes(past, now, width / 55):
            self._paint(shape)
        size, painted = self.canvas.get_width_height(), self.canvas.buffer_rgba()
        picture = Image.frombytes("RGB", size, painted, "raw", "RGBX")
        self._scale_bar(pen := ImageDraw.Draw(picture), width)
        self._caption(pen, now)
        return np.array(picture)

    def _legend(self) -> dict[str, Artist]:
        return {
            "Vehicle": Line2D([], [], color=VEHICLE, marker=">", markersize=6),
            "Target": Line2D([], [], **TARGET_MARK),
            "Estimate": Line2D([], [], linestyle="", color=ESTIMATE, **ESTIMATE_MARK),
            "95% region": Patch(color=ESTIMATE, alpha=0.18, linewidth=0),
            "Last range": Line2D([], [], color=RANGE, linestyle="--", linewidth=1),
        }

    def _shapes(self, past: Scenes, now: Scenes, hull_size: float) -> list[Artist]:
        colours = [VEHICLE] * len(now["vehicle_heading"])
        return [
            *guesses(now),
            *range_rings(past),
            *regions(now["estimate"], now["estimate_covariance"], ESTIMATE),
            *tracks(past, colours),
            marks(now["estimate"], now["estimate_covariance"], ESTIMATE),
            *hulls(now, hull_size, colours),
        ]

    def _frame(self, scenes: Scenes) -> float:
        places = np.concatenate([scenes["vehicle_position"], scenes["target_position"]], axis=1)
        low, high = places.min(axis=(0, 1)), places.max(axis=(0, 1))
        width = max(1.2 * float((high - low).max()), 500.0)
        x, y = (low + high - width) / 2
        if tuple(self.axes.viewLim.extents) != (x, y, x + width, y + width):
            self.axes.set(xlim=(x, x + width), ylim=(y, y + width))
        return width

    def _paint(self, shape: Artist) -> None:
        shape.set_figure(self.figure)
        shape.set_transform(self.axes.transData)
        shape.set_clip_box(self.axes.bbox)
        shape.draw(self.canvas.get_renderer())

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        """From shares of the chart's width and height, to a column and a row."""
        left, bottom, width, height = self.axes.bbox.bounds
        return round(left + x * width), round(self.figure.bbox.height - bottom - y * height)

    def _scale_bar(self, pen: ImageDraw.ImageDraw, width: float) -> None:
        decade = 10 ** np.floor(np.log10(width / 4))
        metres = max(step * decade for step in (1, 2, 5) if step * decade <= width / 4)
        ends = [self._pixel(x, 0.03) for x in (0.04, 0.04 + metres / width)]
        for line in (ends, *([(x, y - 3), (x, y + 3)] for x, y in ends)):
            pen.line(line, INK)
        middle = self._pixel(0.04 + metres / width / 2, 0.045)
        pen.text(middle, f"{metres:,.0f} m", "black", self.small, "ms")

    def _caption(self, pen: ImageDraw.ImageDraw, now: Scenes) -> None:
        minutes, seconds = divmod(round(float(now["seconds"])), 60)
        pen.text(
            self._pixel(0, 1.018), f"Time {minutes}:{seconds:02d} min", "black", self.large, "ls"
        )
        pen.text(self._pixel(1, 1.018), describe_error(now), "black", self.large, "rs")


class FleetChart(Chart):
    """With no shared mind: each vehicle's own estimates in its colour, and what it just heard."""

    def _legend(self) -> dict[str, Artist]:
        common = super()._legend()
        return {
            "Vehicle": common["Vehicle"],
            "Its estimates": Line2D([], [], linestyle="", color=VEHICLE, **ESTIMATE_MARK),
            "Its choice": Line2D([], [], color=VEHICLE, linestyle=":", linewidth=1),
            "Target": common["Target"],
            "Message": Line2D([], [], color=MESSAGE, marker=">", markersize=4, linewidth=1),
        }

    def _shapes(self, past: Scenes, now: Scenes, hull_size: float) -> list[Artist]:
        places = now["vehicle_position"]
        colours = [FLEET[index % len(FLEET)] for index in range(len(places))]
        shapes = [*guesses(now), *messages(now, hull_size), *tracks(past, colours)]
        for index, colour in enumerate(colours):
            estimates, covariances = now["own_estimate"][index], now["own_covariance"][index]
            shapes += [
                *regions(estimates, covariances, colour),
                marks(estimates, covariances, colour),
            ]
            if has_fix(covariances)[choice := now["own_target"][index]]:
                x, y = np.transpose([places[index], estimates[choice]])
                shapes.append(Line2D(x, y, color=colour, linestyle=":", linewidth=1))
        return [*shapes, *hulls(now, hull_size, colours)]


def messages(now: Scenes, hull_size: float) -> list[Artist]:
    """An arrow from sender to receiver for each that has just arrived."""
    arrows: list[Artist] = []
    style: dict[str, Any] = {"color": MESSAGE, "linewidth": 0.7, "length_includes_head": True}
    for receiver, sender in now["vehicle_position"][np.argwhere(now["message_arrived"])]:
        way = receiver - sender
        way *= max(1 - 1.5 * hull_size / max(np.hypot(*way), hull_size), 0.01)
        arrows.append(FancyArrow(*sender, *way, head_width=0.7 * hull_size, **style))
    return arrows


def has_fix(covariances: Array) -> Array:
    fixed: Array = np.isfinite(covariances[:, 0, 0])
    return fixed


def describe_error(now: Scenes) -> str:
    fixed = has_fix(now["estimate_covariance"])
    if not fixed.any():
        return "No fix yet"
    error = np.linalg.norm(now["estimate"] - now["target_position"], axis=-1)[fixed].mean()
    figure = f"{error:.2f} m" if error < 10 else f"{error:,.0f} m"
    if len(fixed) == 1:
        return f"Error {figure}"
    return f"Mean error {figure} ({fixed.sum()} of {len(fixed)} targets)"


def guesses(now: Scenes) -> list[Artist]:
    """Where a target that is sought can still be: a dot for each guess that silence has spared."""
    x, y, weights = now.get("belief", np.zeros((0, 3))).reshape(-1, 3).T
    left = weights > 0.25 / GUESSES
    return [Line2D(x[left], y[left], linestyle="", marker=".", markersize=3, color=GUESS)]


def range_rings(past: Scenes) -> list[Artist]:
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


def regions(estimates: Array, covariances: Array, colour: str) -> list[Artist]:
    ellipses: list[Artist] = []
    for target in np.flatnonzero(has_fix(covariances)):
        variances, axes = np.linalg.eigh(covariances[target])
        width, height = 2 * np.sqrt(REGION_95 * np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
        centre = estimates[target]
        ellipses.append(
            Ellipse(centre, width, height, angle=angle, color=colour, alpha=0.18, linewidth=0)
        )
    return ellipses


def marks(estimates: Array, covariances: Array, colour: str) -> Artist:
    x, y = estimates[has_fix(covariances)].T
    return Line2D(x, y, linestyle="", color=colour, **ESTIMATE_MARK)


def tracks(past: Scenes, colours: list[str]) -> list[Artist]:
    """The paths so far, with the targets at the ends of theirs."""
    lines: list[Artist] = []
    for (x, y), colour in zip(past["vehicle_position"].transpose(1, 2, 0), colours, strict=True):
        lines.append(Line2D(x, y, color=colour, linewidth=1.1, alpha=0.75))
    for x, y in past["target_position"].transpose(1, 2, 0):
        lines.append(Line2D(x, y, color=TARGET, linewidth=1.1, alpha=0.75))
    return [*lines, Line2D(*past["target_position"][-1].T, linestyle="", **TARGET_MARK)]


def hulls(now: Scenes, size: float, colours: list[str]) -> list[Artist]:
    outlines = size * HULL * np.exp(1j * now["vehicle_heading"])[:, None]
    corners = np.stack([outlines.real, outlines.imag], axis=-1) + now["vehicle_position"][:, None]
    return [
        Polygon(hull, facecolor=colour, edgecolor="white", linewidth=0.6)
        for hull, colour in zip(corners, colours, strict=True)
    ]
