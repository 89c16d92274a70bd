"""The `algorithm` section of a config, as far as the families of algorithms share it.

A subclass that has no use for a key declares it a `ClassVar`. It is then a constant, which code
reads like any setting and no config can name.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from marl.core.registry import import_object
from marl.core.schema import AUTO, Settings
from marl.networks.architecture import Architecture

if TYPE_CHECKING:
    from marl.core.spaces import Group

Width = Annotated[int, Field(ge=1, le=4096)]
Share = Annotated[float, Field(ge=0, le=1)]
Idle = Iterator[tuple[str, str]]  # keys that can have no effect, each with the reason


class AlgorithmSettings(Settings):
    # How the algorithm trains. The training loop asks these, and never an algorithm's name.
    learner: ClassVar[str]  # the `Learner` that feeds it, as `package.module:Class`
    asynchronous: ClassVar[bool] = False  # it has worker processes on the CPU, and no `Learner`
    has_replay: ClassVar[bool] = False
    critic_sees_actions: ClassVar[bool] = False
    needs_one_choice: ClassVar[bool] = False  # an action must be a single discrete choice

    name: str
    """A name from `marl list`, or your own `package.module:Class`."""
    gamma: float = Field(AUTO, ge=0, lt=1)
    """The discount per step."""
    actor_lr: float = Field(2e-3, gt=0, le=1)
    """The actor's learning rate."""
    critic_lr: float = Field(4e-3, gt=0, le=1)
    """The critic's learning rate."""
    lr_half_life: int | None = Field(AUTO, ge=1)
    """Steps in which both learning rates halve. With `null` they are constant."""
    weight_decay: float = Field(0.0, ge=0)
    """An L2 penalty on every parameter."""
    gradient_clip: float | None = Field(None, gt=0)
    """The largest norm of one network's gradient."""
    reward_floor: float | None = None
    """The learner takes a lower reward as this. Reported returns never change."""
    reward_scale: float | None = Field(None, gt=0)
    """The learner multiplies rewards by this, after the floor. Unset, it follows the size of the
    returns, so that the rewards' unit does not matter."""
    critic: Literal["central", "pooled", "local"] = "central"
    """`central` also sees the other learners' observations and actions; `local` does not.
    `pooled` sees an average of them, at a cost that is linear in the team."""
    privileged: bool = False
    """Critics also see the environment's true state, if it offers one. Actors never do."""
    shared: bool = AUTO
    """One set of parameters for all the agents in a group."""
    agent_id: bool = AUTO
    """Networks also see which of the group's agents they serve, so that `shared` ones can differ.
    The policy then fits that number of agents only."""
    hidden: tuple[Width, ...] = Field((96, 96), min_length=1, max_length=16)
    """The hidden layers' sizes."""
    activation: Literal["relu", "tanh", "elu"] = "relu"
    """What follows each hidden layer."""
    layer_norm: bool = True
    """LayerNorm in each hidden layer."""
    normalize: bool = True
    """Scale observations by their running mean and deviation, which are saved with the policy."""
    attention: int = Field(0, ge=0, le=4096)
    """The width of attention over teammates and targets, or 0 for none. With `shared`, the policy
    then runs at any fleet size."""
    history: int = Field(0, ge=0, le=100)
    """Past pairs of observation and action that an LSTM reads: 0 for none, and 5 is usual."""
    network: str | None = None
    """Your own torch module, as `package.module:Class`, for the dense layers of each actor or
    Q-network."""
    critic_network: str | None = None
    """The same for each critic."""
    eager: bool = False
    """Run plain torch, one operation at a time. It is slower, and suits a debugger."""
    cuda_graph: bool = False
    """On a GPU, capture acting and updates as CUDA graphs. This has never been run on one."""

    @field_validator("network", "critic_network", check_fields=False)
    @classmethod
    def _is_importable(cls, name: str | None) -> str | None:
        if name is not None:
            if ":" not in name:
                raise ValueError(f"should look like package.module:Class, not '{name}'")
            import_object(name)
        return name

    def network_shape(self) -> Architecture:
        return Architecture(
            hidden=self.hidden,
            activation=self.activation,
            layer_norm=self.layer_norm,
            shared=self.shared,
            normalize=self.normalize,
            attention=self.attention,
            agent_id=self.agent_id,
            network=self.network,
            history=self.history,
        )

    def sequence_shape(self) -> tuple[int, int] | None:
        """The length and the burn-in of the sequences to train on, if networks are recurrent."""
        return None

    def mixer_widths(self, agents: int) -> tuple[int, ...]:
        """Roughly, those of the layers that the team's state goes through."""
        return ()

    def idle_keys(self, group: "Group") -> Idle:
        if not group.privileged_size:
            yield "privileged", "the environment offers no true state"
        if not group.entities:
            yield "attention", "the observation lists no teammates or targets"

    def first_update(self, warmup: int, steps_per_update: float, worlds: int) -> tuple[int, str]:
        """The earliest step at which anything is learned, and the settings that decide it."""
        return 1, ""

    def rows_in_update(self, worlds: int) -> int:
        return 1

    def most_rows(self, worlds: int) -> int:
        """In any update of the run."""
        return self.rows_in_update(worlds)


