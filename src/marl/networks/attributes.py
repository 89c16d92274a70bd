"""Holding recorded work to its promise that the attributes which it reads never change.

A recording keeps the values that it saw. A count of updates, or a weight that `explore` moves with
the step, would otherwise stand still in silence.
"""

import random
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from torch import nn

from marl.compiler.tape import UnrepeatableError, Work

Attribute: TypeAlias = tuple[nn.Module, str]
TORCHS_OWN = set(dir(nn.Module())) - {"training"}
_lock = threading.Lock()


class SteadyAttributes:
    """Call it like `record(work)`."""

    def __init__(self, work: Work, record: Callable[[Work], Work]) -> None:
        # Each one's value is kept too, so that no other object can take its id.
        self.seen: dict[Attribute, tuple[Hashable, Any]] = {}
        self.recorded = record(partial(_noting, work, self.seen))

    def __call__(self, *inputs: Any) -> Any:
        outputs = self.recorded(*inputs)
        for (module, name), (first, _) in self.seen.items():
            if _summary(_held(module, name)) != first:
                raise UnrepeatableError(f"it reads {type(module).__name__}.{name}, which changes")
        return outputs


def _noting(work: Work, seen: dict[Attribute, tuple[Hashable, Any]], *inputs: Any) -> Any:
    generators = _summary([random.getstate(), np.random.get_state()])
    with _attributes_read() as read:
        outputs = work(*inputs)
    if generators != _summary([random.getstate(), np.random.get_state()]):
        raise UnrepeatableError("it draws random numbers that are not torch's")
    for module, name in read:
        cached = name.startswith("_") and type(module).__module__.startswith("torch.")
        if not (callable(value := _held(module, name)) or cached):
            seen.setdefault((module, name), (_summary(value), value))
    return outputs


@contextmanager
def _attributes_read() -> Iterator[dict[Attribute, None]]:
    read: dict[Attribute, None] = {}
    thread = threading.get_ident()

    def note(module: nn.Module, name: str) -> Any:
        if name not in TORCHS_OWN and threading.get_ident() == thread:
            read[module, name] = None
        return object.__getattribute__(module, name)

    with _lock:
        nn.Module.__getattribute__ = note  # type: ignore[method-assign, assignment]
        try:
            yield read
        finally:
            del nn.Module.__getattribute__


def _held(module: nn.Module, name: str) -> Any:
    """The attribute as it is kept, so that no property is run."""
    for table in (vars(module), module._buffers):
        if name in table:
            return table[name]
    return getattr(type(module), name, None)


def _summary(value: Any) -> Hashable:
    """Equal as long as a recording would be. A tensor counts by which one it is."""
    if isinstance(value, Number | str):
        return repr(value)
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, dict):
        return _summary(list(value.items()))
    if isinstance(value, list | tuple | set):
        return tuple(map(_summary, value))
    return id(value)
