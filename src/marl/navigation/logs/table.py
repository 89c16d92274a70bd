"""The cells of a table as people save it, found by the headings that are wanted."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from marl.core.errors import UserError

MOST_BYTES = 20_000_000
MOST_TITLE_LINES = 200
SEPARATORS = (";", "\t", "|", ",", " ")  # the later ones also occur inside cells
COMMENT = re.compile(r'\s*"?#(?!\d|N/A)')  # but `#3` and `#N/A` are cells
# A heading may carry its unit, as `range (m)` does. Any other unit leaves it unrecognised.
UNIT = r"(?<=.)[ _]*[(\[]?(?<![a-z])(m|metres|meters|s|sec|seconds|deg|degrees|°|utc)[)\]]?$"


def plain(heading: str) -> str:
    """A heading without its letter case or unit."""
    return "_".join(re.sub(UNIT, "", heading.strip().lower()).split())


def read_table(path: Path, wanted: Collection[str]) -> tuple[int, pd.DataFrame]:
    """The header's row number, and the cells under it: text, or NaN if blank, by row number."""
    lines = read_lines(path)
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
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except ValueError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise UserError(f"the rows do not fit the headings in row {row} ({cause}).") from error
    cells.index += 1
    cells = cells.apply(lambda column: column.str.strip()).replace("", np.nan).dropna(how="all")
    for long in cells.pop(len(headings)).dropna().index[:1]:
        raise UserError(f"row {long} has more cells than the {len(headings)} headings.")
    return row, cells.set_axis(headings, axis="columns")


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise UserError("there is no such file.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"a log can be at most {MOST_BYTES // 10**6} MB. Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise UserError("this is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    if not text.strip():
        raise UserError("the file is empty.")
    return text.split("\n")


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
