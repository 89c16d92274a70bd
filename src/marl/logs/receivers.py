"""The fixes in a GPX track or a receiver's NMEA 0183 sentences, as `time`, `lat` and `lon`."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import gpxpy
import gpxpy.gpx
import pandas as pd
import pynmea2

from marl.core.errors import UserError
from marl.logs.dates import DAY
from marl.logs.jumps import unwrap

COLUMNS = ["time", "lat", "lon"]
GPX = re.compile(r"<gpx[\s>]")
SENTENCE = re.compile(r"\$[A-Z]{2}(?:RMC|GGA|GLL),[^$*\n]{0,200}(?:\*[0-9A-Fa-f]{2})?")


def read_fixes(text: str) -> tuple[pd.DataFrame, bool] | None:
    """The fixes, counted from 1, and whether they have dates. None if the text is neither kind."""
    if root := GPX.search(text):
        # XML can name other files only before its root, so the parser is not shown that part.
        fixes, dated, kind = from_gpx(text[root.start() :]), True, "track point with a time"
    elif sentences := SENTENCE.findall(text):
        (fixes, dated), kind = from_nmea(sentences), "RMC, GGA or GLL sentence with a valid fix"
    else:
        return None
    if fixes.empty:
        raise UserError(f"there is no {kind}.")
    return fixes.set_axis(range(1, len(fixes) + 1)), dated


def from_gpx(text: str) -> pd.DataFrame:
    try:
        points = gpxpy.parse(text).walk(only_points=True)
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise UserError(f"this GPX cannot be read ({error!s:.200}).") from error
    fixes = [
        (x.time.replace(tzinfo=x.time.tzinfo or UTC).timestamp(), x.latitude, x.longitude)
        for x in points
        if x.time and x.type_of_gpx_fix != "none"
    ]
    return pd.DataFrame(fixes, columns=COLUMNS, dtype=float)


def from_nmea(sentences: list[str]) -> tuple[pd.DataFrame, bool]:
    checked = sum("*" in line for line in sentences) > len(sentences) / 2  # the rest are cut short
    dated: list[tuple[float, float, float]] = []
    undated = dated.copy()
    for line in sentences:
        with suppress(ValueError, TypeError):  # a serial line garbles some
            fix = pynmea2.parse(line, check=checked)
            # RMC's `is_valid` rejects the `V` with which many receivers end a good sentence.
            valid = fix.is_valid if fix.sentence_type == "GGA" else fix.status == "A"
            if valid and fix.lat_dir in ("N", "S") and fix.lon_dir in ("E", "W"):
                date = getattr(fix, "datestamp", None)
                time = datetime.combine(date or datetime(1970, 1, 1), fix.timestamp, UTC)
                (dated if date else undated).append((time.timestamp(), fix.latitude, fix.longitude))
    if len(dated) >= len({fix[0] for fix in undated}) / 2:
        return pd.DataFrame(dated, columns=COLUMNS, dtype=float), True
    fixes = pd.DataFrame(undated, columns=COLUMNS, dtype=float)
    return fixes.assign(time=unwrap(fixes["time"], DAY, 0j * fixes["time"])), False