class ReplayedSettings(AlgorithmSettings):
    has_replay = True

    batch_size: int = Field(AUTO, ge=1, le=65_536)
    """Transitions in each update."""
    batch_doubles_every: int | None = Field(None, ge=1)
    """Steps after which the batch size doubles, again and again."""
    batch_limit: int = Field(2048, ge=1, le=65_536)
    """Doubling stops at this size."""
    n_step: int = Field(AUTO, ge=1, le=100)
    """Steps of real reward in a target, before the critic takes over."""
    huber: float | None = Field(None, gt=0)
    """The TD error beyond which the critic's loss is linear. Unset, it is squared throughout."""

    def first_update(self, warmup: int, steps_per_update: float, worlds: int) -> tuple[int, str]:
        step = math.ceil((warmup + steps_per_update) / worlds) * worlds
        reason = f"train.warmup is {warmup:,} and train.steps_per_update is {steps_per_update:,g}"
        return step, reason

    def rows_in_update(self, worlds: int) -> int:
        return self.batch_size

    def most_rows(self, worlds: int) -> int:
        return max(self.batch_size, self.batch_limit if self.batch_doubles_every else 0)

    def idle_keys(self, group: "Group") -> Idle:
        yield from super().idle_keys(group)
        if not self.batch_doubles_every:
            yield "batch_limit", "algorithm.batch_doubles_every is not set"


class RecurrentSettings(AlgorithmSettings):
    core: Literal["lstm", "gru", "none"] = "none"
    """The recurrent cell, whose state is carried through the episode."""
    core_size: Width = 64
    """Its width."""
    core_layers: int = Field(1, ge=1, le=8)
    """How many are stacked."""
    sequence: int = Field(8, ge=1, le=1000)
    """Steps trained on in each sequence. Batch sizes count these steps."""
    burn_in: int = Field(4, ge=0)
    """Steps before a sequence's own, which only refresh the stored state."""

    @model_validator(mode="after")
    def _core_suits_the_rest(self) -> Self:
        if self.core != "none" and self.history:
            raise ValueError("choose one of history and core")
        if self.core != "none" and self.burn_in >= self.sequence:
            raise ValueError(f"burn_in must be less than sequence, which is {self.sequence}")
        return self

    def network_shape(self) -> Architecture:
        if self.core == "none":
            return super().network_shape()
        sizes = self.model_dump(include={"core", "core_size", "core_layers"})
        return replace(super().network_shape(), **sizes)

    def sequence_shape(self) -> tuple[int, int] | None:
        return None if self.core == "none" else (self.sequence, self.burn_in)

    def idle_keys(self, group: "Group") -> Idle:
        yield from super().idle_keys(group)
        if self.core == "none":
            for key in ("core_size", "core_layers", "sequence", "burn_in"):
                yield key, "algorithm.core is none"
