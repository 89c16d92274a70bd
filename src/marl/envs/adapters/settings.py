"""Settings of environments that come from PettingZoo, Gymnasium or VMAS."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue, PrivateAttr

from marl.envs.settings import EnvSettings

TRIAL_STEPS = 100
FORAGING = ("lbforaging", "rware")  # the packages of the extra `foraging`
# The ids of the environments that come with the extra `pettingzoo`.
SHIPPED = (
    r"(mpe/|mpe2\.|(classic|butterfly|sisl)/|pettingzoo\.(classic|butterfly|sisl)\.)\w+[-_]v\d+"
)

GroupName = Annotated[str, Field(pattern=r"^[\w-]+$")]
Members = Annotated[list[str | int], Field(min_length=1)]


class ForeignSettings(EnvSettings):
    steps_one_at_a_time = True

    worlds: int = Field(16, ge=1, le=10_000)
    """How many worlds step together in training."""
    id: str = Field(min_length=1)
    """Which environment."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """The keyword arguments that it is made with."""
    workers: int = Field(0, ge=0, le=256)
    """How many processes share the copies. With 0 they step in the trainer's own."""
    episode_steps: int | None = Field(None, ge=1)
    """An episode that lasts this long is cut off, with a notice. Unset, the limit is 10,000, or
    1,000 in Gymnasium's own environments, and never less than their `max_episode_steps`."""
    action_limit: float | None = Field(None, gt=0, le=1e30)
    """No number in a `Box` action is larger than this, either way. An unbounded `Box` needs it."""
    action_masks: Literal["auto", "always"] = "auto"
    """Masks are always obeyed. An exported file has an input for them if one was met, in training
    or in 100 trial steps, or else `always`, which also cuts the trial to a few steps."""
    team_reward: bool = False
    """Pay every agent the sum of all agents' rewards."""
    groups: dict[GroupName, Members] = Field(default_factory=dict)
    """Groups by name, each a list of agents. Any others are grouped by their own names."""

    # Not a key, as it follows from the algorithm and leaves the task as it is.
    _choices_combined: bool = PrivateAttr(False)

    @property
    def choices_combined(self) -> bool:
        return self._choices_combined

    def combine_choices(self) -> None:
        """Show an action of several whole numbers as one Discrete, for a learner that needs one."""
        self._choices_combined = True

    def headline_figures(self) -> list[str]:
        is_cooperative = self.team_reward or top_module(self.id) in FORAGING
        return ["team_return"] if is_cooperative else []

    def evaluation_worlds(self) -> int:
        return self.worlds


class PettingZooSettings(ForeignSettings):
    """Any PettingZoo environment, parallel or turn-based, named by `env.id`."""

    id: str = Field(min_length=1)
    """A registered `family/id`, a module that has `parallel_env` or `env`, or
    `package.module:Class`."""

    def outside_code(self) -> str | None:
        return None if re.fullmatch(SHIPPED, self.id) else self.id

    def outside_packages(self) -> list[str]:
        if "/" in self.id and ":" not in self.id:
            return ["mpe2", "pettingzoo"] if self.id.startswith("mpe/") else ["pettingzoo"]
        return sorted({"pettingzoo", top_module(self.id)})


class GymnasiumSettings(ForeignSettings):
    """Any Gymnasium environment, of one agent or a Tuple of them, named by `env.id`."""

    id: str = Field(min_length=1)
    """A registered id, `package.module:Id-v0` if importing that module registers it, or
    `package.module:Class`."""

    def outside_code(self) -> str | None:
        module, _, name = self.id.rpartition(":")
        is_shipped = module in FORAGING and re.fullmatch(r"[\w-]+-v\d+", name)
        return None if is_shipped or not module else self.id

    def outside_packages(self) -> list[str]:
        return sorted({"gymnasium", top_module(self.id)}) if ":" in self.id else ["gymnasium"]


class VmasSettings(EnvSettings):
    """Any scenario of VMAS, named by `env.id`."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "heuristic": "The scenario's own HeuristicPolicy, if it has one.",
    }

    worlds: int = Field(512, ge=1)
    """How many worlds step together in training."""
    id: str = Field(min_length=1)
    """A scenario that comes with VMAS, or your own `package.module:Class`."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """The keyword arguments of the scenario's `make_world`."""
    continuous_actions: bool = True
    """Actions are vectors. If false, each is one of VMAS's discrete actions."""
    episode_steps: int = Field(100, ge=1)
    """An episode is cut off after this many steps."""
    groups: dict[GroupName, Members] = Field(default_factory=dict)
    """Groups by name, each a list of agents. Any others are grouped by their own names."""

    def evaluation_worlds(self) -> int:
        """Not `worlds`, as VMAS's worlds are not quite independent, and scores would follow it."""
        return 200

    def outside_code(self) -> str | None:
        return self.id if ":" in self.id else None

    def outside_packages(self) -> list[str]:
        return sorted({"vmas", top_module(self.id)}) if ":" in self.id else ["vmas"]


def top_module(path: str) -> str:
    return re.split("[.:]", path)[0]
