"""What a column of times counts: which unit, and from when. Places are complex, in metres."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from marl.core.errors import UserError, notice
from marl.logs.cells import refuse
from marl.logs.dates import DAY, HOUR, parse, to_seconds
from marl.logs.fixes import FASTEST_BOAT, by_time, usual_interval
from marl.logs.jumps import close_jumps, spread_in_minutes, unwrap
from marl.logs.table import SECONDS

FORMATS = ("seconds", "milliseconds", "minutes", "hours", "days", "hhmmss")
TIME_OF_DAY = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm]|Z|UTC|[+-]\d\d:?\d\d)?"
SLOWEST_BOAT = 0.02  # m/s, at its fastest
MOST_VEHICLES = 8
SPREADSHEET_1970 = 25_569  # a spreadsheet counts days from 1900
UNIX = 1e8  # a count of seconds beyond this is from 1970


@dataclass(frozen=True)
class Times:
    seconds: pd.Series
    dated: bool  # they surely count from 1970. Others may be whole days out


def read_times(
    cells: pd.DataFrame, numbers: pd.Series | None, unit: str, form: str, places: pd.Series
) -> Times:
    """`unit` is from the heading, and `form` is `--time-format`, which rules out jumps."""
    text, period, dated = cells["time"], 0.0, False
    if numbers is not None and "%" in form and parse(text, form).notna().all():
        numbers = None
    if numbers is not None:
        unit = unit if unit in (*SECONDS, "hhmmss") else form if form in FORMATS else ""
        seconds, period = from_numbers(text, numbers, unit, places)
        dated = seconds.max() > UNIX
    elif text.str.fullmatch(r"\d\d:\d\d[.,]\d+").all():  # a spreadsheet hides the hour so
        seconds, period = to_seconds("1970-01-01 00:" + text)[0], HOUR
    elif text.str.fullmatch(TIME_OF_DAY).all():
        seconds, period = to_seconds("1970-01-01 " + text)[0], DAY
    else:
        seconds, dated = to_seconds(text, form if "%" in form else "")

    if "date" in cells and cells["date"].notna().any() and not dated and seconds.max() <= DAY:
        seconds, dated = on_dates(seconds, cells["date"].ffill().bfill(), period, form, places)
    elif period or form not in FORMATS or unit != "seconds":
        seconds = unwrap(seconds, period, places)
    if numbers is None:
        seconds = spread_in_minutes(seconds, places)
    if form not in FORMATS:
        seconds = close_jumps(seconds, places, cells.get("target"))
    return Times(seconds, dated)


def on_dates(
    seconds: pd.Series, dates: pd.Series, period: float, form: str, places: pd.Series
) -> tuple[pd.Series, bool]:
    dates = dates.str.replace(r"^(?=\d{5}$)", "0", regex=True)  # a spreadsheet drops ddmmyy's zero
    dates = dates.str.replace(r"[ T]0?0:00(:00)?$", "", regex=True)
    layout = form.partition(" %H")[0].partition(" %I")[0] + " %H:%M" if "%" in form else ""
    # Bare seconds may run on through midnight, and then the dates add nothing.
    steps = seconds.diff()[dates != dates.shift()]
    if period or not steps.between(0, 10 * usual_interval(seconds)).any():
        with suppress(*(() if period else (UserError,))):
            midnights, dated = to_seconds(dates + " 00:00", layout)
            if dates.nunique() == 1:  # a logger may keep the date on which it started
                seconds = unwrap(seconds, period, places)
            return midnights + seconds, dated
    return unwrap(seconds, period, places), False


def from_numbers(
    text: pd.Series, numbers: pd.Series, unit: str, places: pd.Series
) -> tuple[pd.Series, float]:
    """Seconds, and the period after which they are known to start again, or 0."""
    if not unit:
        for digits, layout in ((14, "%Y%m%d%H%M%S"), (12, "%y%m%d%H%M%S")):
            if numbers.between(1.9 * 10 ** (digits - 1), 10**digits).all():
                stamps = parse(numbers.astype("int64").astype(str), layout)
                if stamps.notna().all():
                    return stamps + numbers % 1, 0
        if numbers.max() > 1000 * UNIX:  # Unix time in milliseconds, microseconds or nanoseconds
            return numbers / 1000 ** (np.log10(numbers.max() / UNIX) // 3), 0
        unit = "hhmmss" if is_hhmmss(text, numbers) else unit_by_pace(numbers, places)
    if unit == "hhmmss":
        refuse(from_hhmmss(numbers).isna(), "time should be like 235959.5")
        return from_hhmmss(numbers), DAY
    if unit == "days" and numbers.min() > SPREADSHEET_1970:
        numbers = numbers - SPREADSHEET_1970
    return (numbers if SECONDS[unit] == 1 else (numbers * SECONDS[unit]).round(3)), 0


def from_hhmmss(numbers: pd.Series) -> pd.Series:
    hours, minutes, seconds = numbers // 10_000, numbers // 100 % 100, numbers % 100
    fits = numbers.between(0, 240_000) & (minutes < 60) & (seconds < 60)
    return (HOUR * hours + 60 * minutes + seconds).where(fits).round(6)


def is_hhmmss(text: pd.Series, numbers: pd.Series) -> bool:
    clock = from_hhmmss(numbers)
    if clock.isna().any():
        return False
    padded = text.str.match(r"\d{6}(\D|$)").all() and text.str.startswith("0").any()
    # A count of seconds would not miss 60 to 99 so often.
    if padded or min((numbers // 100).nunique(), (numbers % 100 // 1).nunique()) >= 12:
        return True
    as_clock, as_count = unevenness(clock % DAY, DAY), unevenness(numbers, np.inf)
    if as_clock < as_count / 2 and numbers.nunique() >= 10:
        return True
    if as_count < as_clock / 2 or numbers.max() < 10_000 or (numbers // 100).nunique() == 1:
        return False
    if as_clock < as_count / 2:
        return True
    raise UserError(
        f"times such as '{text.iloc[-1]:.40}' may be NMEA's hhmmss or a count of seconds."
        " Say which, with --time-format hhmmss or --time-format seconds."
    )


def unevenness(seconds: pd.Series, period: float) -> float:
    gaps = np.diff(np.unique(seconds))
    gaps = np.minimum(gaps, period - gaps)
    return float(abs(np.log(gaps / np.median(gaps))).mean()) if len(gaps) else 0.0


def unit_by_pace(numbers: pd.Series, places: pd.Series) -> str:
    """Seconds, unless the vehicle would be flying or all but still."""
    interval = usual_interval(numbers)
    fixes = by_time(numbers, places)
    times, path = fixes.index.to_numpy(), fixes.to_numpy()
    # Several vehicles may take turns, so rows that are further apart are compared too.
    strides = range(1, min(MOST_VEHICLES + 1, len(fixes)))
    speeds = [abs(path[n:] - path[:-n]) / (times[n:] - times[:-n]) for n in strides]
    if speeds and min(map(np.median, speeds)) > FASTEST_BOAT:
        if interval < 0.1 and (numbers.between(30_000, 70_000) | numbers.between(0, 1)).all():
            notice("The times are a spreadsheet's day numbers, and are read as such.")
            return "days"
        if len(fixes) > 2 * MOST_VEHICLES:
            raise UserError(
                f"if the times are seconds, the vehicle moves at over {FASTEST_BOAT:g} m/s. Say"
                " what they count, with --time-format minutes, hours, days or seconds."
            )
    elif not speeds and numbers.between(30_000, 70_000).all() and 0 < interval < 0.01:
        return "days"
    still = interval >= 50 and 0 < speeds[-1].max() < SLOWEST_BOAT if speeds else interval >= 1000
    scheduled = interval >= 600 and DAY % round(interval, -1) == 0  # as a moored buoy's pings are
    if still and not scheduled and not numbers.between(10 * UNIX, 22 * UNIX).all():
        notice("The times are read as milliseconds. If they are not, give --time-format seconds.")
        return "milliseconds"
    return "seconds"
