"""Dates and times of day that are written out, as seconds since 1970."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from marl.core.errors import UserError

HOUR, DAY = 3600.0, 86_400.0
EPOCH = pd.Timestamp(0, tz="UTC")


def to_seconds(cells: pd.Series, layout: str = "") -> tuple[pd.Series, bool]:
    """A time with no zone is UTC. The flag says that the day and the month cannot be swapped."""
    text = cells.str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    readings = [parse(text, x) for x in (layout, *layouts(text.iloc[0])) if x]
    if layout and readings[0].notna().all():
        return readings[0], True
    whole = sorted((seconds for seconds in readings if seconds.notna().all()), key=longest_gap)
    if not whole:
        row = max(readings, key=pd.Series.count).isna().idxmax()
        raise UserError(
            f"row {row}: time should be like 2025-06-01T10:00:30Z, and alike in every row,"
            f" not '{cells[row]:.40}'."
        )
    # Days and months that may be swapped are settled if only one way leaves no day-long gap.
    seconds, other = whole[0], whole[-1]
    if longest_gap(seconds) > DAY and np.ptp(seconds - other) > 0:
        row = (seconds - other).diff().abs().idxmax()
        raise UserError(
            f"row {row}: the date in '{cells[row]:.40}' may have its day or its month first."
            " Say which, as with --time-format '%d/%m/%Y %H:%M:%S'."
        )
    return seconds, seconds.equals(other) or np.ptp(seconds - other) > 0


def layouts(example: str) -> list[str]:
    """The formats that a time may be in."""
    with warnings.catch_warnings(action="ignore"):  # pandas warns of the order that it rules out
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    found = [guess for guess in guesses if guess and not guess.startswith("%Y")]
    dates = [f"%{a}{mark}%{b}{mark}%{y}" for a, b in ("md", "dm") for mark in "/.-" for y in "Yy"]
    dates += ["%d%m%y"] if len(example.split()[0]) == 6 else []  # NMEA's
    hours = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
    every = [f"{date} {hour}" for date in ("%Y-%m-%d", "%Y/%m/%d", *dates) for hour in hours]
    fitting = [x for x in every if pd.notna(pd.to_datetime(example, format=x, errors="coerce"))]
    return ["ISO8601", *(fitting or found)]


def parse(text: pd.Series, layout: str) -> pd.Series:
    try:
        times = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
    except ValueError as error:
        raise UserError(f"--time-format: {error}.") from error
    return (times - EPOCH).dt.total_seconds()


def longest_gap(seconds: pd.Series) -> float:
    return float(np.diff(np.sort(seconds)).max(initial=0))
