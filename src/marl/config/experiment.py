"""The Experiment: every section of a config, validated together."""

from collections.abc import Iterable
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, PositiveInt, SerializeAsAny, field_validator, model_validator

from marl.algorithms.registry import ALGORITHMS
from marl.algorithms.settings import AlgorithmSettings
from marl.config.layers import merge_section
from marl.core.registry import Registry
from marl.core.schema import AUTO, Settings
from marl.envs.registry import ENVIRONMENTS
from marl.envs.settings import EnvSettings
from marl.replay.settings import ReplaySettings

CALLBACKS = {"wandb": "marl.training.weights_and_biases:WeightsAndBiases"}
CallbackEntry: TypeAlias = dict[str, Any]  # its `name`, and its keyword arguments

# All groups learn from one batch.
COMMON_KEYS = (
    "batch_size",
    "batch_doubles_every",
    "batch_limit",
    "n_step",
    "rollout",
    "epochs",
    "minibatches",
)


class GroupSettings(Settings):
    algorithm: dict[str, Any] = Field(default_factory=dict)
    """Keys of `algorithm` that differ for this group, `name` included."""
    policy: str | None = None
    """Do not learn: follow this scripted policy, or that of a run: its `best`, unless it is given
    as `RUN@last` or `RUN@STEP`."""


class TrainSettings(Settings):
    steps: int = Field(1_000_000, ge=1)
    """The run's length. Like every interval, it counts steps summed over the worlds."""
    warmup: int = Field(AUTO, ge=0)
    """Steps before the first update. They take random actions, unless `init` is set.
    On-policy algorithms ignore this, the next key and `replay`."""
    steps_per_update: float = Field(AUTO, ge=0.01)
    """Steps taken for each update."""
    pool: float = Field(0.0, ge=0, le=1)
    """In a contest, the share of the worlds in which one side is played by a past policy of its
    own, for the others to learn against."""
    minutes: float | None = Field(None, gt=0)
    """Save and exit after this long. The run can then be resumed."""
    init: str | None = None
    """Start from the weights of a run's `best`, `RUN@last` or `RUN@STEP`, as `--init` does."""
    resume: bool = False
    """Always behave as with `--resume`."""


class EvalSettings(Settings):
    every: int = Field(AUTO, ge=1)
    """Steps between the evaluations that choose `best`. The last step has one too."""
    episodes: int = Field(AUTO, ge=1, le=1_000_000)
    """Episodes in each of those, and the default of `marl eval`."""
    sample: bool | None = None
    """Draw each action from the policy, in place of taking its likeliest. Unset, each group plays
    in whichever way scores better, and its checkpoints hold the choice."""
    group: str | None = None
    """Choose `best`, and rank runs, by this group's return. Unset, it is the mean over the agents
    that learn. In a contest, each side has its own best either way."""


class CheckpointSettings(Settings):
    every: int = Field(500_000, ge=1)
    """Steps between saves of `last`, each with a numbered snapshot."""
    keep: int = Field(3, ge=0)
    """How many of the newest snapshots are kept."""
    gif: bool = False
    """Draw an episode into `media/` at each save."""


class LogSettings(Settings):
    every: int = Field(AUTO, ge=1)
    """Steps between rows of metrics."""
    window: int = Field(200, ge=1, le=1_000_000)
    """Training metrics average over this many of the latest episodes."""
    windows: dict[str, PositiveInt] = Field(default_factory=dict)
    """Other windows for single metrics, such as `{collision: 1000}`."""
    progress: bool = True
    """Show progress on standard error."""


