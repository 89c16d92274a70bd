"""The base of every settings model. Like them, it loads nothing heavy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from marl.core.errors import UserError, suggest

# The default of a setting that is worked out from the task as a run starts. No learner sees it.
AUTO: Any = "auto"


class Settings(BaseModel):
    """A frozen section of a config. The docstring under each field is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                context = {"key": key, "hint": suggest(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Accept a choice in any letter case, and never take `yes` for the number 1."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if get_origin(kind) is Literal:
            if str(value).lower() not in get_args(kind):
                raise ValueError(f"'{value}' is not a choice. {suggest(value, get_args(kind))}")
            return str(value).lower()
        items = value if isinstance(value, list) and get_origin(kind) is tuple else [value]
        kinds = {getattr(x, "__origin__", x) for x in (kind, *get_args(kind))}  # without bounds
        if {int, float} & kinds and any(isinstance(item, bool) for item in items):
            raise ValueError("should be a number, not true or false")
        return value

    @field_validator("*", mode="wrap")
    @classmethod
    def _let_auto_in(cls, value: Any, validate: Any, info: ValidationInfo) -> Any:
        is_auto = isinstance(value, str) and value.lower() == AUTO
        may_be = cls.model_fields[str(info.field_name)].default == AUTO
        return AUTO if is_auto and may_be else validate(value)

    @field_serializer("*", mode="wrap")
    def _let_auto_out(self, value: Any, serialize: Any) -> Any:
        return value if value is AUTO else serialize(value)


@contextmanager
def explained(prefix: str = "") -> Iterator[None]:
    """Turn pydantic's report into a line per mistake, each led by its dotted key."""
    try:
        yield
    except ValidationError as error:
        lines: dict[str, str] = {}
        for mistake in error.errors():
            # Drop the names that pydantic gives to the alternatives of a union.
            parts = [str(part) for part in mistake["loc"] if not _is_type_name(str(part))]
            message = mistake["msg"].removeprefix("Value error, ").removeprefix("Input ")
            message = message.replace("a valid tuple", "a list in brackets")
            if mistake["type"] == "unknown_key":
                parts.append(str(mistake["ctx"]["key"]))
            elif mistake["type"] == "model_type":
                message = f"should be a section of settings, not {mistake['input']!r:.60}"
            elif mistake["type"] not in ("value_error", "missing"):
                message += f", not {mistake['input']!r:.60}"
            key = (prefix + ".".join(parts)).rstrip(".")
            lines.setdefault(key, f"{key}: {message}" if key else message)
        raise UserError("\n".join(lines.values())) from error


def _is_type_name(part: str) -> bool:
    return "[" in part or part.startswith("constrained-") or part in ("float", "int", "str", "bool")
