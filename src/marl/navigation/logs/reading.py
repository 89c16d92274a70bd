"""A user's log of ranges as a checked table of numbers, indexed by its rows in the file."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

from marl.core.errors import UserError, suggest

NEEDED = ("time", "x", "y", "range")
ROLES = (*NEEDED, "depth", "true_x", "true_y")
MOST_BYTES = 20_000_000
LARGEST = 1e12  # far beyond any time or distance, and safe to square
# A heading may carry its unit, as `range (m)` does. Any other unit leaves it unrecognised.
UNIT = r"[ _]*[(\[]?(?<![a-z])(m|metres|meters|s|sec|seconds)[)\]]?$"


def read_log(path: Path, depth: float | None = None, columns: str = "") -> pd.DataFrame:
    """A column for each role found. `range` is NaN where none arrived."""
    headings = parse_columns(columns)
    if depth is not None and not 0 <= depth < LARGEST:
        raise UserError(f"--depth: should be metres below the surface, not {depth:g}.")
    try:
        cells = pick_columns(read_cells(path), headings)
        if depth is not None:
            return check(
                to_numbers(cells.drop(columns="depth", errors="ignore")).assign(depth=depth)
            )
        return check(to_numbers(cells))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def parse_columns(columns: str) -> dict[str, str]:
    """Role -> heading, from `x=east,y=north`. Bare headings take the roles in their order."""
    headings = {}
    for index, item in enumerate(filter(None, columns.split(","))):
        role, _, heading = item.partition("=") if "=" in item else ("", "", item)
        role = role.strip().lower() or ROLES[min(index, len(ROLES) - 1)]
        if role not in ROLES:
            raise UserError(f"--columns: '{role}' is not a role. {suggest(role, ROLES)}")
        if role in headings:
            raise UserError(f"--columns: {role} is given twice.")
        headings[role] = heading
    return headings


def read_cells(path: Path) -> pd.DataFrame:
    """Every cell as text, or NaN if it is blank."""
    if not path.is_file():
        raise UserError("there is no such file.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"a log can be at most {MOST_BYTES // 10**6} MB. Split it.")
    try:
        cells = pd.read_csv(
            path,
            sep=None,
            engine="python",
            header=None,
            dtype=str,
            encoding="utf-8-sig",
            skip_blank_lines=False,
        )
    except UnicodeError as error:
        raise UserError("this is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (ValueError, csv.Error) as error:
        raise UserError(
            f"this is not a table with its headings in row 1 ({str(error).rstrip('.')})."
        ) from error
    cells.index += 1
    return cells.apply(lambda column: column.str.strip()).replace("", np.nan).dropna(how="all")


def pick_columns(cells: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
    """The rows under the headings, which may follow a title, with a column for each role."""

    def plain(heading: object) -> str:
        return re.sub(UNIT, "", str(heading).strip().lower()).replace(" ", "_")

    if cells.empty:
        raise UserError("the file is empty.")
    wanted = {role: plain(headings.get(role, role)) for role in ROLES}
    top = cells.head(20).map(plain)
    row = top.isin(list(wanted.values())).sum(axis=1).idxmax()
    picked = {}
    for role, heading in wanted.items():
        matches = top.columns[top.loc[row] == heading]
        if len(matches) > 1:
            raise UserError(f"row {row} has {len(matches)} columns named '{heading}'.")
        if len(matches) == 1:
            picked[role] = cells.loc[row + 1 :, matches[0]]
        elif role in NEEDED or role in headings:
            raise UserError(
                f"there is no column '{headings.get(role, role)}' in row {row}, which has:"
                f" {', '.join(cells.loc[row].dropna()):.200}. Put the headings first, in metres and"
                f" seconds, or name yours with --columns {role}=NAME."
            )
    return pd.DataFrame(picked).dropna(how="all")


def to_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Read 1,234.5 or 1.234,5, whichever way the whole table is written."""
    text = cells.stack().dropna().astype(str).str.replace("−", "-")
    point, comma = read_numbers(text, ".", ","), read_numbers(text, ",", ".")
    numbers = comma if comma.count() > point.count() else point
    for (row, role), cell in text[~(numbers.abs() < LARGEST)].head(1).items():
        unit = "seconds" if role == "time" else "metres"
        raise UserError(f"row {row}: {role} should be a number of {unit}, not '{cell:.40}'.")
    if comma.count() == point.count():
        for (row, role), cell in text[text.str.contains(",")].head(1).items():
            raise UserError(
                f"row {row}: the comma in {role} '{cell}' may mark decimals or thousands."
                " Save the numbers with a decimal point and no thousands separator."
            )
    return numbers.unstack().reindex_like(cells)


def read_numbers(text: pd.Series, decimal: str, thousands: str) -> pd.Series:
    """NaN for a cell that is not a number with these marks."""
    separator = f"[{thousands} '\u2019\u00a0\u202f]"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+|[0-9]*)"
    fits = text.str.fullmatch(rf"[+-]?{whole}(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?")
    bare = text.where(fits).str.replace(separator, "", regex=True).str.replace(decimal, ".")
    return pd.to_numeric(bare, errors="coerce").astype(float)


def check(log: pd.DataFrame) -> pd.DataFrame:
    def refuse(rows: pd.Series, cause: str) -> None:
        if rows.any():
            raise UserError(f"row {rows.idxmax()}: {cause}.")

    if "depth" not in log:
        raise UserError("the target's depth is needed. Add a `depth` column, or --depth METRES.")
    if ("true_x" in log) != ("true_y" in log):
        raise UserError("the true position needs both true_x and true_y.")
    refuse(log["depth"] < 0, "depth is negative, but it counts metres below the surface")
    log = log.assign(range=log["range"].where(log["range"] >= 0), depth=log["depth"].ffill())
    arrived = log["range"].notna()
    refuse(log["time"].isna(), "time is blank")
    refuse(log["time"].diff() < 0, "time goes backwards. Sort the rows by time")
    for role in ("x", "y", "depth"):
        refuse(arrived & log[role].isna(), f"there is a range but no {role}")
    if not arrived.any():
        raise UserError("no row has a range.")
    if np.ptp(log.loc[arrived, ["x", "y"]].to_numpy(), axis=0).max() < 1:
        raise UserError(
            "all the ranges come from within 1 m, which cannot fix a target."
            " x and y should be metres, not degrees or kilometres."
        )
    return log
