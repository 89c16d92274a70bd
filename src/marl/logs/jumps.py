"""Clocks that wrap, restart or are set, told from rows that are merely out of order.

The vehicle's places, which are complex, are the witness: it does not leap when its clock does.
"""

import numpy as np
import pandas as pd

from marl.core.errors import UserError, notice
from marl.core.spaces import Array
from marl.logs.dates import DAY, longest_gap
from marl.logs.fixes import usual_interval

WEEK = 7 * DAY
YEARS = 1e8  # seconds. A clock that reads less has not been set
BOOT = 600.0  # seconds. A clock that reads less may have just started
NEAR = 5.0  # metres: no further than a still receiver wanders
LEAST_RISE = 120.0  # seconds
MOST_JUMPS = 200
AS_WRITTEN = "If the times are right, give --time-format seconds."


def unwrap(seconds: pd.Series, period: float, places: pd.Series) -> pd.Series:
    """With no `period`, they may be seconds of the day or of the GPS week, or may never wrap."""
    known, period = period > 0, period or (DAY if seconds.max() <= DAY else WEEK)
    turns = -(seconds.diff().fillna(0) / period).round()
    gap = seconds.min() + period - seconds.max()
    if not turns.any() or gap < 0:
        return seconds
    # A step forwards may be a long pause, unless the times meet across the end of the period.
    fell = turns.max() > 0 and (known or gap < min(DAY / 4, longest_gap(seconds)))
    if gap > 10 * usual_interval(seconds) and not fell:
        return seconds
    unwrapped = seconds + period * (turns.cumsum() - turns.cumsum().min())
    return seconds if length(places, unwrapped) > 1.5 * length(places, seconds) else unwrapped


def length(places: pd.Series, order: pd.Series) -> float:
    """How far the vehicle would have gone, if this were the order of the rows."""
    path = places.to_numpy()[np.argsort(order.to_numpy(), kind="stable")]
    return float(abs(np.diff(path[~np.isnan(path)])).sum())


def spread_in_minutes(seconds: pd.Series, places: pd.Series) -> pd.Series:
    """A spreadsheet may cut off the seconds. The rows of each minute then share it evenly."""
    moved = places.ne(places.shift())
    legs = np.diff(places[moved].dropna())
    onward = len(legs) > 2 and np.median((legs[1:] * legs[:-1].conj()).real) > 0  # one vehicle
    shared = seconds[moved].duplicated().mean() > 0.25
    if not (onward and shared and (seconds % 60 == 0).all() and seconds.is_monotonic_increasing):
        return seconds
    notice("The times have no seconds, so the rows of each minute are spread evenly over it.")
    turn = moved.groupby(seconds).cumsum()
    count = turn.groupby(seconds).transform("max")
    usual = count.median()
    turn += (usual - count).clip(lower=0) * (seconds == seconds.iloc[0])  # the log starts late
    return seconds + 60 * (turn - 1).clip(lower=0) / count.clip(lower=usual)


def close_jumps(seconds: pd.Series, places: pd.Series, targets: pd.Series | None) -> pd.Series:
    """Carry the time on across each jump. The stretch with the latest times keeps its own."""
    times, path, usual = seconds.to_numpy(), places.to_numpy(), usual_interval(seconds)
    steps = np.diff(times)
    falls = np.flatnonzero(steps < -usual) + 1
    if len(falls) > min(1 + len(times) / 10, MOST_JUMPS):  # the rows are in no order
        return seconds
    longest = np.argsort(-steps)[:MOST_JUMPS]
    rises = longest[steps[longest] > max(LEAST_RISE, 10 * usual)] + 1
    file_order = pd.Series(np.arange(len(times)))
    sortable = 0 < length(places, seconds) <= 1.0001 * length(places, file_order)
    names = np.zeros(len(times)) if targets is None else pd.factorize(targets)[0]
    shifts = np.zeros(len(times))
    for seam in np.union1d(falls, rises):
        start, end = falls[falls < seam].max(initial=0), falls[falls > seam].min(initial=len(times))
        before, after, step = slice(start, seam), slice(seam, end), steps[seam - 1]
        row, usual = seconds.index[seam], usual_interval(times[before]) or usual
        pause, slip = crossing(times[before], path[before], times[after], path[after], usual)
        if abs(step) > YEARS > min(times[seam - 1], times[seam]):
            jumped = True
        elif step > 0:  # a silence is likelier, unless the vehicle is just where it would have been
            jumped = slip < 0.15 and pause == usual
        elif sortable or not np.isin(names[after], names[before]).any():
            jumped = False
        else:
            jumped = slip < 1 and pause < 6 * usual
            if not jumped and may_restart(times[before], times[after], np.isnan(path).all()):
                raise UserError(
                    f"row {row}: the time jumps back by {-step:,.0f} s. If the clock restarted, the"
                    f" length of the break is unknown, so split the log there. {AS_WRITTEN}"
                )
        if jumped:
            shifts[seam:] += pause - step
            notice(
                f"The clock jumps by {step:,.0f} s at row {row}, where {pause:.0f} s are taken to"
                f" have passed. {AS_WRITTEN}"
            )
    return seconds + (shifts - shifts[times.argmax()])


def crossing(
    times: Array, path: Array, later_times: Array, later_path: Array, usual: float
) -> tuple[float, float]:
    """The seconds between two stretches, going by the way made, and how far off course it is.

    That slip is a share of the way. It is infinite if the places cannot tell.
    """
    ends, starts = np.flatnonzero(~np.isnan(path))[-2:], np.flatnonzero(~np.isnan(later_path))[:2]
    if len(ends) < 2 or len(starts) < 2:
        return usual, np.inf
    way = later_path[starts[0]] - path[ends[-1]]
    seconds = np.ptp(times[ends]) + np.ptp(later_times[starts])
    legs = np.diff(path[ends])[0] + np.diff(later_path[starts])[0]
    if not (way and legs and seconds) or abs(legs) < 0.1 * seconds:  # it is not under way
        return usual, 0.5 if abs(way) < NEAR else np.inf
    whole = abs(way / legs) * seconds
    pause = whole - (times[-1] - times[ends[-1]]) - (later_times[starts[0]] - later_times[0])
    pause = usual if abs(pause - usual) < usual / 4 else max(pause, 0)
    return pause, abs(way / abs(way) - legs / abs(legs))


def may_restart(before: Array, after: Array, placeless: bool) -> bool:
    """Whether a step back is not plainly to another vehicle's rows, or to rows sent again."""
    if len(after) < 3 or len(before) < 3:
        return False
    if placeless:
        return bool(after[-1] > before[0] and not np.isin(after[:3], before).all())
    return bool(after[0] < BOOT and abs(after[-1] - before[-1]) > 0.1 * np.ptp(before))
