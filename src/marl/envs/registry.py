"""The built-in environments."""

from typing import TYPE_CHECKING

from marl.envs.settings import EnvSettings
from marl.envs.tracking.settings import TrackingSettings
from marl.registry import Registry

if TYPE_CHECKING:
    from marl.envs.base import Environment, Purpose

ENVIRONMENTS = Registry[EnvSettings](
    "env.name",
    EnvSettings,
    {
        "tracking": (TrackingSettings, "marl.envs.tracking.environment:Tracking"),
    },
)


def make_environment(settings: EnvSettings, worlds: int, purpose: "Purpose") -> "Environment":
    environment: Environment = ENVIRONMENTS.implementation(settings.name)(settings, worlds, purpose)
    return environment
