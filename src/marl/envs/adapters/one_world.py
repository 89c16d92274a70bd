"""One of marl's worlds, stepped with a dictionary per agent as PettingZoo's parallel API asks."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from marl.core.errors import UserError
from marl.core.schema import explained
from marl.core.spaces import Array
from marl.envs.registry import ENVIRONMENTS, make_environment

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10}


class OneWorld:
    def __init__(self, name: str, render_mode: str | None, settings: Mapping[str, Any]) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UserError(f"render_mode is 'rgb_array' or None, not '{render_mode}'.")
        if "worlds" in settings:
            raise UserError("worlds: this API steps one world.")
        name = ENVIRONMENTS.spell(name)
        with explained():
            checked = ENVIRONMENTS.settings(name)(name=name, **settings)
        # The rewards are those that `marl eval` scores, unless the caller asks for a hint.
        hinted = any(key in settings for key in checked.training_hints)
        self.world = make_environment(checked, 1, "train" if hinted else "evaluate")
        self.world.seed(np.random.SeedSequence().generate_state(1, np.uint64))
        self.metadata = {**METADATA, "name": name}
        self.render_mode = render_mode
        self.scenes: list[dict[str, Array]] = []  # this episode's, if it may be drawn

        self.seats: dict[str, tuple[str, int]] = {}
        self.observation_spaces: dict[str, Box] = {}
        self.action_spaces: dict[str, Box | Discrete[Any]] = {}
        for group_name, group in self.world.groups.items():
            for index, agent in enumerate(group.agents):
                self.seats[agent] = group_name, index
                self.observation_spaces[agent] = Box(-np.inf, np.inf, (group.observation_size,))
                self.action_spaces[agent] = deepcopy(group.action_space)  # each has a generator
        size = sum(space.shape[0] for space in self.observation_spaces.values())
        self.state_space = Box(-np.inf, np.inf, (size,))
        self.possible_agents = list(self.seats)
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "Box | Discrete[Any]":
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        if seed is not None:
            self.world.seed(np.random.SeedSequence(seed).generate_state(1, np.uint64))
        self.world.restart(np.ones(1, np.bool_))
        self.scenes.clear()
        self._keep_scene()
        self.agents = self._active()
        return self._observations(self.agents), {agent: self._info(agent) for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """An episode's last infos hold those of its metrics that have a value."""
        if not self.agents:
            raise UserError("No episode is under way. Call reset() first.")
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise UserError(f"There is no action for '{missing[0]}'.")
        self.world.step(self._as_arrays(actions))
        self._keep_scene()
        acted, done = self.agents, self.world.done[0]
        self.agents = [] if done else self._active()
        told = [agent for agent in self.seats if agent in acted or agent in self.agents]
        terminated = {a: a in acted and bool(self._read("terminated", a)) for a in told}
        metrics = {
            name: float(values[0])
            for name, values in self.world.metrics.items()
            if done and not np.isnan(values[0])
        }
        return (
            self._observations(told),
            {agent: float(self._read("reward", agent)) for agent in told},
            terminated,
            {agent: not (terminated[agent] or agent in self.agents) for agent in told},
            {agent: self._info(agent) | metrics for agent in told},
        )

    def state(self) -> Array:
        return np.concatenate(list(self._observations(self.possible_agents).values()))

    def render(self) -> Array | None:
        if not self.scenes:
            return None
        scenes = {key: np.stack([scene[key] for scene in self.scenes]) for key in self.scenes[0]}
        return self.world.draw(scenes, len(self.scenes) - 1)

    def close(self) -> None:
        self.world.close()

    def _as_arrays(self, actions: Mapping[str, Any]) -> dict[str, Array]:
        arrays = {
            name: np.zeros((1, group.size), np.int64)
            if group.discrete
            else np.zeros((1, group.size, group.action_size), np.float32)
            for name, group in self.world.groups.items()
        }
        for agent in self.agents:
            space, action = self.action_spaces[agent], actions[agent]
            if isinstance(space, Box):  # the world clips one that is out of bounds
                fits = np.shape(action) == space.shape and bool(np.isfinite(action).all())
            else:
                fits = action in space
            if not fits:
                raise UserError(f"The action of '{agent}' is {action!r}, which is not in {space}.")
            name, index = self.seats[agent]
            arrays[name][0, index] = action
        return arrays

    def _read(self, field: str, agent: str) -> Any:
        name, index = self.seats[agent]
        return getattr(self.world.views[name], field)[0, index]

    def _active(self) -> list[str]:
        return [agent for agent in self.seats if self._read("active", agent)]

    def _observations(self, agents: list[str]) -> dict[str, Array]:
        return {agent: self._read("observation", agent).copy() for agent in agents}

    def _info(self, agent: str) -> dict[str, Any]:
        valid = self._read("valid_actions", agent)
        return {"action_mask": valid.astype(np.int8)} if valid.size else {}

    def _keep_scene(self) -> None:
        if self.render_mode:
            self.scenes.append({key: array[0].copy() for key, array in self.world.scene().items()})
