"""What environments and algorithms know of each other: groups of agents, and their arrays.

A vehicle imports this without having Gymnasium.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from marl.core.action_form import ActionForm

if TYPE_CHECKING:
    from gymnasium.spaces import Box, Discrete

Array: TypeAlias = NDArray[Any]


def any_of(mask: Array) -> bool:
    """`mask.any()` for booleans, in a seventh of the time. Each step of a run asks it ten times."""
    return 1 in mask.tobytes()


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
    action_form: ActionForm | None = None  # set by the adapters, if their action needs decoding
    masks_unseen: bool = False  # masks are obeyed, though none has been seen so far

    @property
    def size(self) -> int:
        return len(self.agents)

    @property
    def discrete(self) -> bool:
        return hasattr(self.action_space, "n")

    @property
    def one_hot(self) -> bool:
        """Whether networks give one-hot choices: one, or several that lie end to end in a Box."""
        return self.discrete or bool(self.action_form and self.action_form.scored)

    @property
    def action_size(self) -> int:
        """The length of an action vector, or the number of discrete actions."""
        space: Any = self.action_space
        return int(space.n if self.discrete else space.shape[0])

    @property
    def mask_size(self) -> int:
        """The length of the environment's own action mask, or 0 if it gives none."""
        size = self.action_form.mask_size if self.action_form else self.action_size
        return size * self.masks_actions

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

    def state(self) -> dict[str, Array]:
        """The live arrays, by the names under which checkpoints hold them."""
        return {
            "observation": self.observation,
            "privileged": self.privileged,
            "valid_actions": self.valid_actions,
            "reward": self.reward,
            "terminated": self.terminated,
            "active": self.active,
        }
