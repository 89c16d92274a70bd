"""The `sweep` section of a config."""

import random
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from marl.config.yaml_text import show
from marl.core.schema import Settings


class Range(Settings):
    """Where one setting is drawn from. Both ends are included."""

    uniform: tuple[float, float] | None = None
    log_uniform: tuple[PositiveFloat, PositiveFloat] | None = None
    integer: tuple[int, int] | None = None
    choice: Annotated[list[Any], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _is_one_range(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError(f"should have exactly one of: {', '.join(Range.model_fields)}")
        if (ends := self.uniform or self.log_uniform or self.integer) and ends[0] >= ends[1]:
            raise ValueError("should be [low, high], with low below high")
        return self

    @property
    def marks(self) -> list[float]:
        """The share that stands for each choice, if it has any."""
        count = len(self.choice or ())
        return [(index + 0.5) / count for index in range(count)]

    def at(self, share: float) -> Any:
        """The value that lies `share` of the way through, for a share in [0, 1)."""
        if self.choice:
            return self.choice[int(share * len(self.choice))]
        if self.integer:
            return self.integer[0] + int(share * (self.integer[1] - self.integer[0] + 1))
        ends = self.uniform or self.log_uniform
        assert ends
        low, high = ends
        value = low + share * (high - low) if self.uniform else low * (high / low) ** share
        # Six digits can be retyped, and hide the last bit, in which machines' powers may differ.
        return min(max(float(f"{value:.6g}"), low), high)


class Draws(Settings):
    """A draw gives each key a share, from 0 to 1, of the way through its range."""

    ranges: dict[str, Range] = Field(min_length=1)
    """By dotted key."""
    seed: int = Field(0, ge=0)
    """Decides the draws. The runs' own `seed` is another setting."""

    def shares(self, number: int) -> dict[str, float]:
        """Each has its own generator, so more draws or keys change no earlier value."""
        shares = {}
        for key, span in self.ranges.items():
            share = random.Random(f"{self.seed} {number} {key}").random()
            shares[key] = span.marks[int(share * len(span.marks))] if span.choice else share
        return shares


class RandomSearch(Draws):
    samples: int = Field(ge=1)
    """How many sets of values are drawn."""


class SearchSettings(Draws):
    """A search by Optuna, which each variant and each point of the grid has to itself."""

    trials: int = Field(ge=2)
    """How many sets of values are tried, each in one run."""
    metric: str | None = Field(None, min_length=1)
    """A column of metrics.csv, without its `eval/`. Unset, it is the return, or `eval.group`'s."""
    goal: Literal["maximize", "minimize"] = "maximize"
    grace: float = Field(0.3, ge=0, le=1)
    """The share of `train.steps` before which no trial is stopped. With 1, none ever is."""

    @field_validator("ranges")
    @classmethod
    def _leaves_the_seed(cls, ranges: dict[str, Range]) -> dict[str, Range]:
        if "seed" in ranges:
            raise ValueError("a seed is not tuned. List the winner's seeds in sweep.grid")
        return ranges


class SweepSettings(Settings):
    """The runs are every variant, with every random sample, at every point of the grid."""

    variants: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    """By name: the settings that differ. `extends` here takes the place of the file's."""
    random: RandomSearch | None = None
    search: SearchSettings | None = None
    grid: dict[str, Any] = Field(default_factory=dict)
    """By dotted key: a list of values."""

    @field_validator("variants", mode="before")
    @classmethod
    def _names_are_text(cls, variants: Any) -> Any:
        for name in variants if isinstance(variants, dict) else ():
            if not isinstance(name, str):
                raise ValueError(f"YAML reads a name here as {show(name)}. Put it in quotes")
        return variants

    @model_validator(mode="after")
    def _draws_in_one_way(self) -> Self:
        if self.random and self.search:
            raise ValueError("has both `random` and `search`. Keep one")
        return self
