"""The `algorithm` section of a config."""

import math
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from marl.core.registry import import_object
from marl.core.schema import AUTO, Settings

Width = Annotated[int, Field(ge=1, le=4096)]
Share = Annotated[float, Field(ge=0, le=1)]


class AlgorithmSettings(Settings):
    # How the algorithm trains. The training loop asks these, and never an algorithm's name.
    learner: ClassVar[str]  # the `Learner` that feeds it, as `package.module:Class`
    asynchronous: ClassVar[bool] = False  # it has worker processes on the CPU, and no `Learner`
    critic_sees_actions: ClassVar[bool] = False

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
    network: str | None = None
    """Your own torch module, as `package.module:Class`, for the dense layers of each actor or
    Q-network."""
    critic_network: str | None = None
    """The same for each critic. It does not replace a mixer."""
    eager: bool = False
    """Run plain torch, one operation at a time. It is slower, and suits a debugger."""
    cuda_graph: bool = False
    """On a GPU, capture acting and updates as CUDA graphs. This has never been run on one."""

    @field_validator("network", "critic_network")
    @classmethod
    def _is_importable(cls, name: str | None) -> str | None:
        if name is not None:
            if ":" not in name:
                raise ValueError(f"should look like package.module:Class, not '{name}'")
            import_object(name)
        return name

    @property
    def has_replay(self) -> bool:
        return hasattr(self, "batch_size")

    def first_update(self, warmup: int, steps_per_update: float, worlds: int) -> tuple[int, str]:
        """The earliest step at which anything is learned, and the settings that decide it."""
        return 1, ""

    def rows_in_update(self, worlds: int) -> int:
        return 1

    def most_rows(self, worlds: int) -> int:
        """In any update of the run."""
        return self.rows_in_update(worlds)


class ReplayedSettings(AlgorithmSettings):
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


class WindowSettings(AlgorithmSettings):
    history: int = Field(0, ge=0, le=100)
    """Past pairs of observation and action that an LSTM reads: 0 for none, and 5 is usual."""


class CoreSettings(AlgorithmSettings):
    core: Literal["lstm", "gru", "none"] = "none"
    """The recurrent cell, whose state is carried through the episode."""
    core_size: Width = 64
    """Its width."""
    core_layers: int = Field(1, ge=1, le=8)
    """How many are stacked."""
    sequence: int = Field(8, ge=1, le=1000)
    """Steps trained on in each sequence. Batch sizes count these steps."""

    @model_validator(mode="after")
    def _has_one_memory(self) -> Self:
        if isinstance(self, WindowSettings) and self.history and self.core != "none":
            raise ValueError("choose one of history and core")
        return self


class BurnInSettings(CoreSettings):
    burn_in: int = Field(4, ge=0)
    """Steps before a sequence's own, which only refresh the stored state."""

    @model_validator(mode="after")
    def _burn_in_is_shorter(self) -> Self:
        if self.core != "none" and self.burn_in >= self.sequence:
            raise ValueError(f"burn_in must be less than sequence, which is {self.sequence}")
        return self


class OffPolicySettings(CommonOffPolicySettings, WindowSettings, BurnInSettings):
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


class PenaltySettings(CommonOffPolicySettings):
    action_penalty: float = Field(1e-3, ge=0)
    """The weight of the actor's squared output before tanh, which keeps it from saturating."""


class TwinSettings(PenaltySettings):
    pessimism: Share = AUTO
    """How twin critics' values are combined: from 0 for their mean to 1 for the lesser."""


class MaddpgSettings(PenaltySettings, WindowSettings):
    """Deterministic actors with a central critic."""

    noise: NoiseSettings = Field(default_factory=NoiseSettings)


class Matd3Settings(MaddpgSettings, TwinSettings):
    """MADDPG with twin critics, smoothed targets and a slower actor."""

    target_noise: float = Field(0.2, ge=0)
    """The deviation of the noise on target actions."""
    target_noise_clip: float = Field(0.5, ge=0)
    """The largest size of that noise."""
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


class EntropySettings(TwinSettings):
    temperature: float = Field(0.002, gt=0)
    """The weight of entropy, or its first value if it is learned."""
    learn_temperature: bool = True
    """Adjust each agent's temperature to hold its entropy at the target."""
    target_entropy: float | None = None
    """Unset, it is −(action size), or for discrete actions a quarter of the most possible."""


class MasacSettings(EntropySettings, WindowSettings):
    """Soft actor-critic with central twin critics."""


class MahrsacSettings(EntropySettings, BurnInSettings):
    """MASAC with a hidden state that is carried through the episode."""

    core: Literal["lstm", "gru"] = "lstm"
    """The recurrent cell."""
    core_size: Width = 32
    """Its width."""


class OnPolicySettings(CoreSettings, WindowSettings):
    """Learning from the latest rollout, with either kind of memory."""

    learner = "marl.algorithms.on_policy.learner:OnPolicyLearner"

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
    """With a `central` one it would be `mappo`."""


class A3cSettings(AlgorithmSettings):
    """Asynchronous actor-critic for discrete actions, which can imitate an expert."""

    asynchronous = True

    critic: Literal["central", "local"] = "local"
    """A3C's critic must be `local`."""
    shared: bool = True
    """A3C's agents must share their parameters."""
    agent_id: bool = False
    """Networks also see which agent they serve. The policy then fits that number of agents only."""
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
