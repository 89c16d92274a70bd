"""A3C's settings."""

from collections.abc import Collection
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from marl.algorithms.settings import (
    AlgorithmSettings,
    Share,
    Width,
)
from marl.core.errors import UserError, suggest


class A3cSettings(AlgorithmSettings):
    """Asynchronous actor-critic for discrete actions, which can imitate an expert."""

    asynchronous = True
    needs_one_choice = True
    critic: ClassVar[Literal["local"]] = "local"  # type: ignore[misc]
    privileged: ClassVar[bool] = False  # type: ignore[misc]
    shared: ClassVar[bool] = True  # type: ignore[misc]
    history: ClassVar[int] = 0  # type: ignore[misc]
    cuda_graph: ClassVar[bool] = False  # type: ignore[misc]

    agent_id: bool = False
    actor_lr: float = Field(1e-3, gt=0, le=1)
    """The actor's learning rate."""
    critic_lr: float = Field(2e-3, gt=0, le=1)
    """The critic's learning rate."""
    hidden: tuple[Width, ...] = Field((64, 64), min_length=1, max_length=16)
    """The hidden layers' sizes."""
    layer_norm: bool = False
    """LayerNorm in each hidden layer."""
    workers: int = Field(2, ge=1, le=256)
    """Processes that each play one world and update the shared parameters. With one, a run is
    repeatable."""
    round: int = Field(20, ge=1, le=100_000)
    """Episodes after which the workers pause, so that the run can be logged, saved or stopped."""
    rollout: int = Field(64, ge=2, le=100_000)
    """Steps between a worker's updates. It also makes one when an episode ends."""
    entropy_bonus: float = Field(0.003, ge=0)
    """The weight of the policy's entropy."""
    validity: float = Field(0.5, ge=0)
    """The weight of predicting which actions are valid."""
    sample: bool = True
    """Draw from the valid actions in training. Otherwise take the likeliest, and explore by
    overrides alone."""
    consistent: bool = False
    """An agent that sees the same thing twice in an episode repeats its action, as it will without
    noise. Otherwise training never finds out that a wait can last for ever."""
    pruning_step: Share = 0.0
    """Where the likeliest action is invalid, a valid one is taken with a probability that starts
    at 1. It falls by this after each round in which over 90% of those actions were valid."""
    override_decay: float = Field(0.00085, ge=0)
    """In episode n, exploration overrides a choice with probability exp(−n × this)."""
    guide: str | None = None
    """A scripted policy that overrides can follow. Otherwise they take any valid action."""
    guidance: dict[str, Share] = Field(default_factory=dict)
    """The share of overrides that follow the guide, by kind of decision, as in `{fork: 0.75}`."""
    expert: str | None = None
    """The scripted policy that plays demonstrations."""
    priming: int = Field(0, ge=0)
    """How many episodes at the start are demonstrations."""
    dagger: int = Field(0, ge=0)
    """In how many episodes after those the policy acts, and learns what the expert would have
    done. The expert must be able to take over from any state."""
    demonstrations: Share = 0.0
    """The probability that a later episode is one."""
    imitation: float = Field(0.2, gt=0)
    """The weight of the cross-entropy against the expert's actions."""

    @model_validator(mode="after")
    def _has_its_teachers(self) -> Self:
        if self.guidance and not self.guide:
            raise ValueError("guidance needs a guide, which is the name of a scripted policy")
        if (self.priming or self.dagger or self.demonstrations) and not self.expert:
            raise ValueError("demonstrations need an expert, which is a scripted policy's name")
        return self

    def check_names(self, scripts: Collection[str], decisions: Collection[str]) -> None:
        """Against an environment's scripted policies, and its kinds of decision."""
        for key, name in (("guide", self.guide), ("expert", self.expert)):
            if name and name not in scripts:
                hint = suggest(name, scripts) if scripts else "This environment has none."
                raise UserError(f"algorithm.{key}: '{name}' is not a scripted policy. {hint}")
        for kind in self.guidance.keys() - decisions:
            hint = suggest(kind, decisions)
            raise UserError(f"algorithm.guidance: '{kind}' is not a kind of decision. {hint}")
