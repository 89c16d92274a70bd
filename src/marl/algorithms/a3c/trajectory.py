"""An agent's decisions, for a learner that passes over the steps between them."""

from dataclasses import dataclass, field

from marl.core.spaces import Array


@dataclass
class Decision:
    observation: Array
    valid_actions: Array
    action: int
    agent: int = 0  # its index in the group
    value_weight: float = 1.0  # 0 where the critic should not learn from what followed
    overridden: bool = False  # by exploration
    label: int | None = None  # what an expert would have done
    reward: float = 0.0  # all that was earned until the next decision
    final: bool = False  # the agent terminated after it, and any later decision is a new life's


@dataclass
class Trajectory:
    """The decisions that have not been learned from yet."""

    decisions: list[Decision] = field(default_factory=list)
    terminated: bool = False

    @property
    def complete(self) -> int:
        """How many have their whole reward. Until the agent terminates, the latest has not."""
        return max(0, len(self.decisions) - (not self.terminated))

    def earn(self, reward: float) -> None:
        if self.decisions:
            self.decisions[-1].reward += reward

    def returns(self, gamma: float, latest_value: float, scale: float = 1.0) -> list[float]:
        """Of the complete decisions, discounted once for each decision."""
        ahead, returns = 0.0 if self.terminated else latest_value, []
        for decision in reversed(self.decisions[: self.complete]):
            returns.append(ahead := scale * decision.reward + gamma * ahead * (not decision.final))
        return returns[::-1]

    def take_complete(self) -> list[Decision]:
        taken, self.decisions = self.decisions[: self.complete], self.decisions[self.complete :]
        return taken
