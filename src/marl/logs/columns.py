"""Which column of a table plays which role, and the values in them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from marl.core.errors import UserError, suggest
from marl.logs.angles import ANGLES, is_spelled, to_degrees, whole_angle
from marl.logs.cells import refuse, to_numbers
from marl.logs.table import METRES, SECONDS, name_and_unit, plain, read_table

# The roles that hold numbers. Bare headings in `--columns` take them in this order.
UNITS = (
    {"time": "seconds"}
    | dict.fromkeys(("x", "y", "range", "depth", "true_x", "true_y"), "metres")
    | dict.fromkeys(ANGLES, "degrees")
    | {"travel_time": "seconds"}
)
ROLES = (*UNITS, "target", "date")
OTHER_NAMES = {
    "time": ("timestamp", "datetime", "date_time", "utc"),
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
}
# A need is met by one of its sets of roles. If a table has both, the first counts.
Need = Sequence[Sequence[str]]
TIME: Need = (("time",),)
PLACE: Need = (("x", "y"), ("lat", "lon"))
RANGE: Need = (("range",), ("travel_time",))
NO_VALUE = {"NA", "N/A", "#N/A", "#NA", "#N/A N/A", "<NA>", "NaN", "-NaN", "NULL", "None"}
NO_VALUE |= {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
NO_VALUE |= {case(word) for word in NO_VALUE for case in (str.lower, str.upper)}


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


def read_roles(
    path: Path, named: Mapping[str, str], needs: Sequence[Need], optional: Collection[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A column of text for each role that will be used, and the unit in its heading."""
    taken = set(map(plain, named.values()))
    names = {
        role: [name for name in (role, *OTHER_NAMES.get(role, ())) if name not in taken]
        for role in ROLES
    }
    for role, heading in named.items():
        # Two files share `--columns`, and only one of them may need it for the time or the date.
        shared = role in ("time", "date") and not (PLACE in needs and RANGE in needs)
        names[role] = [plain(heading), *(names[role] if shared else ())]
    row, cells = read_table(path, {name for role in UNITS for name in names[role]})
    # `depth_min` is no depth in minutes.
    lengths = {name for role in UNITS if UNITS[role] == "metres" for name in names[role]}
    parts = list(map(name_and_unit, cells.columns))
    present = ["" if name in lengths and unit in SECONDS else name for name, unit in parts]
    found = {role: name for role in ROLES for name in reversed(names[role]) if name in present}

    roles = [role for role in named if role in optional and (role != "date" or PLACE in needs)]
    for need in needs:
        # Roles that the user named come first, and then those that the file has.
        roles += max(need, key=lambda x: (len(named.keys() & x), len(found.keys() & x)))
    for role in roles:
        if role not in found:
            raise UserError(
                f"there is no column '{named.get(role, role)}' in row {row}, which has:"
                f" {', '.join(filter(None, cells.columns)):.200}. Name your own headings with"
                f" --columns {role}=NAME"
                + (", or give --positions FILE." if role == "x" and RANGE in needs else ".")
            )

    picked, units, values = {}, {}, cells.mask(cells.isin(NO_VALUE))
    for role in (role for role in found if role in roles or role in optional):
        places = [index for index, name in enumerate(present) if name == found[role]]
        if role in ANGLES and (angle := whole_angle(role, values, places)) is not None:
            picked[role] = angle
            continue
        if len({parts[index] for index in places}) < len(places):
            raise UserError(f"row {row} has {len(places)} columns named '{found[role]}'.")
        # The same value may come in several units.
        wanted = name_and_unit(named.get(role, role))
        index = next((index for index in places if parts[index] == wanted), places[0])
        picked[role] = (cells if role == "target" else values).iloc[:, index]
        units[role] = parts[index][1]
    table = pd.DataFrame(picked)
    return table.dropna(how="all", subset=[role for role in table if role in UNITS]), units


def read_values(cells: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """Metres, seconds and decimal degrees. `time` is left as a bare number, if it is one."""
    refuse(cells["time"].isna(), "time is blank")
    spelled = [role for role in ANGLES if role in cells and is_spelled(cells[role])]
    if cells["time"].str.contains(r":|\dT\d").mean() > 0.5:
        spelled.append("time")
    rows = to_numbers(cells[[x for x in cells if x in UNITS and x not in spelled]], UNITS)
    for role in rows.columns.drop(["time", *ANGLES], errors="ignore"):
        rows[role] *= (METRES if UNITS[role] == "metres" else SECONDS).get(units[role], 1)
    for pair in (ANGLES[:2], ANGLES[2:]):
        if all(role in cells for role in pair):
            rows[list(pair)] = to_degrees(cells[list(pair)], rows)
    return rows
