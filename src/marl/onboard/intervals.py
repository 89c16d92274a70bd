"""Settings that take a number, or an interval `[low, high]` to draw from."""

import math
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, Discriminator, Field, Tag

Number = TypeVar("Number")


def is_interval(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(end, int | float) for end in value)


def ends(value: float | tuple[float, float]) -> tuple[float, float]:
    return value if isinstance(value, tuple) else (value, value)


def middle(value: float | tuple[float, float]) -> float:
    return sum(ends(value)) / 2


def _ordered(value: Any) -> Any:
    low, high = ends(value)
    if low > high:
        raise ValueError(f"an interval is [low, high], not [{low:g}, {high:g}]")
    return value


def _form(value: Any) -> str:
    """Which alternative to validate by, so that a mistake gets one message."""
    return "[low, high]" if isinstance(value, list | tuple) else "float"


Drawn: TypeAlias = Annotated[
    Annotated[Number, Tag("float")] | Annotated[tuple[Number, Number], Tag("[low, high]")],
    Discriminator(_form),
    AfterValidator(_ordered),
]
Signed: TypeAlias = Drawn[float]
Amount: TypeAlias = Drawn[Annotated[float, Field(ge=0)]]
Positive: TypeAlias = Drawn[Annotated[float, Field(gt=0)]]
Chance: TypeAlias = Drawn[Annotated[float, Field(ge=0, le=1)]]
Angle: TypeAlias = Drawn[Annotated[float, Field(ge=0, le=math.pi)]]
Turn: TypeAlias = Drawn[Annotated[float, Field(gt=0, le=math.pi)]]
Steps: TypeAlias = Drawn[Annotated[int, Field(ge=1)]]
Delay: TypeAlias = Drawn[Annotated[int, Field(ge=0, le=20)]]
