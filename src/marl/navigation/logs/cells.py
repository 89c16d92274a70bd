"""Numbers and clock times, from cells of text that are indexed by their rows in the file."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from marl.core.errors import UserError

LARGEST = 1e12  # far beyond any time or distance, and safe to square
DAY = 86_400.0
EPOCH = pd.Timestamp(0, tz="UTC")
TIME_OF_DAY = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm]|Z)?"


def to_numbers(cells: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """Read 1,234.5 or 1.234,5, whichever way the whole table is written."""
    text = cells.stack().dropna().astype(str).str.replace("−", "-")
    point, comma = read_numbers(text, ".", ","), read_numbers(text, ",", ".")
    numbers = comma if comma.count() > point.count() else point
    for (row, role), cell in text[~(numbers.abs() < LARGEST)].head(1).items():
        raise UserError(f"row {row}: {role} should be a number of {units[role]}, not '{cell:.40}'.")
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


def is_clock(times: pd.Series) -> bool:
    return bool(times.dropna().str.contains(r":|\dT\d").mean() > 0.5)


def to_seconds(clock: pd.Series, dates: pd.Series | None) -> pd.Series:
    """Seconds since 1970. A time with no zone is taken as UTC, and only intervals matter."""
    undated = clock.dropna().str.fullmatch(TIME_OF_DAY).all()
    text = clock.dropna().str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    if undated:
        text = ("1970-01-01" if dates is None else dates.ffill().bfill()[text.index]) + " " + text
    readings = [parse(text, layout) for layout in layouts(text.iloc[0])]
    whole = sorted((seconds for seconds in readings if seconds.notna().all()), key=longest_gap)
    if not whole:
        row = max(readings, key=pd.Series.count).isna().idxmax()
        raise UserError(
            f"row {row}: time should be like 2025-06-01T10:00:30Z, and alike in every row,"
            f" not '{clock[row]:.40}'."
        )
    # Days and months that may be swapped are settled if only one way leaves no day-long gap.
    seconds, other = whole[0], whole[-1]
    if longest_gap(seconds) > DAY and np.ptp(seconds - other) > 0:
        row = (seconds - other).diff().abs().idxmax()
        raise UserError(
            f"row {row}: the date in '{clock[row]:.40}' may have its day or its month first."
            " Write dates like 2025-06-01."
        )
    if undated and dates is None and longest_gap(seconds) > DAY / 2:
        raise UserError("the times seem to pass midnight. Add a `date` column.")
    return seconds.reindex(clock.index)


def layouts(example: str) -> list[str]:
    """The formats that a time may be in."""
    with warnings.catch_warnings(action="ignore"):  # pandas warns of the order that it rules out
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    found = [guess for guess in guesses if guess and not guess.startswith("%Y")]
    dates = [f"%{a}{mark}%{b}{mark}%{y}" for a, b in ("md", "dm") for mark in "/.-" for y in "Yy"]
    hours = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
    every = [f"{date} {hour}" for date in ("%Y-%m-%d", "%Y/%m/%d", *dates) for hour in hours]
    fitting = [x for x in every if pd.notna(pd.to_datetime(example, format=x, errors="coerce"))]
    return ["ISO8601", *(fitting or found)]


def parse(text: pd.Series, layout: str) -> pd.Series:
    times = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
    return (times - EPOCH).dt.total_seconds()


def longest_gap(seconds: pd.Series) -> float:
    return float(np.diff(np.sort(seconds)).max(initial=0))