class Experiment(Settings):
    name: str = Field(min_length=1, max_length=100)
    """The folder under `logs/`. The default is the config file's name."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Decides everything random in training."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the learner and replay live. `auto` takes a working GPU only if the networks are large
    enough for it to pay, and says why if it does not."""
    threads: int = Field(AUTO, ge=1, le=1024)
    """For the learner's kernels and the tracking worlds, whose results are the same with any
    number. `auto` follows the cores that are free, up to 8, but gives plain torch only one."""
    env: SerializeAsAny[EnvSettings]
    algorithm: SerializeAsAny[AlgorithmSettings]
    groups: dict[str, GroupSettings] = Field(default_factory=dict)
    replay: ReplaySettings = Field(default_factory=ReplaySettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    eval: EvalSettings = Field(default_factory=EvalSettings)
    checkpoint: CheckpointSettings = Field(default_factory=CheckpointSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    callbacks: tuple[CallbackEntry, ...] = ()
    """Each is `wandb` or your own `package.module:Class`, alone or with its arguments, as in
    `[{name: wandb, project: sea}]`."""

    @field_validator("callbacks", mode="before")
    @classmethod
    def _as_entries(cls, values: Any) -> Any:
        listed = values if isinstance(values, list | tuple) else [values]
        entries = [x if isinstance(x, dict) else {"name": x} for x in listed if x is not None]
        for name in (entry.get("name") for entry in entries):
            if not isinstance(name, str) or (":" not in name and name not in CALLBACKS):
                raise ValueError(f"{name!r} should be wandb, or a `package.module:Class`")
        return entries

    @field_validator("name")
    @classmethod
    def _is_one_folder(cls, name: str) -> str:
        if name in (".", "..") or set(name) & set("/\\\0"):
            raise ValueError("should be a folder's name, with no slashes")
        return name

    @field_validator("env", mode="before")
    @classmethod
    def _as_named_environment(cls, values: Any) -> Any:
        return as_named(ENVIRONMENTS, values)

    @field_validator("algorithm", mode="before")
    @classmethod
    def _as_named_algorithm(cls, values: Any) -> Any:
        return as_named(ALGORITHMS, values)

    @model_validator(mode="after")
    def _groups_agree(self) -> Self:
        given: dict[str, Any] = {}
        for name, group in self.groups.items():
            for key in set(COMMON_KEYS) & set(group.algorithm):
                if hasattr(self.algorithm, key):
                    raise ValueError(f"groups.{name}.algorithm.{key}: set it once, in `algorithm`")
                if given.setdefault(key, group.algorithm[key]) != group.algorithm[key]:
                    raise ValueError(f"groups.{name}.algorithm.{key}: give every group the same")
        return self

    def learning(self, groups: Iterable[str]) -> list[str]:
        """Those of an environment's groups that follow no fixed policy."""
        return [x for x in groups if x not in self.groups or not self.groups[x].policy]

    def outside_names(self) -> list[str]:
        """The code from outside marl that training would import, with every callback."""
        names = [name for x in self.algorithms() for name in (x.name, x.network, x.critic_network)]
        classes = [name for name in (self.env.name, *names) if name and ":" in name]
        callbacks = [entry["name"] for entry in self.callbacks]
        return [*classes, *filter(None, [self.env.outside_code()]), *callbacks]

    def algorithms(self) -> list[AlgorithmSettings]:
        return [self.algorithm, *map(self.algorithm_of, self.groups)]

    def algorithm_of(self, group: str) -> AlgorithmSettings:
        if group not in self.groups:
            return self.algorithm
        # Values at their default are not inherited, so another algorithm keeps its own.
        defaults = type(self.algorithm)(name=self.algorithm.name).model_dump()
        inherited = {k: v for k, v in self.algorithm.model_dump().items() if v != defaults[k]}
        inherited["name"] = self.algorithm.name
        values, _ = merge_section(ALGORITHMS, inherited, self.groups[group].algorithm)
        settings: AlgorithmSettings = as_named(ALGORITHMS, values)
        return settings


def as_named(registry: Registry[Any], values: Any) -> Any:
    """Validate a section by the model that its `name` stands for."""
    if not isinstance(values, dict):
        return values
    name = registry.spell(values.get("name"))
    return registry.settings(name).model_validate({**values, "name": name})
