"""Errors that are shown as a short message with no traceback, and notices."""

import difflib
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType


class UserError(Exception):
    """A mistake in what the user asked for. The command line exits with status 2."""


class RunError(Exception):
    """A failure that the message explains, such as a full disk. The exit status is 1."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped training, after it was saved. The exit status is 128 + `signal`."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def notice(message: str) -> None:
    """Tell the user something on standard error, which leaves standard output to results."""
    print(message, file=sys.stderr, flush=True)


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
