"""Settings of train dispatching."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from marl.envs.settings import EnvSettings

BENCHMARK_MAPS = 50


class RailwaySettings(EnvSettings):
    headline_metrics: ClassVar[tuple[str, ...]] = ("arrived", "all_arrived", "length")

    worlds: int = Field(1, ge=1, le=1000)
    """How many worlds step together. Flatland moves them one by one, so more are no faster."""
    agents: int = Field(8, ge=1, le=1000)
    """How many trains there are."""
    episode_steps: int = Field(384, ge=1, le=100_000)
    """The time limit. An episode in which any train fails has this `length`."""
    maps: Literal["random", "benchmark"] = "random"
    """Random maps, or the 50 that are kept for scoring, on which nothing can be trained."""
    tracks: int | None = Field(200, ge=1, le=10_000)
    """Training draws new journeys on this many track layouts, which are slow to generate. Unset,
    every episode has a new one, as it always does in evaluation."""
    strict: bool = False
    """Halt stuck trains in evaluation too. Training always does."""

    def evaluation_worlds(self) -> int:
        return self.worlds

    def fixed_episodes(self) -> Sequence[int]:
        return range(BENCHMARK_MAPS if self.maps == "benchmark" else 0)

    def fleets(self, training: bool) -> Sequence[int]:
        """The numbers of trains that an episode draws from."""
        return [self.agents]


class RailSettings(RailwaySettings):
    """Trains find their way through a Flatland railway without deadlock."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "expert": "Plan every train's whole journey in advance, around the others.",
        "greedy": "Depart at once, take the shortest way, and never stop.",
        "rules": "Obey the signals and masks, and take the shortest valid branch.",
    }

    cautious: bool = True
    """Trains claim the track ahead, fewer run at once, and none departs towards a conflict.
    Without this, the rules are those of MARMot Lab's entry in the 2020 Flatland competition."""


class DispatchSettings(RailwaySettings):
    """The same railway with no signals: each train chooses its route, and when to go or wait."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "planner": "Give each train in turn the wait and route that bring it in soonest.",
        "first-clear": "Take the shortest route that is clear, or else wait.",
    }

    training_fleets: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = ()
    """In training, each episode draws its number of trains from these, in place of `agents`."""

    def fleets(self, training: bool) -> Sequence[int]:
        return self.training_fleets if training and self.training_fleets else [self.agents]
