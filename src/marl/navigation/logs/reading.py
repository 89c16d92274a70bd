"""A user's log of ranges as a checked table, in metres and seconds and in order of time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from marl.core.errors import UserError, notice, suggest
from marl.navigation.grid import REACH, Grid
from marl.navigation.logs.cells import DAY, LARGEST, is_clock, to_numbers, to_seconds
from marl.navigation.logs.table import plain, read_table

# The roles that hold numbers. Bare headings in `--columns` take them in this order.
UNITS = (
    {"time": "seconds"}
    | dict.fromkeys(("x", "y", "range", "depth", "true_x", "true_y"), "metres")
    | dict.fromkeys(("lat", "lon", "true_lat", "true_lon"), "decimal degrees")
    | {"travel_time": "seconds"}
)
ROLES = (*UNITS, "target", "date")
OTHER_NAMES = {
    "time": ("timestamp", "datetime", "date_time"),
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
}
# A log needs one set of roles from each line. If it has both, the first counts.
CHOICES = (
    (("time",),),
    (("x", "y"), ("lat", "lon")),
    (("range",), ("travel_time",)),
)
SOUND_SPEED = 1500.0


@dataclass(frozen=True)
class Log:
    """`rows` has `time`, `x`, `y`, `range`, `depth` and `target`, by row number in the file.

    `range` is NaN where none arrived, `depth` where it is unknown, and `target` is "" if the file
    has none. It may also have `true_x` and `true_y`, and `clock`: the time as it was written.
    """

    rows: pd.DataFrame
    grid: Grid | None  # if the file is in degrees


def read_log(
    path: Path,
    depth: float | None = None,
    columns: str = "",
    sound_speed: float = SOUND_SPEED,
    turnaround: float = 0.0,
) -> Log:
    headings = parse_columns(columns)
    if depth is not None and not 0 <= depth < LARGEST:
        raise UserError(f"--depth: should be metres below the surface, not {depth:g}.")
    if not 100 <= sound_speed <= 10_000:
        raise UserError(f"--sound-speed: should be in m/s, such as 1500, not {sound_speed:g}.")
    if not 0 <= turnaround < LARGEST:
        raise UserError(f"--turnaround: should be 0 or more seconds, not {turnaround:g}.")
    try:
        cells = read_roles(path, headings)
        if depth is not None:
            cells = cells.drop(columns="depth", errors="ignore")
        rows = read_values(cells)
        if "depth" not in rows:
            rows["depth"] = np.nan if depth is None else depth
        if "travel_time" in rows:
            rows["range"] = from_travel_times(rows.pop("travel_time"), sound_speed, turnaround)
        rows["range"] = rows["range"].where(rows["range"] >= 0)
        check(rows)
        grid = lay_grid(rows) if "lat" in rows else None
        return Log(arrange(rows), grid)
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


def read_roles(path: Path, named: dict[str, str]) -> pd.DataFrame:
    """A column of text for each role that will be used."""
    taken = set(map(plain, named.values()))
    names = {
        role: [name for name in (role, *OTHER_NAMES.get(role, ())) if name not in taken]
        for role in ROLES
    } | {role: [plain(heading)] for role, heading in named.items()}
    row, cells = read_table(path, {name for role in UNITS for name in names[role]})
    present = [plain(heading) for heading in cells.columns]
    found = {role: name for role in ROLES for name in reversed(names[role]) if name in present}

    roles = ["depth", "target", "date", *named]
    for choices in CHOICES:
        # Roles that the user named come first, and then those that the file has.
        roles += max(choices, key=lambda x: (len(named.keys() & x), len(found.keys() & x)))
    for role in (*named, *roles[3:]):
        if role not in found:
            raise UserError(
                f"there is no column '{named.get(role, role)}' in row {row}, which has:"
                f" {', '.join(filter(None, cells.columns)):.200}. Use metres and seconds, and name"
                f" your own headings with --columns {role}=NAME."
            )
    truth = ["true_lat", "true_lon"] if "lat" in roles else ["true_x", "true_y"]
    if len(found.keys() & truth) == 1:
        raise UserError(f"the true position needs both {' and '.join(truth)}.")
    used = {role: name for role, name in found.items() if role in (*roles, *truth)}
    for name in used.values():
        if present.count(name) > 1:
            raise UserError(f"row {row} has {present.count(name)} columns named '{name}'.")
    picked = pd.DataFrame({role: cells.iloc[:, present.index(name)] for role, name in used.items()})
    return picked.dropna(how="all", subset=[role for role in used if role in UNITS])


def read_values(cells: pd.DataFrame) -> pd.DataFrame:
    if cells.empty:
        raise UserError("no row has a range.")
    numeric = [role for role in cells if role in UNITS]
    if is_clock(cells["time"]):
        rows = to_numbers(cells[numeric].drop(columns="time"), UNITS)
        rows = rows.assign(time=to_seconds(cells["time"], cells.get("date")), clock=cells["time"])
    else:
        rows = to_numbers(cells[numeric], UNITS)
    named = "target" in cells and cells["target"].notna().any()
    return rows.assign(target=cells["target"].str.split().str.join(" ") if named else "")


def from_travel_times(seconds: pd.Series, sound_speed: float, turnaround: float) -> pd.Series:
    one_way = (seconds - turnaround).where(seconds > turnaround) / 2  # modems log 0 for no reply
    if seconds.count() and not one_way.count():
        raise UserError(f"no travel time is over the turnaround of {turnaround:g} seconds.")
    if one_way.dropna().size and one_way.median() > 20:  # sound would have gone 30 km
        raise UserError(f"travel_time should be seconds, but is about {seconds.median():g}.")
    return sound_speed * one_way


def refuse(rows: pd.Series, cause: str) -> None:
    if rows.any():
        raise UserError(f"row {rows.idxmax()}: {cause}.")


def check(rows: pd.DataFrame) -> None:
    refuse(rows["depth"] < 0, "depth is negative, but it counts metres below the surface")
    refuse(rows["time"].isna(), "time is blank")
    arrived = rows["range"].notna()
    if not arrived.any():
        raise UserError("no row has a range.")
    if rows["target"].nunique() == 1:
        rows["target"] = rows["target"].dropna().iloc[0]
    for role in rows.columns.intersection(["x", "y", "lat", "lon", "target"]):
        refuse(arrived & rows[role].isna(), f"there is a range but no {role}")


def lay_grid(rows: pd.DataFrame) -> Grid:
    """Replace degrees by metres from the first range."""
    for role, most in (("lat", 90), ("lon", 360), ("true_lat", 90), ("true_lon", 360)):
        if role in rows:
            refuse(rows[role].abs() > most, f"{role} should be in decimal degrees")
    heard = rows[rows["range"].notna()]
    middle = heard.sort_values("lat").iloc[len(heard) // 2]
    stray = ~Grid(middle["lat"], middle["lon"]).reaches(rows["lat"], rows["lon"])
    refuse(stray & rows["range"].notna(), f"the position is over {REACH / 1000:g} km from the rest")
    rows.loc[stray, ["lat", "lon"]] = np.nan  # a receiver without a fix gives 0, 0
    grid = Grid(*heard.loc[heard["time"].idxmin(), ["lat", "lon"]])
    for prefix in ("", "true_") if "true_lat" in rows else ("",):
        lat, lon = (rows.pop(prefix + role).to_numpy() for role in ("lat", "lon"))
        rows[f"{prefix}x"], rows[f"{prefix}y"] = grid.to_metres(lat, lon)
    return grid


def arrange(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.dropna(subset="target").sort_values("time", kind="stable")
    rows["depth"] = rows.groupby("target")["depth"].ffill()
    heard = rows[rows["range"].notna()]
    extent = np.ptp(heard[["x", "y"]].to_numpy(), axis=0).max()
    if extent < 1:
        raise UserError(
            "all the ranges come from within 1 m, which cannot fix a target. x and y should be"
            " metres, not degrees or kilometres. For degrees, use --columns lat=NAME,lon=NAME."
        )
    # A spreadsheet's bare date counts days from 1900. As seconds, the vehicle would be flying.
    first, last = heard["time"].iloc[[0, -1]]
    if "clock" not in rows and 30_000 < first < last < min(70_000, first + extent / 50):
        notice("The times are a spreadsheet's day numbers, and are read as such.")
        rows = rows.assign(clock=rows["time"], time=(rows["time"] * DAY).round(3))
    return rows
