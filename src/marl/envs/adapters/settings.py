"""Settings of environments that come from PettingZoo or Gymnasium."""

import re

from pydantic import Field, JsonValue

from marl.envs.settings import EnvSettings


class ForeignSettings(EnvSettings):
    worlds: int = Field(16, ge=1, le=10_000)
    """How many copies of the environment step together in training."""
    id: str = Field(min_length=1)
    """Which environment."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """The keyword arguments that it is made with."""
    workers: int = Field(0, ge=0, le=256)
    """How many processes share the copies. With 0 they step in the trainer's own."""

    def evaluation_worlds(self) -> int:
        return self.worlds


class PettingZooSettings(ForeignSettings):
    """Any PettingZoo parallel environment, named by `env.id`."""

    id: str = Field(min_length=1)
    """A registered `family/id`, a module that has `parallel_env`, or `package.module:factory`."""

    def outside_code(self) -> str | None:
        is_mpe2 = re.fullmatch(r"(mpe/|mpe2\.)\w+[-_]v\d+", self.id)
        return None if is_mpe2 else self.id.partition(":")[0]

    def outside_packages(self) -> list[str]:
        if "/" in self.id and ":" not in self.id:
            return ["pettingzoo", "mpe2"] if self.id.startswith("mpe/") else ["pettingzoo"]
        return sorted({"pettingzoo", _top_module(self.id)})


class GymnasiumSettings(ForeignSettings):
    """Any Gymnasium environment, named by `env.id`."""

    id: str = Field(min_length=1)
    """A registered id, or `package.module:Id-v0` if importing that module registers it."""

    def outside_code(self) -> str | None:
        return self.id.partition(":")[0] if ":" in self.id else None

    def outside_packages(self) -> list[str]:
        return sorted({"gymnasium", _top_module(self.id)}) if ":" in self.id else ["gymnasium"]


def _top_module(path: str) -> str:
    return re.split("[.:]", path)[0]
