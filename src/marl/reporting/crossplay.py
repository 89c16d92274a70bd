"""A cross-play's tables, which a page shows as heat maps."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from marl.reporting.statistics import mean_interval
from marl.reporting.study import Variant
from marl.reporting.tables import Cell, Table
from marl.reporting.words import bracketed, decimals, fixed

PALE, DARK = np.array([[247, 251, 255], [66, 146, 198]])  # black text reads on either


class Side(NamedTuple):
    """One group's returns, by who plays it and its allies, and then by who plays the rest."""

    group: str
    rivals: str
    returns: dict[str, dict[str, dict[str, Any]]]

    @property
    def means(self) -> list[float]:
        return [mean for row in self.returns.values() for mean in _known(row)]

    def table(self) -> Table:
        places, low, high = decimals(self.means, 4), min(self.means), max(self.means)

        def cell(mean: float | None, interval: str = "") -> Cell:
            if mean is None:
                return Cell()
            colour = PALE + (DARK - PALE) * (mean - low) / ((high - low) or 1)
            code = "#{:02x}{:02x}{:02x}".format(*map(round, colour))
            return Cell(fixed(mean, places), interval, colour=code)

        rows = []
        for name, row in self.returns.items():
            cells = [cell(x["mean"], bracketed(x["ci95"], places)) for x in row.values()]
            overall = (fmean(means), min(means)) if (means := _known(row)) else (None, None)
            rows.append((name, [*cells, *map(cell, overall)]))
        players = f"played by each row against each column's {self.rivals}"
        columns = [*next(iter(self.returns.values())), "Mean", "Worst"]
        return Table(f"The return of {self.group}, {players}", self.group, columns, rows)


def sides(result: Mapping[str, Any]) -> list[Side]:
    """A match that a group took no part in leaves a gap in its table."""
    found, cells = [], result["cells"]
    for group in (groups := [group for side in result["sides"] for group in side]):
        allies = next(side for side in result["sides"] if group in side)
        others, returns = [x for x in groups if x not in allies], dict[str, dict[str, Any]]()
        for cell in cells:
            if len(rivals := {cell["players"][x] for x in others}) == 1:
                row = returns.setdefault(cell["players"][group], {})
                row[rivals.pop()] = cell["metrics"][f"return/{group}"]
        order = list(next(iter(returns.values())))
        rows = {name: {x: row[x] for x in order} for name, row in returns.items()}
        found.append(Side(group, " and ".join(others), rows))
    return [side for side in found if side.means]


def method_sides(variants: Sequence[Variant]) -> list[Side]:
    """The same for a report's methods. A method of one run has no rival of its own kind."""
    found = []
    for name in (names := list(variants[0].runs[0].against)):
        returns = {x.method: {y.method: _against(x, name, y) for y in variants} for x in variants}
        found.append(Side(name, " and ".join(x for x in names if x != name), returns))
    return [side for side in found if side.means]


def _known(row: Mapping[str, Mapping[str, Any]]) -> list[float]:
    return [x["mean"] for x in row.values() if x["mean"] is not None]


def _against(own: Variant, side: str, rivals: Variant) -> dict[str, Any]:
    met = ([run.against[side].get(x.path) for x in rivals.runs] for run in own.runs)
    known = ([x for x in returns if x is not None] for returns in met)
    means = [fmean(x) for x in known if x]
    ends = mean_interval(np.array(means), False) if len(means) > 1 else (None, None)
    return {"mean": fmean(means) if means else None, "ci95": list(ends)}
