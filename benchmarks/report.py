"""Medians, ranges and ratios from a section's turns, as data and as text."""

import math
from statistics import median
from typing import Any, TypeAlias

from benchmarks.contest import Entry, Ratio, Section, Turns

Row: TypeAlias = dict[str, Any]


def summarize(section: Section, turns: Turns) -> dict[str, Row]:
    """A row for each entry that ran, then one for each ratio whose entries all did."""
    rows = {}
    for entry, values in turns.items():
        bound = "more than" if _gave_up(entry, turns) else None
        rows[entry.label] = _spread(values) | {"unit": entry.unit, "bound": bound}
        if entry.at_most is not None:
            met = median(values) <= entry.at_most
            rows[entry.label] |= {"goal": f"≤ {entry.at_most:g}", "met": met}
    for ratio in section.ratios:
        if all(entry in turns for entry in (ratio.top, *ratio.bottom)):
            rows[ratio.label] = _compare(ratio, turns)
    return rows


def _compare(ratio: Ratio, turns: Turns) -> Row:
    """Each round gives its own ratio, of two turns that were close in time."""
    top, bottom = ratio.top, max(ratio.bottom, key=lambda entry: median(turns[entry]))
    row = _spread([a / b for a, b in zip(turns[top], turns[bottom], strict=True)])
    row |= {"unit": "×", "of": [top.label, bottom.label], "bound": None}
    low = high = row["median"]  # what the true ratio lies between
    if _gave_up(top, turns):
        high, row["bound"] = math.inf, "more than"
    if _gave_up(bottom, turns):
        low, row["bound"] = 0, "unknown:" if row["bound"] else "less than"
    if ratio.at_least is not None:
        row |= {"goal": f"≥ {ratio.at_least:g}", "met": low >= ratio.at_least}
    if ratio.at_most is not None:
        row |= {"goal": f"≤ {ratio.at_most:g}", "met": high <= ratio.at_most}
    return row


def _gave_up(entry: Entry, turns: Turns) -> bool:
    caps = [entry.cap_in(turns, index) or math.inf for index in range(len(turns[entry]))]
    return any(figure >= cap for figure, cap in zip(turns[entry], caps, strict=True))


def _spread(values: list[float]) -> Row:
    return {"median": median(values), "least": min(values), "most": max(values)}


def as_text(title: str, rows: dict[str, Row], seconds: float) -> str:
    lines = [f"{title} [{seconds:.0f} s]"]
    for label, row in rows.items():
        figure = f"{row['bound'] or ''} {_number(row['median'])}"
        line = f"  {label:48}{figure:>15} {row['unit']:8}"
        if row["least"] < row["most"]:
            line += f" ({_number(row['least'])} to {_number(row['most'])})"
        if "goal" in row:
            verdict = "met" if row["met"] else "not shown" if row["bound"] else "NOT MET"
            line = f"{line:100} goal {row['goal']}: {verdict}"
        lines.append(line.rstrip())
    return "\n".join(lines) + "\n"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
