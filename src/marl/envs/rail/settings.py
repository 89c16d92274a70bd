"""Settings of train dispatching."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from marl.envs.settings import EnvSettings

BENCHMARK_MAPS = 50


class RailSettings(EnvSettings):
    """Trains find their way through a Flatland railway without deadlock."""

    scripted_policies: ClassVar[dict[str, str]] = {
        "expert": "Plan every train's whole journey in advance, around the others.",
        "greedy": "Depart at once, take the shortest way, and never stop.",
        "rules": "Obey the signals and masks, and take the shortest valid branch.",
    }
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
    cautious: bool = True
    """Trains claim the track ahead, fewer run at once, and none departs towards a conflict.
    Without this, the rules are those of MARMot Lab's entry in the 2020 Flatland competition."""
    strict: bool = False
    """Halt stuck trains in evaluation too. Training always does."""

    def evaluation_worlds(self) -> int:
        return self.worlds

    def fixed_episodes(self) -> Sequence[int]:
        return range(BENCHMARK_MAPS if self.maps == "benchmark" else 0)
