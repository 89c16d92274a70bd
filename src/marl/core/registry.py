"""Names for environments and algorithms, resolved without importing their code."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from marl.core.errors import RunError, UserError, blaming, suggest
from marl.core.schema import Settings

S = TypeVar("S", bound=Settings)

_guard: ContextVar[Callable[[str], None] | None] = ContextVar("guard", default=None)


@contextmanager
def guarded_imports(guard: Callable[[str], None]) -> Iterator[None]:
    """Within it, `guard` is given each name before it is imported, and may raise."""
    token = _guard.set(guard)
    try:
        yield
    finally:
        _guard.reset(token)


def import_object(path: str) -> Any:
    """The object that `package.module:Name` stands for."""
    if guard := _guard.get():
        guard(path)
    module, _, name = path.partition(":")
    try:
        with blaming(f"Importing '{module}'"):
            imported = importlib.import_module(module)
    except RunError as error:
        missing = isinstance(error.__cause__, ImportError | ValueError | TypeError)
        remedy = "Is it on PYTHONPATH? `export PYTHONPATH=.` adds this folder."
        cause = f"{error.__cause__}. {remedy}" if missing else error
        raise UserError(f"Cannot import '{path}': {cause}") from error.__cause__
    if not hasattr(imported, name):
        own = [x for x, value in vars(imported).items() if callable(value)]
        raise UserError(f"Cannot import '{path}': {module} has no '{name}'. {suggest(name, own)}")
    return getattr(imported, name)


@dataclass(frozen=True)
class Registry(Generic[S]):
    """Built-in names, and users' own classes named as `package.module:Class`."""

    key: str  # the config key that holds the name
    base: type[S]
    entries: dict[str, tuple[type[S], str]]  # name -> settings model, import string

    def spell(self, name: object) -> str:
        """A name as it is registered, from any letter case."""
        if name is None:
            raise UserError(f"{self.key} is missing. Choose from: {', '.join(self.entries)}.")
        return str(name) if ":" in str(name) else str(name).lower()

    def settings(self, name: str) -> type[S]:
        if ":" in name:
            model = getattr(import_object(name), "Settings", None)
            if not (isinstance(model, type) and issubclass(model, self.base)):
                raise UserError(f"{self.key}: {name}.Settings must extend {self.base.__name__}.")
            return model
        if name not in self.entries:
            raise UserError(f"{self.key}: '{name}' is unknown. {suggest(name, self.entries)}")
        return self.entries[name][0]

    def implementation(self, name: str) -> Any:
        return import_object(name if ":" in name else self.entries[name][1])
