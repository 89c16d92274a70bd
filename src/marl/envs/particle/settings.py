"""Settings of the particle worlds."""

from typing import ClassVar

from pydantic import Field

from marl.envs.settings import EnvSettings

MOST_BODIES = 100  # of one kind. Contact and observations grow with its square.
REACHED_WITHIN = 0.15  # of a goal's centre, for the metrics


class ParticleSettings(EnvSettings):
    """What every particle world has."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "pendulum": "Wander blindly, as a double pendulum swings.",
    }

    continuous_actions: bool = True
    """Actions are vectors. If false, each is one move and one symbol."""
    episode_steps: int = Field(25, ge=1)
    """An episode is cut off after this many steps."""


class HeuristicSettings(ParticleSettings):
    scripted_policies: ClassVar[dict[str, str]] = {
        "heuristic": "Do the task by a simple rule, from what each agent observes.",
        **ParticleSettings.scripted_policies,
    }


class SimpleSettings(HeuristicSettings):
    """One agent goes to one landmark."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("reached",)


class AdversarySettings(HeuristicSettings):
    """A team nears its goal without showing an adversary which landmark that is."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("deceived", "reached", "found")

    agents: int = Field(2, ge=1, le=MOST_BODIES)
    """How many agents the team has, and how many landmarks there are."""


class CryptoSettings(ParticleSettings):
    """Alice tells Bob a secret over a channel that Eve hears too."""

    scripted_policies: ClassVar[dict[str, str]] = {"heuristic": "Use the key as a one-time pad."}
    headline_metrics: ClassVar[tuple[str, ...]] = ("overheard", "decoded")


class PushSettings(HeuristicSettings):
    """An adversary shoves an agent away from its goal."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("occupied", "reached", "collisions")


class ReferenceSettings(HeuristicSettings):
    """Two agents each know the other's goal, and must say it."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("reached",)

    local_ratio: float = Field(0.5, ge=0, le=1)
    """The weight of an agent's own reward. The rest goes to the team's."""


class SpeakerListenerSettings(HeuristicSettings):
    """A speaker that cannot move names a landmark to a listener that cannot speak."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("distance", "arrived")


class SpreadSettings(HeuristicSettings):
    """Agents cover every landmark without bumping into each other."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("covered", "collisions")

    agents: int = Field(3, ge=1, le=MOST_BODIES)
    """How many agents there are, and how many landmarks."""
    local_ratio: float = Field(0.5, ge=0, le=1)
    """The weight of an agent's own collisions. The rest goes to the team's coverage."""
    terminate_on_success: bool = False
    """End the episode once every landmark is covered."""


class PursuitSettings(ParticleSettings):
    """What every world of predators and prey has."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "runner": "Prey: flee from the predators and the arena's edges.",
        "rusher": "Predators: head straight for the prey.",
        **ParticleSettings.scripted_policies,
    }
    headline_metrics: ClassVar[tuple[str, ...]] = ("collisions", "caught")

    runner_variance: float = Field(0.0, ge=0)
    """The variance of the noise on each axis of the scripted runner's push."""


class TagSettings(PursuitSettings):
    """Slow predators chase fast prey round obstacles."""

    predators: int = Field(3, ge=1, le=MOST_BODIES)
    """How many predators there are."""
    prey: int = Field(1, ge=1, le=MOST_BODIES)
    """How many prey there are."""
    obstacles: int = Field(2, ge=0, le=MOST_BODIES)
    """How many obstacles there are."""
    terminate_on_success: bool = False
    """End the episode once every prey is touching a predator."""


class WorldCommSettings(PursuitSettings):
    """Tag with food and with forests to hide in, which only the predators' leader sees into."""

    predators: int = Field(4, ge=1, le=MOST_BODIES)
    """How many predators there are, the leader included."""
    prey: int = Field(2, ge=1, le=MOST_BODIES)
    """How many prey there are."""
    obstacles: int = Field(1, ge=0, le=MOST_BODIES)
    """How many obstacles there are."""
    food: int = Field(2, ge=1, le=MOST_BODIES)
    """How many pieces of food there are."""
    forests: int = Field(2, ge=0, le=MOST_BODIES)
    """How many forests there are."""


class TagGuidedSettings(PursuitSettings):
    """Tag with rewards for distance, which ends when anyone leaves the arena."""

    headline_metrics: ClassVar[tuple[str, ...]] = ("collisions", "left_arena")
    training_hints: ClassVar[tuple[str, ...]] = ("exit_penalty",)

    episode_steps: int = Field(100, ge=1)
    """An episode is cut off after this many steps."""
    predators: int = Field(1, ge=1, le=MOST_BODIES)
    """How many predators there are."""
    prey: int = Field(1, ge=1, le=MOST_BODIES)
    """How many prey there are."""
    catch_reward: float | None = Field(None, ge=0)
    """What a touch wins and costs. Unset, it is 500 for one against one, and otherwise 100."""
    exit_penalty: float = Field(500.0, ge=0)
    """What an agent loses for leaving the arena, in training only."""


class CoordinationSettings(ParticleSettings):
    """The options of the coordination tasks have the names of the published code."""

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
