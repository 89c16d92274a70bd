"""Errors that are shown as a short message with no traceback, and notices."""

import difflib
import importlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from contextlib import ContextDecorator, suppress
from pathlib import Path
from types import ModuleType

PACKAGE = str(Path(__file__).parents[1]) + os.sep
LIBRARIES = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
LINES_SHOWN = 3


class UserError(Exception):
    """A mistake in what the user asked for. The command line exits with status 2."""


class GpuFullError(UserError):
    pass


class RunError(Exception):
    """A failure that the message explains, such as a full disk. The exit status is 1."""


class DamagedCheckpointError(RunError):
    pass


class UseAnotherCheckpointError(DamagedCheckpointError):
    """A checkpoint of the run in `folder` is damaged, and it has a sound one."""

    def __init__(self, damage: str, folder: Path, sound: str | int, command: str) -> None:
        self.damage, self.folder, self.sound = damage, folder, sound
        super().__init__(self.advising(command))

    def advising(self, command: str) -> str:
        return f"{self.damage}\nUse the checkpoint `{self.sound}`, as in: {command}"


class Interrupted(KeyboardInterrupt):
    """A signal stopped training, after it was saved. The exit status is 128 + `signal`."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


class blaming(ContextDecorator):  # noqa: N801 (a generator would cost four times as much)
    """Tell of an exception in a user's code without a traceback."""

    def __init__(self, culprit: str) -> None:
        self.culprit = culprit

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None or isinstance(error, UserError | RunError | MemoryError):
            return
        if isinstance(error, Exception | SystemExit):
            raise RunError(f"{self.culprit} raised {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An exception, and the last lines of the user's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [x for x in frames if not x.filename.startswith((PACKAGE, "<"))]
    own = [x for x in outside if not x.filename.startswith(LIBRARIES)]
    lines = [
        f"  at {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
        for frame in reversed(own[-LINES_SHOWN:] or outside[-1:])
    ]
    return "\n".join([f"{type(error).__name__}: {error}".removesuffix(": "), *lines])


def notice(message: str) -> None:
    """Tell the user something on standard error, which leaves standard output to results."""
    try:
        print(message, file=sys.stderr, flush=True)
    except OSError:  # nobody listens any more, which is no reason to stop, now or at exit
        with open(os.devnull, "w") as nowhere, suppress(OSError):  # noqa: PTH123
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def suggest(name: object, choices: Iterable[str]) -> str:
    """The sentence that follows a complaint about an unknown name."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(str(name).lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"This needs {module} ({error}). Install marl with the extra [{extra}]."
            f' In a checkout, run: pip install ".[{extra}]"'
        ) from error
