"""Callbacks: a user's code that watches a run, and may log, stop it or change its environment."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from marl.config.experiment import CALLBACKS, CallbackEntry
from marl.config.load import to_values
from marl.core.errors import UserError
from marl.core.registry import import_object

if TYPE_CHECKING:
    from marl.envs.contract import Environment
    from marl.training.trainer import Trainer


class Training:
    """The run in progress, as a callback sees it."""

    def __init__(self, trainer: "Trainer", path: Path) -> None:
        self._trainer = trainer
        self.path = path
        self.config: dict[str, Any] = to_values(trainer.experiment)
        self.stopping = False

    @property
    def step(self) -> int:
        return self._trainer.step

    @property
    def env(self) -> "Environment":
        """The training worlds. Evaluation makes its own, always from the config."""
        return self._trainer.env

    def stop(self) -> None:
        """Save and return before the next step."""
        self.stopping = True

    def change_env(self, **settings: Any) -> None:
        """Train on in new worlds, with these keys of `env` changed. A resume keeps the change."""
        self._trainer.change_env(settings)


class Callback:
    """Override the methods that you need."""

    def on_start(self, training: Training) -> None:
        """Before the first step, and again after each resume."""

    def on_log(self, training: Training, row: dict[str, float]) -> None:
        """Before a row of metrics is written. Numbers that you add to `row` are written too."""

    def on_end(self, training: Training) -> None:
        """After the last save, however training ends."""

    def state(self) -> dict[str, Any]:
        """JSON values and NumPy arrays to keep in checkpoints."""
        return {}

    def load_state(self, state: dict[str, Any]) -> None:
        """Called on a resume, before `on_start`, with what `state` gave."""


def make_callbacks(
    given: Iterable[Callback], named: Iterable[CallbackEntry]
) -> dict[str, Callback]:
    """Those passed in and then the config's, by the keys under which their states are saved."""
    callbacks: dict[str, Callback] = {}
    for callback in (*given, *map(_build, named)):
        if not isinstance(callback, Callback):
            raise UserError(f"callbacks: {callback!r} should be an instance of a marl.Callback.")
        key = type(callback).__name__
        while key in callbacks:
            key += "+"
        callbacks[key] = callback
    return callbacks


def _build(entry: CallbackEntry) -> Any:
    options = dict(entry)
    name = options.pop("name")
    try:
        return import_object(CALLBACKS.get(name, name))(**options)
    except TypeError as error:
        raise UserError(f"callbacks: {name}: {error}.") from error
