"""Numbers, from cells of text that are indexed by their rows in the file."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from marl.core.errors import UserError

LARGEST = 1e12  # far beyond any time or distance, and safe to square
LATEST = 1e19  # a time may count nanoseconds


def to_numbers(cells: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """Read 1,234.5 or 1.234,5, whichever way the whole table is written."""
    if not cells.notna().any(axis=None):
        return cells.astype(float)
    text = cells.stack().dropna().astype(str).str.replace("−", "-")
    point, commas = read_numbers(text, ".", ","), text.str.contains(",", regex=False)
    comma = read_numbers(text, ",", ".") if commas.any() else point
    numbers = comma if comma.count() > point.count() else point
    is_time = text.index.get_level_values(1) == "time"
    numbers = numbers.fillna(point[is_time])  # a spreadsheet keeps NMEA's 000030.00 as text
    most = np.where(is_time, LATEST, LARGEST)
    for (row, role), cell in text[~(numbers.abs() < most)].head(1).items():
        raise UserError(f"row {row}: {role} should be a number of {units[role]}, not '{cell:.40}'.")
    if comma.count() == point.count():
        for (row, role), cell in text[commas].head(1).items():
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


def refuse(rows: pd.Series, cause: str) -> None:
    if rows.any():
        raise UserError(f"row {rows.idxmax()}: {cause}.")
