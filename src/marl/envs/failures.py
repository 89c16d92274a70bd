"""Telling users what is wrong with an environment of their own."""

from collections.abc import Callable
from typing import TypeAlias
from weakref import WeakValueDictionary

from marl.core.errors import RunError, notice
from marl.envs.settings import EnvSettings

Tell: TypeAlias = Callable[[str], None]  # gives the user a notice

_told: WeakValueDictionary[str, EnvSettings] = WeakValueDictionary()


class BadOutputError(RunError):
    """An environment gave something that cannot be read."""


def notice_once(settings: EnvSettings, message: str) -> None:
    """Once in a run, though each of its evaluations makes the environment anew."""
    if _told.get(message) is not settings:
        _told[message] = settings
        notice(message)
