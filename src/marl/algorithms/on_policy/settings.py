"""The settings of the on-policy algorithms."""

from typing import ClassVar, Literal

from pydantic import Field

from marl.algorithms.settings import RecurrentSettings
from marl.core.schema import AUTO


class OnPolicySettings(RecurrentSettings):
    """Learning from the latest rollout, with either kind of memory."""

    learner = "marl.algorithms.on_policy.learner:OnPolicyLearner"
    burn_in: ClassVar[int] = 0  # type: ignore[misc]

    rollout: int = Field(AUTO, ge=1, le=100_000)
    """Steps that each world takes between one round of learning and the next."""
    epochs: int = Field(4, ge=1, le=100)
    """Passes over each rollout."""
    minibatches: int = Field(8, ge=1, le=1000)
    """Updates in each pass."""
    gae_lambda: float = Field(0.85, ge=0, le=1)
    """From 0, advantages that trust the critic, to 1, advantages that trust the rewards."""
    entropy_bonus: float = Field(0.02, ge=0)
    """The weight of the policy's entropy."""

    def first_update(self, warmup: int, steps_per_update: float, worlds: int) -> tuple[int, str]:
        reason = f"algorithm.rollout is {self.rollout:,} steps in each of {worlds:,} env.worlds"
        return self.rollout * worlds, reason

    def rows_in_update(self, worlds: int) -> int:
        return self.rollout * worlds // self.minibatches


class MappoSettings(OnPolicySettings):
    """PPO with a central value function."""

    clip: float = Field(0.2, gt=0)
    """How far an action's probability ratio may move from 1 before it stops paying."""


class IppoSettings(MappoSettings):
    """PPO with a value function for each agent, which sees what that agent sees."""

    critic: Literal["local"] = "local"
    """It is always `local`."""
