"""The settings of the off-policy actor-critics."""

from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from marl.algorithms.settings import Idle, RecurrentSettings, ReplayedSettings, Share, Width
from marl.core.schema import AUTO, Settings

if TYPE_CHECKING:
    from marl.core.spaces import Group


class CommonOffPolicySettings(ReplayedSettings):
    learner = "marl.algorithms.off_policy.learner:OffPolicyLearner"
    critic_sees_actions = True

    critic: Literal["mixed", "central", "pooled", "local"] = "mixed"  # type: ignore[assignment]
    """`central` also sees the other learners' observations and actions; `local` does not.
    `pooled` sees an average of them, at a cost that is linear in the team. `mixed` adds a little
    of a central critic to local ones, which split an agent's return among those who cause it."""
    tau: float = Field(0.1, gt=0, le=1)
    """How far target networks move towards the learned ones, with each actor update."""
    actor_every: int | None = Field(2, ge=1)
    """Critic updates for each actor update. With `null` it is the paper's: 2 for MATD3, else 1."""
    factored: bool = False
    """Fit the mean of a group's critics to the mean of their targets, so that each learns its own
    agent's part of a team's reward. The agents then all serve the sum of their rewards."""
    wander: float = Field(1.0, ge=0)
    """The deviation of a slow noise on the actions of the world that explores most. The others
    have less, down to none."""
    wander_steps: int = Field(AUTO, ge=1)
    """Steps in which that noise fades."""

    def idle_keys(self, group: "Group") -> Idle:
        yield from super().idle_keys(group)
        if group.size == 1:
            yield "factored", "it has only one agent"


class OffPolicySettings(CommonOffPolicySettings, RecurrentSettings):
    """The settings of a user's own off-policy algorithm, with either kind of memory."""


class NoiseSettings(Settings):
    kind: Literal["gaussian", "ou"] = "gaussian"
    """Independent Gaussian noise, or an Ornstein–Uhlenbeck process. It is added to continuous
    actions in [-1, 1]; discrete actions explore by sampling."""
    sigma: NonNegativeFloat | tuple[NonNegativeFloat, ...] = 0.2
    """The deviation. This and the next four take one number, or a list with one for each agent."""
    mu: float | tuple[float, ...] = 0.0
    """The mean."""
    theta: NonNegativeFloat | tuple[NonNegativeFloat, ...] = 0.15
    """`ou`: the pull towards the mean."""
    dt: PositiveFloat | tuple[PositiveFloat, ...] = 1.0
    """`ou`: the process's time step."""
    x0: float | tuple[float, ...] = 0.0
    """`ou`: the value at the start of an episode."""
    scale: float = Field(1.0, ge=0)
    """Multiplies the noise at step 0."""
    decay: Literal["constant", "linear", "geometric"] = "constant"
    """How the scale moves towards `final_scale`."""
    decay_steps: int = Field(1_000_000, ge=1)
    """Steps to get there (`linear`), or to get half of the way (`geometric`)."""
    final_scale: float = Field(0.0, ge=0)
    """The scale that a decay ends at."""


class MaddpgSettings(CommonOffPolicySettings):
    """Deterministic actors with a central critic."""

    action_penalty: float = Field(1e-3, ge=0)
    """The weight of the actor's squared output before tanh, which keeps it from saturating."""
    noise: NoiseSettings = Field(default_factory=NoiseSettings)

    def idle_keys(self, group: "Group") -> Idle:
        yield from super().idle_keys(group)
        if group.one_hot:
            yield "noise", "discrete actions explore by sampling"


class Matd3Settings(MaddpgSettings):
    """MADDPG with twin critics, smoothed targets and a slower actor."""

    pessimism: Share = AUTO
    """How twin critics' values are combined: from 0 for their mean to 1 for the lesser."""
    target_noise: float = Field(0.2, ge=0)
    """The deviation of the noise on target actions, which is clipped at 0.5."""
    cloning: float = Field(0.0, ge=0)
    """The weight of TD3+BC's pull towards the replayed actions: 1 / α in its paper, so 0.4."""


class TeamregSettings(MaddpgSettings):
    """MADDPG whose actors predict their teammates' actions, and make their own predictable."""

    predicting: float = Field(0.01, ge=0)
    """The weight of predicting the teammates (λ₁)."""
    predictable: float = Field(0.01, ge=0)
    """The weight of being predicted by them (λ₂). At 0 this is plain agent modelling."""

    @model_validator(mode="after")
    def _has_a_layer_to_predict_from(self) -> Self:
        if self.network:
            raise ValueError("teamreg adds heads to the built-in layers, so it takes no network")
        return self


class CoachregSettings(MaddpgSettings):
    """MADDPG whose actors switch between sub-policies together, as a coach teaches them to."""

    masks: int = Field(4, ge=2, le=10)
    """How many sub-policies there are. Each keeps its own share of the first layer's units."""
    follow_coach: float = Field(0.65, ge=0)
    """The weight, for actors, of agreeing with the coach's mask (λ₁)."""
    coached_value: float = Field(0.5, ge=0)
    """The weight, for actors, of their value under the coach's mask (λ₂)."""
    follow_agents: float = Field(1.3, ge=0)
    """The weight, for the coach, of agreeing with the agents' masks (λ₃)."""

    @model_validator(mode="after")
    def _has_a_layer_to_mask(self) -> Self:
        if self.network:
            raise ValueError("coachreg masks the built-in layers, so it takes no network")
        if min(self.hidden[bool(self.history) :], default=0) < self.masks:
            raise ValueError(f"hidden needs layers of at least {self.masks} units to mask")
        return self


class MasacSettings(CommonOffPolicySettings):
    """Soft actor-critic with central twin critics."""

    action_penalty: float = Field(1e-3, ge=0)
    """The weight of the Gaussian's squared mean, which keeps tanh from saturating."""
    pessimism: Share = AUTO
    """How twin critics' values are combined: from 0 for their mean to 1 for the lesser."""
    temperature: float = Field(0.002, gt=0)
    """The weight of entropy, or its first value if it is learned."""
    learn_temperature: bool = True
    """Adjust each agent's temperature to hold its entropy at the target."""
    target_entropy: float | None = None
    """Unset, it is −(action size), or for discrete actions a quarter of the most possible."""

    def idle_keys(self, group: "Group") -> Idle:
        yield from super().idle_keys(group)
        if not self.learn_temperature:
            yield "target_entropy", "algorithm.learn_temperature is false"


class MahrsacSettings(MasacSettings, RecurrentSettings):
    """MASAC with a hidden state that is carried through the episode."""

    history: ClassVar[int] = 0  # type: ignore[misc]

    core: Literal["lstm", "gru"] = "lstm"
    """The recurrent cell."""
    core_size: Width = 32
    """Its width."""
