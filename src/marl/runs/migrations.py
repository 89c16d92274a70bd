"""Bringing what an older release stored up to today's format, as it is read.

To change what a stored name or setting means, raise FORMAT and add a step to each table below.
State that is merely new needs no step: a loader leaves whatever a checkpoint lacks as it starts.
A setting that has become a constant needs only its line in REMOVED.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from itertools import combinations, product
from typing import Any

import numpy as np

from marl.config.layers import Layer, merge
from marl.core.errors import UserError
from marl.core.slices import DistantArray
from marl.core.spaces import Array, Group
from marl.runs.checkpoint import Tree

FORMAT = 3


def migrate_config(values: Layer, written_in: int) -> Layer:
    for old in range(written_in, FORMAT):
        values = CONFIG_STEPS[old](values)
    return _without_removed(values)


def migrate_checkpoint(tree: Tree) -> Tree:
    """`tree` may hold only some of a checkpoint's top-level entries."""
    for old in range(tree.pop("format", 1), FORMAT):
        CHECKPOINT_STEPS[old](tree)
    settings = tree.get("settings", {})
    for key in list(settings):
        section, _, field = key.rpartition(".")
        name = str(settings.get(f"{section}.name", settings.get("algorithm.name"))).lower()
        if section.endswith("algorithm") and field in REMOVED.get(name, ()):
            del settings[key]
    worlds = tree.get("experience", {}).get("worlds") or {}
    if settings.get("env.name") == "tracking":
        for name in [name for name in worlds if name.startswith(UNREAD)]:
            del worlds[name]
    return tree


UNREAD = "env/sightings.", "env/tracks.drop_spread"  # tracking stored these, and never used them
MIXER: Layer = {"critic": "central", "critic_lr": 2e-3}  # with their defaults
# By algorithm, the keys that a run of any format may list, and that it no longer has.
REMOVED = {
    "a3c": ["critic", "privileged", "shared", "cuda_graph"],
    "matd3": ["target_noise_clip"],
    "iql": [*MIXER, "critic_network"],
    "vdn": [*MIXER, "critic_network"],
    "qmix": ["critic_network"],
}


def _without_removed(values: Layer) -> Layer:
    values = deepcopy(values)
    main, groups = _section(values, "algorithm"), _section(values, "groups")
    for own in (*(_section(group, "algorithm") for group in groups.values()), main):
        name = str(own.get("name", main.get("name"))).lower()
        for key, usual in MIXER.items() if main.get("name") in ("iql", "vdn") else ():
            if main.get(key, usual) != usual:  # a group with a mixer inherited it
                own.setdefault(key, main[key])
        for key in REMOVED.get(name, ()):
            own.pop(key, None)
    return values


def _section(parent: object, key: str) -> Layer:
    """Empty where a config is damaged, which validating it will explain."""
    return found if isinstance(parent, dict) and isinstance(found := parent.get(key), dict) else {}


def _has_no_true_state(env_name: object) -> bool:
    """In format 1 only a user's own environment had one, so elsewhere `privileged` did nothing."""
    return ":" not in str(env_name)


def _config_1(values: Layer) -> Layer:
    values = deepcopy(values)
    if _has_no_true_state(values["env"].get("name")):
        for parent in (values, *values.get("groups", {}).values()):
            if "privileged" in parent.get("algorithm", ()):
                parent["algorithm"]["privileged"] = False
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


# Format 2's defaults, where they have changed since. A new key has the value that acts as it did.
SECTIONS_2: Layer = {
    "replay": {
        "capacity": 1_000_000,
        "finite_horizon": False,
        "prioritized": False,
        "beta_steps": 1_000_000,
    },
    "train": {"warmup": 10_000, "steps_per_update": 128},
    "eval": {"every": 100_000, "episodes": 200, "sample": False},
    "log": {"every": 20_000},
}
ANY_2: Layer = {
    "gamma": 0.99,
    "actor_lr": 1e-3,
    "critic_lr": 2e-3,
    "lr_half_life": None,
    "reward_scale": 1.0,
    "hidden": [64, 64],
    "layer_norm": False,
    "normalize": False,
    "shared": False,
    "agent_id": False,
}
REPLAYED_2: Layer = {"batch_size": 256, "n_step": 1, "tau": 0.02}
ACTOR_CRITIC_2: Layer = REPLAYED_2 | {"critic": "central", "actor_every": 1}
ACTOR_CRITIC_2 |= {"wander": 0.0, "wander_steps": 1_000_000}
DDPG_2 = ACTOR_CRITIC_2 | {"action_penalty": 1e-3}
SAC_2 = ACTOR_CRITIC_2 | {"action_penalty": 0.0, "temperature": 0.05, "pessimism": 1.0}
PPO_2: Layer = {"rollout": 32, "minibatches": 4, "gae_lambda": 0.95, "entropy_bonus": 0.003}
ALGORITHMS_2: dict[str, Layer] = {
    **dict.fromkeys(["maddpg", "teamreg", "coachreg"], DDPG_2),
    **dict.fromkeys(["mappo", "ippo"], PPO_2),
    "a3c": {"shared": True},
    "matd3": DDPG_2 | {"actor_every": 2, "pessimism": 1.0},
    "masac": SAC_2,
    "mahrsac": SAC_2 | {"core_size": 64},
    **dict.fromkeys(
        ["iql", "vdn", "qmix"], REPLAYED_2 | {"critic_lr": 1e-3, "epsilon_steps": 50_000}
    ),
}


