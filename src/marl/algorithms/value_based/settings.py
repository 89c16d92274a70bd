"""The settings of the value-based algorithms."""

from typing import ClassVar, Literal

from pydantic import Field

from marl.algorithms.settings import RecurrentSettings, ReplayedSettings, Share, Width
from marl.core.schema import AUTO


class ValueBasedSettings(ReplayedSettings, RecurrentSettings):
    """Q-learning for discrete actions, with a mixer or without."""

    learner = "marl.algorithms.value_based.learner:ValueBasedLearner"
    needs_one_choice = True

    actor_lr: float = Field(3e-3, gt=0, le=1)
    """The learning rate of the agents' Q-networks."""
    critic_lr: float = Field(2e-3, gt=0, le=1)
    """The mixer's learning rate."""
    tau: float = Field(0.02, gt=0, le=1)
    """How far target networks move towards the learned ones. 1 copies them."""
    target_every: int = Field(1, ge=1)
    """Updates for each move of the target networks."""
    double_q: bool = True
    """The learned network chooses the next action, and the target network values it."""
    epsilon: Share = 1.0
    """The probability that an agent takes a random valid action, at step 0."""
    final_epsilon: Share = 0.05
    """What it falls to. An evaluation that samples uses this."""
    epsilon_steps: int = Field(AUTO, ge=1)
    """Steps to get there, in a straight line."""


class IqlSettings(ValueBasedSettings):
    """Q-learning for discrete actions, in which each agent learns from its own reward."""

    critic: ClassVar[Literal["local"]] = "local"  # type: ignore[misc]
    critic_lr: ClassVar[float] = 0.0  # type: ignore[misc]
    critic_network: ClassVar[None] = None  # type: ignore[misc]


class VdnSettings(IqlSettings):
    """Q-learning in which the team's value is the sum of the agents' values."""


class QmixSettings(ValueBasedSettings):
    """The team's value is a learned function of the agents' values, which rises with each."""

    critic_network: ClassVar[None] = None  # type: ignore[misc]

    mixer_size: Width = 32
    """The width of the mixer's hidden layer."""
    hypernetwork_size: Width = 64
    """The hidden width of the networks that turn the state into the mixer's weights."""

    def mixer_widths(self, agents: int) -> tuple[int, ...]:
        return self.hypernetwork_size, (agents + 1) * self.mixer_size
