"""One run of a sweep, and what it is called."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from marl.config.experiment import Experiment
from marl.core.errors import UserError

MAX_NAME_BYTES = 120


@dataclass(frozen=True)
class PlannedRun:
    name: str  # its folder
    label: str  # what it shares with its other seeds, as a report shows it
    experiment: Experiment


def run_name(parts: Iterable[str], seed: int) -> str:
    return f"{plain_name(parts)},seed={seed}".removeprefix(",")


def plain_name(parts: Iterable[str]) -> str:
    """The parts of a label as a file's name, on any system."""
    text = ",".join(filter(None, parts))
    plain = re.sub(r"[^\w.=,+-]+|^[.-]", "_", text).encode()
    if len(plain) > MAX_NAME_BYTES:
        plain = b"%s-%08x" % (plain[:MAX_NAME_BYTES], zlib.crc32(text.encode()))
    return plain.decode(errors="ignore")


@contextmanager
def blamed_on(label: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"With {label}: {error}" if label else str(error)) from error
