"""Settings of the coordination tasks. The options have the names of the published code."""

from typing import ClassVar

from pydantic import Field

from marl.envs.particle.settings import MOST_BODIES, ParticleSettings, PursuitSettings


class CoordinationSettings(ParticleSettings):
    episode_steps: int = Field(100, ge=1)
    """An episode is cut off after this many steps."""
    use_max_speed: bool = False
    """Every push has full strength, and there is no idle action."""


class DenseSettings(CoordinationSettings):
    use_dense_rewards: bool = False
    """Also charge 0.1 for each unit of distance from the goal."""


class CoordSpreadSettings(DenseSettings):
    """Agents are paid only for the landmarks that they are inside."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "assign": "Share out the landmarks, and steer each agent to its own.",
        **ParticleSettings.scripted_policies,
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("covered", "collisions")

    agents: int = Field(3, ge=1, le=MOST_BODIES)
    """How many agents there are, and how many landmarks."""
    shuffle_landmarks: bool = False
    """Each agent sees the landmarks in an order of its own, drawn for each episode."""
    small_agents: bool = True
    """If false, agents are large and landmarks small, and an agent must lie over a landmark."""
    color_objects: bool = False
    """Draw agents and landmarks red, green and blue by their index."""


class BounceSettings(CoordinationSettings):
    """Two agents stretch a spring to bounce a falling ball at a target."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "mirror": "Hold the spring under the ball, tilted towards the target.",
        **ParticleSettings.scripted_policies,
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("bounced", "on_target")


class CompromiseSettings(DenseSettings):
    """Two agents on a short spring are each paid only at a landmark of their own."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "nearer": "Both head for whichever landmark is nearer to its agent.",
        **ParticleSettings.scripted_policies,
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("reached", "imbalance")


class ChaseSettings(DenseSettings):
    """Two predators trap a faster, scripted prey against the walls."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "trap": "Corner the prey, by a linear rule with five weights.",
        **{name: PursuitSettings.scripted_policies[name] for name in ("rusher", "pendulum")},
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("collisions",)

    individual_reward: bool = False
    """Each predator gets only its own touches and distance."""
    prey_variance: float = Field(0.0, ge=0)
    """The variance of the noise on each axis of the prey's push."""
