"""Bringing what an older release stored up to today's format, as it is read.

To change what a stored name or setting means, raise FORMAT and add a step to each table below.
State that is merely new needs no step: a loader leaves whatever a checkpoint lacks as it starts.
"""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from marl.config.layers import Layer
from marl.core.spaces import Array
from marl.runs.checkpoint import Tree

FORMAT = 2


def migrate_config(values: Layer, written_in: int) -> Layer:
    for old in range(written_in, FORMAT):
        values = CONFIG_STEPS[old](values)
    return values


def migrate_checkpoint(tree: Tree) -> Tree:
    """`tree` may hold only some of a checkpoint's top-level entries."""
    for old in range(tree.pop("format", 1), FORMAT):
        CHECKPOINT_STEPS[old](tree)
    return tree


def _has_no_true_state(env_name: object) -> bool:
    """In format 1 only a user's own environment had one, so elsewhere `privileged` did nothing."""
    return ":" not in str(env_name)


def _config_1(values: Layer) -> Layer:
    values = deepcopy(values)
    if _has_no_true_state(values["env"].get("name")):
        for parent in (values, *values.get("groups", {}).values()):
            if "privileged" in parent.get("algorithm", ()):
                parent["algorithm"]["privileged"] = False
    if values["env"].get("name") in ("pettingzoo", "gymnasium"):
        values["env"]["action_masks"] = "at_reset"  # its replay has no room for any found later
    return values


def _checkpoint_1(tree: Tree) -> None:
    if (settings := tree.get("settings")) and _has_no_true_state(settings["env.name"]):
        settings |= {key: False for key in settings if key.endswith("algorithm.privileged")}
    worlds = tree.get("experience", {}).get("worlds") or {}
    for name in [name for name in worlds if name.endswith("/privileged") and not worlds[name].size]:
        del worlds[name]
    if "env/banks.cov" in worlds:
        worlds["env/banks"] = _packed_banks(*(worlds.pop(f"env/banks.{x}") for x in BANK_FIELDS_1))
        del worlds["env/banks.link"]
    if "env/bound.cov" in worlds:  # tracking's, which training never wrote to
        for field in (*BANK_FIELDS_1, "link"):
            del worlds[f"env/bound.{field}"]


BANK_FIELDS_1 = "mean", "cov", "weight", "curvature"


def _packed_banks(mean: Array, cov: Array, weight: Array, curvature: Array) -> Array:
    """From a record for each Kalman filter to packs of eight, [world, target, pack, row, lane]."""
    rows = np.concatenate(
        [mean, cov[..., *np.tril_indices(5)], weight[..., None], curvature[..., None]], axis=-1
    )
    worlds, targets, filters, size = rows.shape
    rows = np.pad(rows, [(0, 0), (0, 0), (0, -filters % 8), (0, 0)])
    return rows.reshape(worlds, targets, -1, 8, size).swapaxes(-1, -2).copy()


# Each step goes from the format that is its key to the next.
CONFIG_STEPS: dict[int, Callable[[Layer], Layer]] = {1: _config_1}
CHECKPOINT_STEPS: dict[int, Callable[[Tree], None]] = {1: _checkpoint_1}
