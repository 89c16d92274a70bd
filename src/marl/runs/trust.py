"""What a stored run may import or send, which is decided here alone.

A run may be a stranger's. A config or an override that the user names is their own.
"""

from collections.abc import Iterator

from marl.config.experiment import Experiment
from marl.config.layers import Layer, overlay
from marl.config.load import validate
from marl.core.errors import UserError
from marl.core.registry import guarded_imports


class UntrustedError(UserError):
    pass


def validate_untrusted(run: str, stored: Layer, typed: Layer) -> Experiment:
    """The stored config with the user's overrides, if only these name anything outside marl."""
    own = set(_texts(typed))

    def guard(name: str) -> None:
        if name not in own:
            deed = "send to the wandb account that it names" if name == "wandb" else None
            deed = deed or f"import '{name}'"
            raise UntrustedError(f"The run in {run} would {deed}. If it is safe, add --trust.")

    with guarded_imports(guard):  # validation imports a class to read its settings
        experiment = validate(overlay(stored, typed))
    for name in experiment.outside_names():
        guard(name)
    return experiment


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
