"""The settings that every environment has."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field

from marl.core.schema import Settings


class EnvSettings(Settings):
    # Name -> one line of description. `random` is always there, and is not listed.
    scripted_policies: ClassVar[dict[str, str]] = {}
    # The metrics that the progress bar shows beside the return.
    headline_metrics: ClassVar[tuple[str, ...]] = ()
    # Those with so long a tail that they are shown by their median.
    median_metrics: ClassVar[tuple[str, ...]] = ()
    # The keys that change the reward in training only.
    training_hints: ClassVar[tuple[str, ...]] = ()
    # The keys that choose how a task is tackled, so that a report counts them to the method.
    method_keys: ClassVar[tuple[str, ...]] = ()
    # Its scenes hold tracking's estimates and tracks, which a report draws.
    has_tracks: ClassVar[bool] = False
    # Its worlds are separate copies, so steps cost more, and each is learned from more often.
    steps_one_at_a_time: ClassVar[bool] = False

    name: str
    """A name from `marl list`, or your own `package.module:Class`."""
    worlds: int = Field(128, ge=1)
    """How many worlds step together in training."""

    def headline_figures(self) -> list[str]:
        """The headline metrics by their names in logs and reports."""
        return [f"{x}/median" if x in self.median_metrics else x for x in self.headline_metrics]

    def fixed_episodes(self) -> Sequence[int]:
        """The seeds of a benchmark's episodes, which evaluation then plays in place of new ones."""
        return ()

    def evaluation_worlds(self) -> int:
        """How many worlds an evaluation may step together. A user's own may be costly ones."""
        return self.worlds if ":" in self.name else max(self.worlds, 128)

    def outside_packages(self) -> list[str]:
        """The top-level modules that the environment comes from, if they are not part of marl."""
        return [self.name.partition(":")[0].partition(".")[0]] if ":" in self.name else []

    def outside_code(self) -> str | None:
        """What these settings would import, if it is not part of marl."""
        return None
