"""A user's log of ranges as a checked table, in metres and seconds and in order of time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from marl.core.errors import UserError, suggest
from marl.logs.cells import LARGEST, refuse
from marl.logs.columns import (
    NO_VALUE,
    PLACE,
    RANGE,
    TIME,
    parse_columns,
    read_roles,
    read_values,
)
from marl.logs.fixes import Fixes
from marl.logs.joining import place, same_day
from marl.logs.receivers import read_fixes
from marl.logs.table import read_text
from marl.logs.times import FORMATS, Times, read_times
from marl.onboard.grid import REACH, Grid

SOUND_SPEED = 1500.0
TRUTHS = ("true_x", "true_y"), ("true_lat", "true_lon")


@dataclass(frozen=True)
class Log:
    """`rows` has `time`, `x`, `y`, `range`, `depth` and `target`, by row number in the file.

    `range` is NaN where none arrived, `depth` where it is unknown, and `target` is "" if the file
    has none. It may also have `true_x` and `true_y`; `clock`, the time as it was written; and
    `doubted`, which numbers the runs of rows in which the receiver may have frozen.
    """

    rows: pd.DataFrame
    grid: Grid | None  # if the file is in degrees
    fixes: Fixes | None = None  # if they are of one vehicle, whose clock may not be the ranges'


def read_log(
    path: Path,
    depth: float | None = None,
    columns: str = "",
    sound_speed: float = SOUND_SPEED,
    turnaround: float = 0.0,
    positions: Path | None = None,
    time_format: str = "",
    clock_offset: float | None = None,
) -> Log:
    headings = parse_columns(columns)
    if depth is not None and not 0 <= depth < LARGEST:
        raise UserError(f"--depth: should be metres below the surface, not {depth:g}.")
    if not 100 <= sound_speed <= 10_000:
        raise UserError(f"--sound-speed: should be in m/s, such as 1500, not {sound_speed:g}.")
    if not 0 <= turnaround < LARGEST:
        raise UserError(f"--turnaround: should be 0 or more seconds, not {turnaround:g}.")
    if time_format and time_format not in FORMATS and "%" not in time_format:
        raise UserError(
            f"--time-format: '{time_format}' is unknown. {suggest(time_format, FORMATS)}"
        )
    if not abs(clock_offset or 0) < LARGEST:
        raise UserError(f"--clock-offset: should be seconds, not {clock_offset:g}.")
    with naming(positions):
        other = positions and read_positions(positions, headings, time_format)
    with naming(path):
        optional = ["target", "date", *TRUTHS[0], *TRUTHS[1], *["depth"] * (depth is None)]
        needs = (TIME, RANGE) if other else (TIME, PLACE, RANGE)
        cells, units = read_roles(path, headings, needs, optional)
        cells = with_one_truth(cells, in_degrees="lat" in (other[0] if other else cells))
        rows = read_ranges(cells, units, depth, sound_speed, turnaround)
        times = timed(rows, cells, units, time_format)
        source = other[0].assign(time=same_day(times, other[1], clock_offset)) if other else rows
        grid = lay_grid(rows, source) if "lat" in source else None
        rows, fixes = place(rows, source, clock_offset)
        return Log(arrange(rows), grid, fixes if clock_offset is None else None)


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def read_positions(
    path: Path, headings: dict[str, str], time_format: str
) -> tuple[pd.DataFrame, Times]:
    if found := read_fixes(read_text(path, errors="replace")):
        fixes, dated = found
        drop_strays(fixes)
        return fixes, Times(fixes["time"], dated)
    cells, units = read_roles(path, headings, (TIME, PLACE), ["date"])
    if cells.empty:
        raise UserError("no row has a position.")
    fixes = read_values(cells, units)
    return fixes, timed(fixes, cells, units, time_format)


def with_one_truth(cells: pd.DataFrame, in_degrees: bool) -> pd.DataFrame:
    if len(cells.columns.intersection(TRUTHS[in_degrees])) == 1:
        raise UserError(f"the true position needs both {' and '.join(TRUTHS[in_degrees])}.")
    return cells.drop(columns=list(TRUTHS[not in_degrees]), errors="ignore")


def read_ranges(
    cells: pd.DataFrame,
    units: dict[str, str],
    depth: float | None,
    sound_speed: float,
    turnaround: float,
) -> pd.DataFrame:
    if cells.empty:
        raise UserError("no row has a range.")
    rows = read_values(cells, units)
    if "depth" not in rows:
        rows["depth"] = np.nan if depth is None else depth
    if rows["depth"].max() <= 0:  # a height
        rows["depth"] = rows["depth"].abs()
    refuse(rows["depth"] < 0, "depth is negative, but it counts metres below the surface")
    if "travel_time" in rows:
        rows["range"] = from_travel_times(rows.pop("travel_time"), sound_speed, turnaround)
    rows["range"] = rows["range"].where(rows["range"] >= 0)
    arrived = rows["range"].notna()
    if not arrived.any():
        raise UserError("no row has a range.")
    rows["target"] = read_names(cells["target"], arrived) if "target" in cells else ""
    refuse(arrived & rows["target"].isna(), "there is a range but no target")
    for role, other in (("x", "y"), ("y", "x"), ("lat", "lon"), ("lon", "lat")):
        if role in rows:
            half = rows[role].isna() & rows[other].notna()
            refuse(arrived & half, f"there is a range but no {role}")
    return rows


def read_names(cells: pd.Series, arrived: pd.Series) -> pd.Series | str:
    """A word such as `NA` names a target if it has a range, and is otherwise a blank."""
    cells = cells.mask(cells.isin(NO_VALUE - set(cells[arrived])))
    if cells.isna().all():
        return ""
    names = cells.str.split().str.join(" ")
    return names.dropna().iloc[0] if names.nunique() == 1 else names


def from_travel_times(seconds: pd.Series, sound_speed: float, turnaround: float) -> pd.Series:
    one_way = (seconds - turnaround).where(seconds > turnaround) / 2  # modems log 0 for no reply
    if seconds.count() and not one_way.count():
        raise UserError(f"no travel time is over the turnaround of {turnaround:g} seconds.")
    if one_way.dropna().size and one_way.median() > 20:  # sound would have gone 30 km
        raise UserError(
            f"travel_time should be seconds, but is about {seconds.median():g}. Put another unit"
            " in its heading, as in `travel_time (ms)`."
        )
    return sound_speed * one_way


def timed(rows: pd.DataFrame, cells: pd.DataFrame, units: dict[str, str], form: str) -> Times:
    """Put seconds in `time`, and keep as `clock` any text that they differ from."""
    places = pd.Series(np.nan, rows.index, complex)
    if "x" in rows:
        places = rows["x"] + 1j * rows["y"]
    elif "lat" in rows:
        x, y = drop_strays(rows).to_metres(rows["lat"].to_numpy(), rows["lon"].to_numpy())
        places[:] = x + 1j * y
    times = read_times(cells, rows.get("time"), units["time"], form, places)
    if not times.seconds.equals(rows.get("time")):
        rows["time"], rows["clock"] = times.seconds, cells["time"]
    return times


def drop_strays(rows: pd.DataFrame) -> Grid:
    """Blank the positions that are far from the rest, and give a grid in the middle of those."""
    placed = rows[["lat", "lon"]].notna().all(axis="columns")
    unfixed = (rows["lat"] == 0) & (rows["lon"] == 0)  # as a receiver without a fix gives
    heard = rows["range"].notna() if "range" in rows else pd.Series(False, rows.index)
    good = placed & ~unfixed
    if not good.any():
        raise UserError("no row has a position.")
    fixes = rows[good & heard if (good & heard).any() else good].sort_values("lat")
    grid = Grid(*fixes[["lat", "lon"]].iloc[len(fixes) // 2])
    stray = ~grid.reaches(rows["lat"], rows["lon"])
    refuse(stray & good & heard, f"the position is over {REACH / 1000:g} km from the rest")
    rows.loc[stray, ["lat", "lon"]] = np.nan
    return grid


def lay_grid(rows: pd.DataFrame, source: pd.DataFrame) -> Grid:
    """Replace degrees by metres from the fix that is nearest in time to the first range."""
    first = rows["time"][rows["range"].notna()].idxmin()
    apart = (source["time"] - rows["time"][first]).abs()[source["lat"].notna()]
    origin = first if source is rows and first in apart else apart.idxmin()
    grid = Grid(*source.loc[origin, ["lat", "lon"]])
    for table, prefix in ((source, ""), (rows, "true_")):
        if f"{prefix}lat" in table:
            lat, lon = (table.pop(prefix + role).to_numpy() for role in ("lat", "lon"))
            table[f"{prefix}x"], table[f"{prefix}y"] = grid.to_metres(lat, lon)
    return grid


def arrange(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.dropna(subset="target").sort_values("time", kind="stable")
    rows["depth"] = rows.groupby("target")["depth"].ffill()
    if np.ptp(rows.loc[rows["range"].notna(), ["x", "y"]].to_numpy(), axis=0).max() < 1:
        raise UserError(
            "all the ranges come from within 1 m, which cannot fix a target. x and y should be"
            " metres, not degrees or kilometres. For degrees, use --columns lat=NAME,lon=NAME."
        )
    return rows
