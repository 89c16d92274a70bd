"""run.json: the run's format, task and method, what was worked out, and what it ran on."""

import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Iterable
from datetime import datetime
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from marl.config.experiment import Experiment
from marl.config.origin import Origin
from marl.runs.migrations import FORMAT

PACKAGES = ("marl", "torch", "numpy", "numba", "gymnasium")


def new_record(
    experiment: Experiment, origin: Origin | None, worked_out: Iterable[str], device: str
) -> str:
    """Call it once the environment and the learner are built, and have imported their code."""
    classes = [name for name in experiment.outside_names() if ":" in name]
    tops = {re.split("[.:]", name)[0] for name in classes} | {*experiment.env.outside_packages()}
    installed = packages_distributions() if tops - {*PACKAGES} else {}  # it reads every package
    outside = sorted({name for top in tops for name in installed.get(top, ())})
    record: dict[str, Any] = {
        "format": FORMAT,
        **(origin._asdict() if origin else {}),
        "worked_out": list(worked_out),
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "packages": {name: version(name) for name in (*PACKAGES, *outside)},
        "code": {top: digest for top in sorted(tops) if (digest := _source_digest(top))},
        "machine": {
            "platform": platform.platform(),
            "python": platform.python_version(),
            "cores": os.cpu_count(),
            "device": device,
        },
    }
    return json.dumps(record, indent=2, default=str) + "\n"


def _source_digest(name: str) -> str | None:
    """The SHA-256 of a module's file, or of a package's Python files in order of their paths."""
    module = sys.modules.get(name)
    folders = map(Path, getattr(module, "__path__", ()))
    files = sorted(path for folder in folders for path in folder.rglob("*.py") if path.is_file())
    if not files and (file := getattr(module, "__file__", None)):
        files = [Path(file)]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest() if files else None
