"""Between one foreign agent's spaces and the flat arrays of a group."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gymnasium import Space, spaces

from marl.core.errors import UserError
from marl.core.spaces import Array, Group

MASK = "action_mask"
LARGEST_OBSERVATION = 10_000


@dataclass(frozen=True)
class Layout:
    observation_space: Space[Any]  # without the action mask
    action_space: "spaces.Box | spaces.Discrete[Any]"
    mask_in: str | None  # "observation" or "info": the two places where convention has it

    @classmethod
    def of(cls, env: Any, agent: str, info: Mapping[str, Any]) -> "Layout":
        seen, acts = env.observation_space(agent), env.action_space(agent)
        if not (isinstance(acts, spaces.Discrete) or _is_continuous(acts)):
            raise UserError(
                f"The action space of '{agent}' is {acts}. "
                "It must be Discrete, or a Box of floats with finite bounds."
            )
        mask_in = None
        if isinstance(acts, spaces.Discrete):
            if isinstance(seen, spaces.Dict) and MASK in seen.spaces:
                seen = spaces.Dict([(key, part) for key, part in seen.items() if key != MASK])
                mask_in = "observation"
            elif MASK in info:
                mask_in = "info"
        if not 0 < _flat_size(seen) <= LARGEST_OBSERVATION:
            raise UserError(
                f"The observation space of '{agent}' is {seen}. It must flatten to a fixed count "
                f"of numbers, at most {LARGEST_OBSERVATION:,}: there are no networks for images."
            )
        return cls(seen, acts, mask_in)

    def group(self, agents: tuple[str, ...]) -> Group:
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            space = spaces.Discrete(int(space.n))
        else:
            space = spaces.Box(space.low.astype("f").ravel(), space.high.astype("f").ravel())
        size = spaces.flatdim(self.observation_space)
        return Group(agents, size, space, masks_actions=self.mask_in is not None)

    def flatten(self, observation: Any) -> Any:
        return spaces.flatten(self.observation_space, observation)

    def valid_actions(self, observation: Any, info: Mapping[str, Any]) -> Any:
        # An agent that has just finished is often given no mask.
        return (observation if self.mask_in == "observation" else info).get(MASK, True)

    def action(self, flat: Array) -> Any:
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + flat)
        # Rounding to float32 can leave a bound just behind.
        return flat.reshape(space.shape).astype(space.dtype).clip(space.low, space.high)


def find_groups(layouts: Mapping[str, Layout]) -> dict[str, Group]:
    """`red_0` and `red_1` form the group `red`. If their spaces differ, each is its own group."""
    teams: dict[str, list[str]] = {}
    for agent in layouts:
        teams.setdefault(re.sub(r"[_-]?\d+$", "", str(agent)) or "agent", []).append(agent)
    groups = {}
    for name, agents in teams.items():
        if all(layouts[agent] == layouts[agents[0]] for agent in agents):
            groups[name] = layouts[agents[0]].group(tuple(agents))
        else:
            groups |= {str(agent): layouts[agent].group((agent,)) for agent in agents}
    return groups


def _is_continuous(space: Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and space.is_bounded() and space.low.dtype.kind == "f"


def _flat_size(space: Space[Any]) -> int:
    """0 if it has none. Text would flatten, but to character codes that mean nothing."""
    try:
        return 0 if isinstance(space, spaces.Text) else spaces.flatdim(space)
    except (ValueError, NotImplementedError):
        return 0
