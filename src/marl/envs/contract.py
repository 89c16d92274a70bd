"""The environment contract."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from marl.core.errors import UserError, suggest
from marl.core.spaces import Array, Group, View, any_of
from marl.envs.settings import EnvSettings

Purpose: TypeAlias = Literal["train", "evaluate", "draw"]


class Environment(ABC):
    """Many worlds that step together. A subclass is built as `Class(settings, worlds, purpose)`.

    `step` leaves each world's true next observation in `views`, even where the episode ended.
    The caller reads it, then calls `restart(done)` to get the observation to act on.
    """

    Settings: ClassVar[type[EnvSettings]] = EnvSettings
    # Agents observe the time, so learners take the time limit for an episode's true end.
    shows_clock: bool = False
    rests = False  # a world that is done may be left so, and `step` then passes over it
    flaw = ""  # why no new run should train in it

    def __init__(self, groups: dict[str, Group], worlds: int) -> None:
        if not (isinstance(groups, Mapping) and all(isinstance(x, Group) for x in groups.values())):
            raise TypeError("`groups` should be a dictionary from names to marl.Group")
        for name, group in groups.items():
            if not isinstance(group.observation_size, Integral):
                raise TypeError(f"the `observation_size` of '{name}' should be one whole number")
        self.groups = groups
        self.worlds = worlds
        self.views = {name: View(group, worlds) for name, group in groups.items()}
        # The last step ended the episode: by truncation, for agents that are not `terminated`.
        self.done: Array = np.zeros(worlds, np.bool_)
        # Name -> [world], read where `done`. NaN leaves that episode out of the metric.
        self.metrics: dict[str, Array] = {}
        # The trainer clears this if no critic reads `privileged`, which then need not be written.
        self.privileged_is_read = True

    @abstractmethod
    def seed(self, seeds: Array) -> None:
        """Seed each world from its own uint64. Its episodes then depend on no other world."""

    @abstractmethod
    def restart(self, which: Array) -> None:
        """Begin an episode in the worlds of a boolean mask, which may be `done` itself.

        It writes their observations, and leaves `done`, rewards and metrics for `step`.
        """

    @abstractmethod
    def step(self, actions: Mapping[str, Array]) -> None:
        """Advance every world. Per group: float32 [world, agent, size] or int64 [world, agent]."""

    def reset(self, seeds: Array) -> None:
        """Seed every world and begin its first episode."""
        self.seed(seeds)
        self.restart(np.ones(self.worlds, np.bool_))

    def state(self) -> dict[str, Array] | None:
        """The live arrays that, with `views`, decide all that follows, generators included.

        Saving copies them out and resuming copies them back. None: the worlds cannot be saved.
        """
        return None

    def decisions(self, group: str) -> dict[str, Array]:
        """Who has to decide now, by kind of decision. Each is a mask, [world, agent].

        Every other agent has one valid action, and a learner may pass over its step.
        """
        return {"step": self.views[group].active}

    def scripted_actions(self, policy: str, group: str) -> Array:
        """What one of the settings' `scripted_policies` would do now for a group."""
        raise UserError(f"The policy '{policy}' cannot drive the group '{group}'.")

    def steer(self, group: str, right: int, up: int) -> Array:
        """One agent's action for the arrow keys held, each axis being −1, 0 or 1."""
        raise UserError(f"The group '{group}' cannot be steered with the arrow keys.")

    def scene(self) -> dict[str, Array]:
        """The true state that recordings and drawings show. Each array is [world, ...]."""
        return {}

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        """An RGB picture, uint8 [y, x, 3], at one time in a world's scenes, each [time, ...]."""
        raise UserError(
            "This environment has no drawing. A marl.Environment needs `scene` and `draw`, and "
            "any other a `render` that gives a picture under render_mode='rgb_array'."
        )

    def close(self) -> None:  # noqa: B027 (most environments hold nothing)
        """Release processes and the like. Closing twice does no harm."""


def newly_masked(env: Environment) -> set[str]:
    """The groups that have a mask now, though they were not known to get any."""
    groups, views = env.groups.items(), env.views
    return {x for x, group in groups if group.masks_unseen and any_of(~views[x].valid_actions)}


def check_groups(key: str, names: Iterable[str], env: Environment) -> None:
    for name in names:
        if name not in env.groups:
            raise UserError(f"{key}: there is no group '{name}'. {suggest(name, env.groups)}")
