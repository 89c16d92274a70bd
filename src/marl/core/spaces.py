"""What environments and algorithms know of each other: groups of agents, and their arrays."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Entities:
    """A run of like things in an observation, such as teammates: `count` rows of `features`."""

    name: str
    count: int
    features: int


@dataclass(frozen=True)
class Group:
    """Agents that share an observation layout and an action space."""

    agents: tuple[str, ...]
    observation_size: int
    action_space: "Box | Discrete[Any]"  # a Box is flat and bounded; a Discrete starts at 0
    entities: tuple[Entities, ...] = ()  # these blocks end the observation, in this order
    privileged_size: int = 0
    masks_actions: bool = False

    @property
    def size(self) -> int:
        return len(self.agents)

    @property
    def discrete(self) -> bool:
        return isinstance(self.action_space, Discrete)

    @property
    def action_size(self) -> int:
        """The length of an action vector, or the number of discrete actions."""
        space = self.action_space
        return int(space.n) if isinstance(space, Discrete) else space.shape[0]

    @property
    def own_size(self) -> int:
        """How much of the observation comes before the entity blocks."""
        return self.observation_size - sum(block.count * block.features for block in self.entities)


class View:
    """One group's arrays, [world, agent, ...]. The environment overwrites them in place."""

    def __init__(self, group: Group, worlds: int) -> None:
        shape = (worlds, group.size)
        self.observation: Array = np.zeros((*shape, group.observation_size), np.float32)
        # True state, scaled to about 1, that a critic may see and an actor never does.
        self.privileged: Array = np.zeros((*shape, group.privileged_size), np.float32)
        # It has no columns unless the group masks actions.
        choices = group.action_size if group.masks_actions else 0
        self.valid_actions: Array = np.ones((*shape, choices), np.bool_)
        self.reward: Array = np.zeros(shape, np.float32)
        # No reward can follow the last step. A time limit never sets this.
        self.terminated: Array = np.zeros(shape, np.bool_)
        # False once an agent has left an episode that goes on; its actions are then ignored.
        self.active: Array = np.ones(shape, np.bool_)
