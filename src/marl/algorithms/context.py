"""What a critic sees that its actor does not."""

from collections.abc import Mapping

import torch
from torch import Tensor

from marl.algorithms.settings import AlgorithmSettings
from marl.core.batch import Moment
from marl.core.spaces import Group


def context(
    name: str,
    settings: AlgorithmSettings,
    moments: Mapping[str, Moment],
    actions: Mapping[str, Tensor] | None = None,
) -> list[Tensor]:
    """What each of a group's critics sees besides its own agent's observation and action."""
    parts = [moments[name].privileged] if settings.privileged else []
    for other, moment in moments.items() if settings.critic == "central" else ():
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


def context_size(name: str, settings: AlgorithmSettings, groups: Mapping[str, Group]) -> int:
    """The width of the context. An off-policy critic's has actions, the agent's own among them."""
    acts = settings.critic_sees_actions
    size = acts * groups[name].action_size + settings.privileged * groups[name].privileged_size
    for other, group in groups.items() if settings.critic == "central" else ():
        size += (group.size - (other == name)) * (group.observation_size + acts * group.action_size)
    return size