def _defaults_2(algorithm: Layer) -> Layer:
    """A user's own class must not be imported, so its keys tell what kind it is."""
    own = ACTOR_CRITIC_2 if "actor_every" in algorithm else {}
    return ANY_2 | ALGORITHMS_2.get(str(algorithm.get("name")), own)


def _config_2(values: Layer) -> Layer:
    values = merge(SECTIONS_2, deepcopy(values))
    defaults = _defaults_2(values.setdefault("algorithm", {"name": "masac"}))
    main = values["algorithm"] = merge(defaults, values["algorithm"])
    env = values["env"]
    if env.get("name") == "tracking":
        env.setdefault("estimator", "kalman_bank")
    if env.get("action_masks") == "at_reset":
        env["action_masks"] = "auto"
    if (window := env.get("filter", {}).get("window", 30)) != 30:  # it counted ranges up to this
        env["full_ranges"] = env.get("full_ranges") or window
    main.pop("value_rescaling", None)  # its critics relearn their values in plain units
    for group in values.get("groups", {}).values():
        own = group.get("algorithm", {})
        own.pop("value_rescaling", None)
        # It inherited only what was away from the main algorithm's defaults.
        for key, value in _defaults_2(own).items() if own.get("name") in ALGORITHMS_2 else ():
            if key not in main or (main[key] == defaults.get(key) != value):
                group["algorithm"] = merge({key: value}, group["algorithm"])
    return values


def _checkpoint_2(tree: Tree) -> None:
    for key in [key for key in tree.get("settings", ()) if key.endswith(".value_rescaling")]:
        del tree["settings"][key]
    if tree.get("settings", {}).get("env.action_masks") == "at_reset":
        tree["settings"]["env.action_masks"] = "auto"
    for arrays in tree.get("learner", {}).get("groups", {}).values():
        _raise_variances(arrays, "policy.normalizer.")
    for policy in tree.get("policies", {}).values():
        _raise_variances(policy["weights"], "normalizer.")


def _raise_variances(arrays: dict[str, Array], prefix: str) -> None:
    """They had a floor of 1e-4. In the sums it fades slowly, so no input suddenly grows."""
    if f"{prefix}count" in arrays:
        count, total, squares = (arrays[prefix + name] for name in ("count", "total", "squares"))
        least = 1e-4 * count + total**2 / np.maximum(count, 1)
        arrays[f"{prefix}squares"] = np.maximum(squares, least)


# Each step goes from the format that is its key to the next.
CONFIG_STEPS: dict[int, Callable[[Layer], Layer]] = {1: _config_1, 2: _config_2}
CHECKPOINT_STEPS: dict[int, Callable[[Tree], None]] = {1: _checkpoint_1, 2: _checkpoint_2}


def with_mask_columns(
    table: Any, fields: Mapping[str, tuple[slice, Any]], groups: Mapping[str, Group]
) -> Any:
    """A stored replay table in today's `fields`. It may come from any format, so it is measured.

    Until format 3, an outside environment's group had columns for masks only if a trial had met
    one. Which groups did is not stored, but only the right choice finds flags where they belong.
    """
    width = max(columns.stop for columns, _ in fields.values())
    if table.shape[1] == width:
        return table
    names = ("valid_actions", "continues", "active")
    flags = np.concatenate([np.r_[x] for name, (x, _) in fields.items() if name.endswith(names)])
    unseen = [name for name, group in groups.items() if group.masks_unseen]
    seen = [name for name, x in groups.items() if x.masks_actions and not x.masks_unseen]
    for count in range(len(seen) + 1):  # format 1 looked only at the first reset
        for late in combinations(seen, count):
            kept = np.ones(width, np.bool_)
            for name, moment in product([*unseen, *late], ["", "next_"]):
                kept[fields[f"{name}/{moment}valid_actions"][0]] = False
            if kept.sum() == table.shape[1]:
                wider = _widened(table, kept)
                if np.isin(wider[:1000][:, flags], (0, 1)).all():
                    return wider
    raise UserError("The environment's spaces have changed since the run was saved.")


def _widened(table: Any, kept: Array) -> DistantArray:
    """Its rows, with 1 in the columns that they lack."""

    def fetch(start: int, stop: int) -> Array:
        stored = table[start:stop]
        wider = np.ones((len(stored), len(kept)), np.float32)
        wider[:, kept] = stored
        return wider

    return DistantArray((len(table), len(kept)), np.dtype(np.float32), fetch)
