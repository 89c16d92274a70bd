"""Importing this registers `marl/Tracking-v0` with Gymnasium."""

from typing import Any

import gymnasium

from marl.core.errors import UserError
from marl.core.spaces import Array
from marl.envs.adapters.one_world import METADATA, OneWorld


class TrackingEnv(gymnasium.Env[Array, Any]):
    """Tracking with one vehicle. The settings are a config's `env` keys."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.world = OneWorld("tracking", render_mode, settings)
        self.vehicle, *others = self.world.possible_agents
        if others:
            raise UserError("agents: Gymnasium has one agent. For a fleet, use marl.parallel_env.")
        self.render_mode = render_mode
        self.observation_space = self.world.observation_space(self.vehicle)
        self.action_space = self.world.action_space(self.vehicle)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        observations, infos = self.world.reset(seed)
        return observations[self.vehicle], infos[self.vehicle]

    def step(self, action: Any) -> Any:
        return tuple(part[self.vehicle] for part in self.world.step({self.vehicle: action}))

    def render(self) -> Any:
        return self.world.render()


gymnasium.register("marl/Tracking-v0", "marl.gym:TrackingEnv")
