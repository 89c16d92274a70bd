"""Latitudes and longitudes, as receivers and navigators write them."""

import re

import numpy as np
import pandas as pd

from marl.logs.cells import refuse
from marl.logs.table import SECONDS, unit_of

ANGLES = ("lat", "lon", "true_lat", "true_lon")
SIDES = {"lat": "NS", "lon": "EW"}  # the positive one first
WORDS = {"NORTH": "N", "SOUTH": "S", "EAST": "E", "WEST": "W"}
SIDE_HEADING = r"hemi|^(lat|lon|lng)|^(n.?s|e.?w|north.?south|east.?west)"
NUMBER = r"\d+(?:\.\d*)?"
MARK = "[\\s°ºD:'\"\u2019\u201d\u2032\u2033-]"
ANGLE = (
    rf"^(?P<before>[NSEW])?\s*(?P<sign>[+-])?(?P<degrees>{NUMBER}(?:E[+-]\d+)?)"
    rf"(?:{MARK}+(?P<minutes>{NUMBER})(?:{MARK}+(?P<seconds>{NUMBER}))?)?"
    rf"{MARK}*(?P<after>[NSEW])?$"
)


def whole_angle(role: str, cells: pd.DataFrame, places: list[int]) -> pd.Series | None:
    """One text from the columns at `places`, with its hemisphere. None if they are rivals."""
    sides = SIDES[role[-3:]]
    letters: dict[int, pd.Series] = {}
    for index, heading in enumerate(cells.columns):
        # A status may be `N` too, so the column must be beside the angle or be named for it.
        named = role in SIDES and re.search(SIDE_HEADING, heading.lower())
        if index == places[-1] + 1 or index in places or named:
            side = hemispheres(cells.iloc[:, index], sides)
            letters |= {} if side is None else {index: side}
    places = [index for index in places if index not in letters] or places
    first, *others = (unit_of(cells.columns[index]) for index in places)
    if [SECONDS.get(unit) for unit in others] not in ([], [60], [60, 1]):
        return None
    text = cells.iloc[:, places[0]]
    for index in places[1:]:
        text = text + " " + cells.iloc[:, index]
    if letters:
        return text + " " + letters[min(letters, key=lambda index: abs(index - places[-1] - 0.9))]
    if first.upper() == sides[1]:  # `lon (°W)`
        return ("-" + text.str.lstrip("+")).str.replace("--", "")
    return text


def hemispheres(column: pd.Series, sides: str) -> pd.Series | None:
    """A letter of `sides` for each row, if that is what the column holds."""
    letters = {}
    for cell in column.dropna().unique():
        word = WORDS.get(cell.upper(), cell.upper())
        if not re.fullmatch("[NS]?[EW]?", word) or not set(word) & set(sides):
            return None
        letters[cell] = word.strip("NS" if sides == "EW" else "EW")
    return column.map(letters).ffill().bfill() if letters else None


def is_spelled(text: pd.Series) -> bool:
    """Whether a column has hemispheres or minutes, and so is more than numbers."""
    signs = r"(?i)^[NSEW]|[NSEW]$|[°º:]|\d[\s'D-]+\d\d?(?:\D|$)"
    return bool(text.dropna().str.contains(signs).any())


def to_degrees(cells: pd.DataFrame, numbers: pd.DataFrame) -> pd.DataFrame:
    """A latitude and a longitude. `numbers` has the columns that are not spelled out."""
    angles = pd.DataFrame({x: numbers[x] if x in numbers else spelled(cells[x]) for x in cells})
    sizes = angles.abs()
    lat, lon = sizes[sizes > 0].median()
    # NMEA packs degrees and minutes as ddmm.mm, and some programs pack the seconds too.
    padded = cells.iloc[:, 0].dropna().str.match(r"\D*00\d\d[.,]").mean() > 0.5
    lettered = cells.iloc[:, 1].dropna().str.contains("[EW]$").any()
    if lat > 90 or lon > (180 if lettered else 360) or padded:
        has_seconds = lat > 9000 or lon > 36_000
        seconds = sizes % 100 if has_seconds else 0 * sizes
        degrees, minutes = divmod(sizes // 100 if has_seconds else sizes, 100)
        sizes = (degrees + minutes / 60 + seconds / 3600).where((minutes <= 60) & (seconds <= 60))
    for role, most in zip(cells, (90, 360), strict=True):
        refuse_angles(cells[role], ~(sizes[role] <= most))
    return sizes * np.sign(angles)


def spelled(cells: pd.Series) -> pd.Series:
    text = cells.str.upper().replace(WORDS | {"−": "-"}, regex=True)
    # A comma marks decimals, unless a point does.
    text = text.str.replace(r",(?=.*\.)", "", regex=True).str.replace(",", ".")
    parts = text.str.extract(ANGLE)
    degrees, minutes, seconds = (parts[x].astype(float) for x in ("degrees", "minutes", "seconds"))
    positive, negative = tuple(SIDES[str(cells.name)[-3:]])
    side, minus = parts["before"].fillna(parts["after"]), parts["sign"] == "-"
    wrong = degrees.isna() | (minutes > 60) | (seconds > 60) | (minus & (side == positive))
    wrong |= (minutes.notna() & (degrees % 1 > 0)) | (seconds.notna() & (minutes % 1 > 0))
    refuse_angles(cells, wrong | (side.notna() & ~side.isin([positive, negative])))
    size = degrees + minutes.fillna(0) / 60 + seconds.fillna(0) / 3600
    return size.mask(minus | (side == negative), -size)


def refuse_angles(cells: pd.Series, wrong: pd.Series) -> None:
    wrong = wrong & cells.notna()
    side = SIDES[str(cells.name)[-3:]][1]
    refuse(
        wrong,
        f"{cells.name} should be degrees, like -41.205, 41 12.3 {side} or 4112.3 {side}, and alike"
        f" in every row, not '{cells[wrong.idxmax()]!s:.40}'",
    )
