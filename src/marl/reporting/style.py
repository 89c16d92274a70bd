"""What all of a report's figures share. They are drawn at the size at which a paper prints them."""

import io
import math
import textwrap
import warnings
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from marl.reporting.words import printable

# Okabe and Ito's colours, with grey for their yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
# So that lines can be told apart in grey too.
DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1)), (0, (8, 1.5)))
PAGE_WIDTH, COLUMN_WIDTH = 6.75, 3.3  # inches
LETTERS_AN_INCH = 15
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "figure.titlesize": 9.5,
    "figure.labelsize": 8,
    "figure.constrained_layout.use": True,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.usetex": False,
}

Styles: TypeAlias = Mapping[str, dict[str, Any]]  # by method: the keywords of its line


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure

    def address(self) -> str:
        """A link that holds the figure itself."""
        return f"data:image/svg+xml;base64,{b64encode(encode(self.figure, 'svg')).decode()}"


def new_figure(title: str, width: float, height: float, legend: Styles | None = None) -> Figure:
    """With the title above and the legend below, which add to the height."""
    room = int(width * LETTERS_AN_INCH)
    names = [literal(name, room - 8) for name in legend or ()]
    columns = max(1, room // (max(map(len, names), default=0) + 8))
    rows = math.ceil(len(names) / columns)
    title = literal(title, int(0.85 * room))
    lines = rows + "".join([title, *names]).count("\n")
    figure = Figure((width, height + 0.2 + 0.17 * lines))
    figure.suptitle(title)
    if legend:
        marks = [Line2D([], [], **style) for style in legend.values()]
        figure.legend(marks, names, loc="outside lower center", ncols=math.ceil(len(names) / rows))
    return figure


def panels(count: int) -> tuple[int, int, float]:
    """The rows and columns for so many panels, and the figure's width."""
    columns = 2 if count == 4 else min(count, 3)
    return math.ceil(count / columns), columns, COLUMN_WIDTH if count == 1 else PAGE_WIDTH


def shade(axes: Axes, x: Any, interval: Any, style: Mapping[str, Any]) -> None:
    axes.fill_between(x, *interval, color=style["color"], alpha=0.18, lw=0)


def literal(name: str, width: int) -> str:
    """A user's words, wrapped. Matplotlib would take `$x$` for maths, and `_x` for "hide this"."""
    text = textwrap.fill(printable(name), width, max_lines=3, placeholder="…").replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def encode(figure: Figure, kind: str) -> bytes:
    """The figure as an svg, png or pdf file. Words stay text in all but the PNG."""
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        if kind == "svg":  # the browser has fonts of its own
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=kind, dpi=300)
    return file.getvalue()
