"""What a critic sees that its actor does not."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from marl.algorithms.settings import AlgorithmSettings
from marl.core.batch import Moment
from marl.core.spaces import Group
from marl.networks.layers import side_by_side
from marl.networks.pooling import Team


def context(
    name: str,
    settings: AlgorithmSettings,
    moments: Mapping[str, Moment],
    actions: Mapping[str, Tensor] | None = None,
) -> list[Any]:
    """What each of a group's critics sees besides its own agent's observation and action."""
    parts = [moments[name].privileged] if settings.privileged else []
    if settings.critic == "pooled":
        parts += [
            mean_of_group(x, actions[other] if actions else None)
            for other, x in moments.items()
            if other != name
        ]
        return [*parts, _team(name, moments, actions)]
    if settings.critic == "local":
        return parts
    parts += _others(name, moments, actions)
    if settings.critic != "central":  # mixed
        parts.append(_team(name, moments, actions))
    return parts


def _team(name: str, moments: Mapping[str, Moment], actions: Mapping[str, Tensor] | None) -> Team:
    return Team(moments[name].active, bool(actions and actions[name].requires_grad))


def _others(
    name: str, moments: Mapping[str, Moment], actions: Mapping[str, Tensor] | None
) -> list[Tensor]:
    """The observations and actions of every other agent that learns."""
    parts = []
    for other, moment in moments.items():
        agents, rows = moment.active.shape
        if other == name and agents == 1:
            continue
        # Rows come last here, as replay stores a batch, so every copy is of whole blocks.
        seen = moment.observation.mT
        seen = torch.cat([seen, actions[other].mT], 1) if actions else seen
        joint, width = (seen * moment.active[:, None]).reshape(-1, rows), seen.shape[1]
        if other == name:
            # Each agent sees its teammates from the next one round, so one critic can serve all.
            teammates = torch.cat([joint[width:], joint[:-width]])
            parts.append(teammates.unfold(0, (agents - 1) * width, width))
        else:
            parts.append(joint.T)
    return parts


def mean_of_group(moment: Moment, action: Tensor | None) -> Tensor:
    """The mean observation and action of a group's active agents, [row, size]."""
    seen = moment.observation if action is None else side_by_side([moment.observation, action])
    shares = moment.active / moment.active.sum(0).clamp(min=1)
    return (seen * shares[..., None]).sum(0)


def context_size(name: str, settings: AlgorithmSettings, groups: Mapping[str, Group]) -> int:
    """The width of the context. An off-policy critic's has the others' actions too."""
    acts = settings.critic_sees_actions
    size = settings.privileged * groups[name].privileged_size
    for other, group in groups.items():
        own = other == name
        seen = {"local": 0, "pooled": not own}.get(settings.critic, group.size - own)
        size += seen * (group.observation_size + acts * group.action_size)
    return size
