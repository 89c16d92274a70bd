"""What a run has left on disk, in forms that compare with ==."""

import hashlib

import numpy as np

from marl.runs.folder import Run
from marl.runs.metrics import read_metrics


def checkpoint(folder, which="last", parts=None):
    """Everything but the time taken, with each array as its digest."""

    def digest(node):
        if isinstance(node, dict):
            return {key: digest(child) for key, child in node.items() if key != "seconds"}
        return hashlib.sha256(node.tobytes()).hexdigest() if isinstance(node, np.ndarray) else node

    return digest(Run(folder).read(which, parts))


def outcome(folder):
    """Every checkpoint and every row of metrics, without timings."""
    rows = [
        {k: v for k, v in row.items() if not k.startswith("time/")} for row in read_metrics(folder)
    ]
    return {"rows": rows, **{x: checkpoint(folder, x) for x in Run(folder).checkpoints()}}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
