"""The base of every settings model. Like them, it loads nothing heavy."""

from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticCustomError

from marl.errors import suggest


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
        if isinstance(value, bool) and {int, float} & {kind, *get_args(kind)}:
            raise ValueError("should be a number, not true or false")
        return value
