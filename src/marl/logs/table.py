"""The cells of a table as people save it, found by the headings that are wanted."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from marl.core.errors import UserError

MOST_BYTES = 20_000_000
MOST_TITLE_LINES = 200
SEPARATORS = (";", "\t", "|", ",", " ")  # the later ones also occur inside cells
COMMENT = re.compile(r'\s*"?#(?!\d|N/A)')  # but `#3` and `#N/A` are cells
# A heading may carry its unit, as `range (m)` does. Any other unit leaves it unrecognised.
METRES = {"m": 1, "metres": 1, "meters": 1, "km": 1e3, "cm": 0.01, "mm": 1e-3}
METRES |= dict.fromkeys(("ft", "feet"), 0.3048)
SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "milliseconds": 1e-3, "us": 1e-6}
SECONDS |= {"min": 60, "minutes": 60, "h": 3600, "hours": 3600, "days": 86_400}
UNITS = "|".join([*METRES, *SECONDS, "deg", "degrees", "°", "utc", "hhmmss"])
UNIT = re.compile(rf"(.+?)[ _]*[(\[]?(?<![a-z])({UNITS})[)\]]?")
HEMISPHERE = re.compile(  # as in `lon (°W)`
    r"((?:true.)?(?:lat|latitude|lon|long|longitude|lng))[ _(\[]+(?:°|deg|degrees)?[ _]?"
    r"([nsew])(?:orth|outh|ast|est)?[)\]]?"
)


def name_and_unit(heading: str) -> tuple[str, str]:
    text = heading.strip().lower()[:200]
    found = HEMISPHERE.fullmatch(text) or UNIT.fullmatch(text)
    name, unit = found.groups() if found else (text, "")
    return "_".join(name.split()), unit


def plain(heading: str) -> str:
    """A heading without its letter case or unit."""
    return name_and_unit(heading)[0]


def unit_of(heading: str) -> str:
    return name_and_unit(heading)[1]


def read_table(path: Path, wanted: Collection[str]) -> tuple[int, pd.DataFrame]:
    """The header's row number, and the cells under it: text, or NaN if blank, by row number."""
    lines = read_text(path).split("\n")
    row, separator, headings = find_header(lines[:MOST_TITLE_LINES], wanted)
    header = lines[row - 1]
    # Lines are blanked, not dropped, so that every row keeps its number.
    body = [""] * row + [
        "" if COMMENT.match(line) or line == header else line for line in lines[row:]
    ]
    if COMMENT.match(header):  # `numpy.savetxt` writes any header over any separator
        first = next(filter(str.strip, body), "")
        separator = next((mark for mark in SEPARATORS if mark in first), separator)
    try:
        cells = pd.read_csv(
            io.StringIO("\n".join(body)),
            sep=r"\s+" if separator == " " else separator,
            names=range(len(headings) + 1),  # a row may end with a separator
            dtype=str,
            keep_default_na=False,  # `NA` may be a name
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except ValueError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise UserError(f"the rows do not fit the headings in row {row} ({cause}).") from error
    cells.index += 1
    cells = cells.apply(lambda column: column.str.strip())
    cells = cells.mask(cells == "").dropna(how="all")
    for long in cells.pop(len(headings)).dropna().index[:1]:
        raise UserError(f"row {long} has more cells than the {len(headings)} headings.")
    return row, with_units(cells.set_axis(headings, axis="columns"))


def with_units(cells: pd.DataFrame) -> pd.DataFrame:
    """Move a row of units, if there is one under the header, into the headings."""
    words = [cell.strip("()[]") for row in cells[:1].fillna("").to_numpy() for cell in row]
    joined = [f"{heading} ({word})" for heading, word in zip(cells.columns, words, strict=False)]
    if not words or re.search(r"\d", "".join(words)):
        return cells
    pairs = zip(cells.columns, joined, strict=True)
    return cells[1:].set_axis([new if plain(new) == plain(x) else x for x, new in pairs], axis=1)


def read_text(path: Path, errors: str = "strict") -> str:
    if not path.is_file():
        raise UserError("there is no such file.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"a log can be at most {MOST_BYTES // 10**6} MB. Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeError as error:
        raise UserError("this is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    if not text.strip():
        raise UserError("the file is empty.")
    return text


def find_header(lines: list[str], wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The row and the separator that give the most wanted headings, and all of its headings."""

    def merit(row: int, separator: str, headings: list[str]) -> tuple[int, bool, int]:
        # A comment may list the columns too, and a header has more cells than a title.
        found = len(set(map(plain, headings)).intersection(wanted))
        if separator == " " and not found:
            return 0, False, 0
        return found, not COMMENT.match(lines[row - 1]), len(headings) * (separator != " ")

    candidates = [
        (row, separator, split(line, separator))
        for row, line in enumerate(lines, start=1)
        for separator in SEPARATORS
        if line.strip()
    ]
    if not candidates:
        raise UserError(f"the headings should be in the first {MOST_TITLE_LINES} lines.")
    return max(candidates, key=lambda candidate: merit(*candidate))


def split(line: str, separator: str) -> list[str]:
    if COMMENT.match(line) and not line.startswith(f"#{separator.strip() or '#'}"):
        line = line.replace("#", "", 1)
    if separator == " ":  # a unit stays with its heading
        return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+(?:\s+[(\[]\S*[)\]])?', line)]
    line = line[: csv.field_size_limit()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
