"""A policy as plain arrays and JSON values, which is how checkpoints hold it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from marl.core.action_form import ActionForm
from marl.core.errors import UserError
from marl.core.spaces import Entities, Group
from marl.networks.architecture import Architecture
from marl.networks.policy import Policy
from marl.networks.stored import arrays_of, load_arrays


def save_policy(policy: Policy) -> dict[str, Any]:
    group, space = policy.group, policy.group.action_space
    bounds = [space.low.tolist(), space.high.tolist()] if isinstance(space, Box) else None
    return {
        "architecture": asdict(policy.architecture),
        "agents": group.agents,
        "observation_size": group.observation_size,
        "entities": [asdict(block) for block in group.entities],
        "action_size": group.action_size,
        "action_bounds": bounds,
        "action_form": group.action_form and group.action_form.saved(),
        "weights": arrays_of(policy),
    }


def restore_policy(
    saved: Mapping[str, Any], group: Group | None = None, sample: bool | None = None
) -> Policy:
    """The saved policy, for the group that it was trained on or for another that it fits."""
    hidden = tuple(saved["architecture"]["hidden"])
    architecture = Architecture(**{**saved["architecture"], "hidden": hidden})
    bounds = saved["action_bounds"]
    trained = Group(
        tuple(saved["agents"]),
        saved["observation_size"],
        Box(*np.array(bounds, np.float32)) if bounds else Discrete(saved["action_size"]),
        tuple(Entities(**block) for block in saved["entities"]),
        action_form=ActionForm.restore(saved.get("action_form")),
    )
    if group is not None:
        _check_fit(architecture, trained, group)
    with torch.random.fork_rng(devices=[]):  # building draws weights, which must disturb no run
        policy = Policy(group or trained, architecture)
    load_arrays(policy, saved["weights"])
    policy.samples = saved.get("sample", False) if sample is None else sample
    return policy.eval()


def _check_fit(architecture: Architecture, trained: Group, group: Group) -> None:
    def layout(group: Group) -> object:
        if architecture.attention:
            return [group.own_size, *(block.features for block in group.entities)]
        return group.observation_size

    if trained.action_space != group.action_space:
        problem = f"it acts in {trained.action_space}, and the group in {group.action_space}"
    elif layout(trained) != layout(group):
        problem = f"it observes {layout(trained)} values, and the group {layout(group)}"
    elif trained.size != group.size and not architecture.shared:
        problem = f"it has unshared networks for {trained.size} agents, not {group.size}"
    elif trained.size != group.size and architecture.agent_id:
        problem = f"it has an agent_id for {trained.size} agents, not {group.size}"
    else:
        return
    raise UserError(f"The policy does not fit the agents {', '.join(group.agents)}: {problem}.")
