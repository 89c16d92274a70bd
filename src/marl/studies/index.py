"""A sweep's folder: one folder for each run, and `sweep.json`, which lists and labels them."""

import json
from collections.abc import Mapping
from pathlib import Path

from marl.core.errors import UserError
from marl.core.files import write_text

INDEX = "sweep.json"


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
