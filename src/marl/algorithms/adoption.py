"""Starting from another run's weights, which must mean here what they meant there."""

import json
from collections.abc import Mapping
from typing import Any

from torch import nn

from marl.algorithms.algorithm import Algorithm
from marl.core.errors import UserError, notice
from marl.core.spaces import Array
from marl.networks.architecture import Architecture
from marl.networks.saving import restore_policy
from marl.networks.stored import arrays_of, load_arrays

# What the critic's output is measured in. It goes wherever the critic does.
UNITS = "reward_scale.moments", "return_moments"


def critic_meaning(algorithm: Algorithm) -> dict[str, Any]:
    """The settings, besides the actor's architecture, on which a critic's weights depend."""
    keys = "reward_scale", "critic", "privileged", "critic_network", "factored"
    return {x: getattr(algorithm.settings, x) for x in keys if hasattr(algorithm.settings, x)}


def adopt(
    algorithms: Mapping[str, Algorithm], policies: Mapping[str, Any], state: Mapping[str, Any]
) -> None:
    for name in algorithms.keys() - policies.keys():
        raise UserError(f"train.init: that run has no policy for the group '{name}'.")
    needed = {name: _needed(name, own, policies[name]) for name, own in algorithms.items()}
    if overrides := _as_overrides(needed):
        raise UserError(f"train.init: that run's networks were built otherwise. Add {overrides}")
    for name, algorithm in algorithms.items():
        actor = arrays_of(restore_policy(policies[name], algorithm.group))
        if not _load_if_alike(algorithm.policy, actor):
            raise UserError(f"train.init: that run's actor for '{name}' has other layers.")
        _adopt_critic(name, algorithm, state)
        algorithm.move_targets(1.0)


def _needed(name: str, algorithm: Algorithm, policy: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that would give the algorithm the policy's architecture."""
    stored = policy["architecture"] | {"hidden": tuple(policy["architecture"]["hidden"])}
    theirs, ours = (
        _meaning(x, algorithm) for x in (Architecture(**stored), algorithm.policy.architecture)
    )
    changes = {key: value for key, value in theirs.items() if value != ours[key]}
    if changes.get("core") == "none":
        changes = {key: x for key, x in changes.items() if not key.startswith("core_")}
    if "shared" in changes:  # which would change what `auto` makes of this
        changes["agent_id"] = theirs["agent_id"]
    settings = algorithm.settings
    try:
        type(settings).model_validate(settings.model_dump() | changes)
    except ValueError as error:
        foreign = [key for key in changes if key not in type(settings).model_fields]
        said = ", ".join(f"{key}={_shown(changes[key])}" for key in foreign or changes)
        raise UserError(
            f"train.init: that run's actor for '{name}' has {said}, which {settings.name} cannot"
            " take. Give algorithm.name as it is in that run's config.yaml."
        ) from error
    return changes


def _meaning(architecture: Architecture, algorithm: Algorithm) -> dict[str, Any]:
    """Its fields, named as the settings are. What makes no difference to this group is None."""
    fields, group = dict(vars(architecture)), algorithm.group
    fields["outputs"] = "a policy" if fields.pop("epsilon") is None else "Q-values"
    fields["core"] = architecture.core or "none"
    idle = {"shared": group.size == 1, "stochastic": group.one_hot, "attention": not group.entities}
    return fields | {key: None for key, is_idle in idle.items() if is_idle}


def _as_overrides(needed: Mapping[str, Mapping[str, Any]]) -> str:
    first, *others = needed.values()
    sections = {f"groups.{name}.algorithm": changes for name, changes in needed.items()}
    if all(changes == first for changes in others):
        sections = {"algorithm": first}
    return " ".join(
        f"{section}.{key}={_shown(value)}"
        for section, changes in sections.items()
        for key, value in changes.items()
    )


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _adopt_critic(name: str, algorithm: Algorithm, state: Mapping[str, Any]) -> None:
    saved, ours = state["groups"].get(name, {}), critic_meaning(algorithm)
    theirs = state.get("critics", {}).get(name, {})  # an older checkpoint does not say
    critic = {key.removeprefix("critic."): saved[key] for key in saved if key.startswith("critic.")}
    other = [f"algorithm.{k}={_shown(x)}" for k, x in theirs.items() if ours.get(k, x) != x]
    if other and critic:
        notice(f"train.init: the critic of '{name}' starts afresh, as it had {' '.join(other)}.")
    elif not _load_if_alike(algorithm.critic, critic):
        notice(f"train.init: the critic of '{name}' has another shape, and starts afresh.")
    else:
        held = {key: x.shape for key, x in algorithm.state_dict().items()}
        units = {key: saved[key] for key in UNITS if key in saved}
        load_arrays(algorithm, {key: x for key, x in units.items() if x.shape == held.get(key)})


def _load_if_alike(network: nn.Module, arrays: Mapping[str, Array]) -> bool:
    shapes = {name: array.shape for name, array in arrays_of(network).items()}
    alike = shapes == {name: array.shape for name, array in arrays.items()}
    if alike:
        load_arrays(network, arrays)
    return alike
