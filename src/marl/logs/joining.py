"""The place of each range, from fixes that may have been taken at other times."""

import numpy as np
import pandas as pd

from marl.core.errors import UserError, notice
from marl.logs.cells import refuse
from marl.logs.dates import DAY, HOUR
from marl.logs.fixes import Fixes, one_vehicle, repeats
from marl.logs.times import UNIX, Times

MOST_DAYS = 400
ZONE = HOUR / 2  # time zones differ by multiples of this
ALIKE = 300.0  # seconds, within which two files start or end together


def same_day(ranges: Times, fixes: Times, offset: float | None) -> pd.Series:
    """The fixes' times, moved by whole days to meet the ranges' if either has no sure date."""
    wanted, times = ranges.seconds.to_numpy() + (offset or 0), np.sort(fixes.seconds)
    moved = 0.0
    if not (ranges.dated and fixes.dated) and max(wanted.max(), times[-1]) > 0:
        if offset is None and 0 <= wanted.min() < 1 < UNIX < times[0]:
            raise UserError(
                "the ranges' times count from 0, and the positions' are dates. Give the second of"
                " the day at which the log starts, in UTC, as --clock-offset."
            )
        days = np.unique(times // DAY)[:MOST_DAYS] - np.median(wanted) // DAY
        days = np.unique(np.r_[days - 1, days, days + 1])
        near = [np.searchsorted(times, wanted + DAY * day + [[-ALIKE], [ALIKE]]) for day in days]
        met = np.array([(after > before).sum() for before, after in near])
        if (met > 0.9 * met.max()).sum() > 1 and met[days == 0].sum() < met.max():
            raise UserError("the positions cover these hours on several days. Add a `date` column.")
        nearest = round((np.median(times) - np.median(wanted)) / DAY)
        moved = DAY * (min(days[met == met.max()], key=abs) if met.any() else nearest)

    early, late = times[0] - moved - wanted.min(), times[-1] - moved - wanted.max()
    zone = ZONE * round((early + late) / 2 / ZONE)
    side = "after" if early > 0 else "before"
    if offset is None and zone and max(abs(early - zone), abs(late - zone)) < ALIKE:
        raise UserError(
            f"the positions start and end {abs(zone) / HOUR:g} h {side} the ranges,"
            f" as in another time zone. Give --clock-offset {zone:.0f} if so, or"
            " --clock-offset 0."
        )
    if times[0] - moved > wanted.max() or times[-1] - moved < wanted.min():
        raise UserError(
            f"the positions start {abs(early):,.0f} s {side} the ranges, and cover none of them."
            " If the clocks differ, give --clock-offset SECONDS."
        )
    return fixes.seconds - moved


def place(
    rows: pd.DataFrame, source: pd.DataFrame, offset: float | None
) -> tuple[pd.DataFrame, Fixes | None]:
    """Fill in `x` and `y` from `source`, which may be the rows themselves, and add `doubted`."""
    places = one_vehicle(source["time"], source["x"] + 1j * source["y"])
    own = rows["x"] + 1j * rows["y"] if source is rows else pd.Series(np.nan, rows.index, complex)
    if places is None:
        if source is not rows or offset:
            raise UserError("the positions should be of one vehicle, at two times or more.")
        refuse(rows["range"].notna() & own.isna(), "there is a range but no position")
        return rows, None
    stale, doubted = repeats(places)
    fixes, times = Fixes(places[~stale] if (~stale).sum() > 1 else places), rows["time"].to_numpy()
    kept = own.notna() & ~rows["time"].isin(places.index[stale]) & (not offset)
    found = own.where(kept, fixes.at(times + (offset or 0)))
    lost = rows["range"].notna() & found.isna()
    if lost.sum() == rows["range"].count():
        raise UserError(f"no range has a position within {fixes.longest:g} s on both sides.")
    if lost.any():
        notice(
            f"Warning: {lost.sum():,} range(s), from row {lost.idxmax()}, are left out. They have"
            f" no new position within {fixes.longest:g} s on both sides."
        )
    on_either_side = np.interp(times + (offset or 0), doubted.index, doubted > 0) > 0
    runs = doubted.where(doubted > 0).ffill().bfill().fillna(0)
    nearest = np.minimum(runs.index.searchsorted(times + (offset or 0)), len(runs) - 1)
    return rows.assign(
        x=found.to_numpy().real,
        y=found.to_numpy().imag,
        range=rows["range"].mask(lost),
        doubted=on_either_side * runs.to_numpy()[nearest],
    ), fixes
