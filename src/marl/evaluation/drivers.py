"""Drivers choose a group's actions without learning: at random, by script, or by a saved policy."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.spaces import Box

from marl.core.spaces import Array
from marl.envs.contract import Environment

if TYPE_CHECKING:
    from marl.deploy.actor import Actor


class Driver(ABC):
    player = ""  # what it follows, in the user's words

    def __init__(self, env: Environment, group: str) -> None:
        self.env = env
        self.group = group

    @abstractmethod
    def act(self) -> Array:
        """The group's actions for what the environment shows now."""

    def restart(self, which: Array) -> None:  # noqa: B027 (most drivers have nothing to forget)
        """Forget the episodes of a mask of worlds."""

    def state(self) -> dict[str, Array]:
        """Live arrays to save, as an environment has."""
        return {}

    def notes(self) -> dict[str, Array]:
        """What lay behind the last action, for recordings. Each is [world, ...]."""
        return {}

    def metrics(self) -> dict[str, Array]:
        """Figures for the episodes so far, each [world]."""
        return {}


class ScriptedDriver(Driver):
    def __init__(self, env: Environment, group: str, policy: str) -> None:
        super().__init__(env, group)
        self.policy = policy

    def act(self) -> Array:
        return self.env.scripted_actions(self.policy, self.group)


class RandomDriver(Driver):
    def __init__(self, env: Environment, group: str, generator: np.random.Generator) -> None:
        super().__init__(env, group)
        self.generator = generator

    def act(self) -> Array:
        group, view = self.env.groups[self.group], self.env.views[self.group]
        draws = self.generator.random((self.env.worlds, group.size, group.action_size), np.float32)
        if isinstance(space := group.action_space, Box):
            return np.asarray(space.low + draws * (space.high - space.low), np.float32)
        if group.masks_actions:
            draws += view.valid_actions
        return np.asarray(draws.argmax(-1))


class NoisyDriver(RandomDriver):
    """Disturbs another driver, as a faulty actuator would: that driver does not know of it."""

    def __init__(self, driver: Driver, noise: float, generator: np.random.Generator) -> None:
        super().__init__(driver.env, driver.group, generator)
        self.driver = driver
        self.noise = noise

    def act(self) -> Array:
        actions = self.driver.act()
        if isinstance(space := self.env.groups[self.group].action_space, Box):
            shocks = self.generator.normal(
                0, self.noise * (space.high - space.low) / 2, actions.shape
            )
            return np.asarray(np.clip(actions + shocks, space.low, space.high), np.float32)
        return np.where(self.generator.random(actions.shape) < self.noise, super().act(), actions)

    def restart(self, which: Array) -> None:
        self.driver.restart(which)

    def notes(self) -> dict[str, Array]:
        return self.driver.notes()

    def metrics(self) -> dict[str, Array]:
        return self.driver.metrics()


class PolicyDriver(Driver):
    def __init__(self, env: Environment, group: str, actor: "Actor") -> None:
        super().__init__(env, group)
        self.actor = actor

    def act(self) -> Array:
        view = self.env.views[self.group]
        return self.actor.act(view.observation, view.valid_actions)

    def restart(self, which: Array) -> None:
        self.actor.reset(which)

    def state(self) -> dict[str, Array]:
        return {"memory": self.actor.memory}
