"""A sweep's folder: one folder for each run, and `sweep.json`, which lists and labels them."""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from marl.core.errors import UserError
from marl.core.files import write_text

INDEX = "sweep.json"
MAX_NAME_BYTES = 120


def run_name(parts: Iterable[str], seed: int) -> str:
    """The parts of a label as a folder's name, on any system."""
    text = ",".join(filter(None, parts))
    plain = re.sub(r"[^\w.=,+-]+|^[.-]", "_", text).encode()
    if len(plain) > MAX_NAME_BYTES:
        plain = b"%s-%08x" % (plain[:MAX_NAME_BYTES], zlib.crc32(text.encode()))
    return f"{plain.decode(errors='ignore')},seed={seed}".removeprefix(",")


def read_labels(folder: Path) -> dict[str, str]:
    """By each run's folder name, in the sweep's order. Any other folder has none."""
    path = folder / INDEX
    try:
        labels = json.loads(path.read_bytes())["runs"] if path.is_file() else {}
        return {name: str(label) for name, label in labels.items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged: {error}.") from error


def add_labels(folder: Path, labels: Mapping[str, str]) -> None:
    """An earlier command's runs stay listed if they were started."""
    earlier = {name: x for name, x in read_labels(folder).items() if (folder / name).is_dir()}
    write_text(folder / INDEX, json.dumps({"runs": {**earlier, **labels}}, indent=2) + "\n")
