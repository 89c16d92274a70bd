"""Telling users what went wrong in an environment of their own, without a traceback."""

import sysconfig
import traceback
from pathlib import Path
from weakref import WeakValueDictionary

from marl.core.errors import RunError, UserError, notice
from marl.envs.settings import EnvSettings

PACKAGE = Path(__file__).parents[1]
LIBRARIES = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
LINES_SHOWN = 3

_told: WeakValueDictionary[str, EnvSettings] = WeakValueDictionary()


class BadOutputError(RunError):
    """An environment gave something that cannot be read."""


def failure(name: str, error: BaseException) -> Exception:
    """What to raise for an exception that came out of an environment."""
    if isinstance(error, UserError | RunError):
        return error
    return RunError(f"The environment '{name}' raised {describe(error)}")


def describe(error: BaseException) -> str:
    """An exception, and the last lines of the user's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [x for x in frames if not Path(x.filename).is_relative_to(PACKAGE)]
    own = [x for x in frames if not x.filename.startswith((*LIBRARIES, "<"))]
    lines = [
        f"  at {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
        for frame in reversed(own[-LINES_SHOWN:] or frames[-1:])
    ]
    return "\n".join([f"{type(error).__name__}: {error}".removesuffix(": "), *lines])


def notice_once(settings: EnvSettings, message: str) -> None:
    """Once in a run, though each of its evaluations makes the environment anew."""
    if _told.get(message) is not settings:
        _told[message] = settings
        notice(message)
