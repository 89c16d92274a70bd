"""marl's worlds for PettingZoo."""

from typing import TYPE_CHECKING, Any

from marl.core.errors import import_extra
from marl.envs.adapters.one_world import OneWorld

if TYPE_CHECKING:
    from pettingzoo import ParallelEnv
else:
    ParallelEnv = import_extra("pettingzoo", "pettingzoo").ParallelEnv


class ParallelWorld(OneWorld, ParallelEnv):  # type: ignore[misc]
    pass


def parallel_env(name: str, render_mode: str | None = None, **settings: Any) -> ParallelWorld:
    """A PettingZoo `ParallelEnv` of one world. The settings are a config's `env` keys."""
    return ParallelWorld(name, render_mode, settings)
