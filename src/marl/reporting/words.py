"""Names and numbers as figures and tables show them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any


def metric_title(metric: str) -> str:
    """From `error_m/median` to `Error (m), median`."""
    name, _, part = metric.partition("/")
    name = re.sub(r"_(m|s)$", r" (\1)", name).replace("_", " ")
    return ", ".join(filter(None, [name[:1].upper() + name[1:], part.replace("/", ", ")]))


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def span(counts: Iterable[int], noun: str) -> str:
    """Such as `1 seed`, or `3 to 5 seeds`."""
    low, high = min(counts := list(counts)), max(counts)
    return f"{low:,}{f' to {high:,}' * (high > low)} {noun}{'s' * (high > 1)}"


def decimals(values: Iterable[float], digits: int) -> int:
    """How many give the largest of the values so many significant digits."""
    largest = max(map(abs, values), default=0)
    return min(8, max(0, digits - 1 - math.floor(math.log10(largest)))) if largest else 0


def fixed(value: float, places: int) -> str:
    return f"{value:z,.{places}f}".replace("-", "−")


def bracketed(interval: Sequence[Any], places: int) -> str:
    """Nothing if its ends are None."""
    return "" if None in interval else f"[{', '.join(fixed(x, places) for x in interval)}]"
