"""All that a user's program can name, one line each. Run this file to print it."""

import dataclasses
import inspect
import runpy
from pathlib import Path

import typer.main
from gymnasium.spaces import Discrete

import marl
import marl.particle
from marl.algorithms.registry import ALGORITHMS
from marl.cli import app
from marl.config.experiment import Experiment
from marl.config.load import presets
from marl.core.batch import Moment, Transitions
from marl.core.schema import Settings
from marl.core.spaces import View
from marl.deploy.actor import Actor
from marl.envs.registry import ENVIRONMENTS
from marl.networks.heads import Choice
from marl.training.callbacks import Training
from marl.training.loop import Result

# Public calls return these, or pass them to a user's subclass.
HANDED_OUT = (Result, Actor, Moment, Transitions, Choice, Training)
# The methods that the docs offer. The others of these classes are internal.
HOOKS = ("build", "statistics")
OFFERED = {
    "Actor": ("act", "reset"),
    "OffPolicyAlgorithm": ("explore", "choose", "choose_next", "next_value", "actor_loss", *HOOKS),
    "OnPolicyAlgorithm": ("actor_loss", "critic_loss", "advantages", *HOOKS),
    "ValueBasedAlgorithm": ("make_mixer", "explore", "next_value", "value_loss", *HOOKS),
    "Training": ("stop", "change_env"),
    "ParticleWorld": (
        *("__init__", "observe", "score", "place", "move", "state"),
        *("scatter", "scripted_actions", "action_for", "note_for"),
    ),
}
fields = runpy.run_path(str(Path(__file__).parents[1] / "scripts/settings_page.py"))["fields"]


def signature(function):
    parameters = inspect.signature(getattr(function, "py_func", function)).parameters.values()
    return inspect.Signature([x.replace(annotation=x.empty) for x in parameters])


def described(name, value):
    if not inspect.isclass(value):
        yield f"{name}{signature(value)}"
    elif issubclass(value, Settings | Exception):
        yield name
    elif dataclasses.is_dataclass(value) or issubclass(value, tuple):
        yield f"{name}{signature(value)}".replace("<factory>", "...")
    else:
        own = [x for x in vars(value) if x == "__init__" or not x.startswith("_")]
        for method in OFFERED.get(value.__name__, own):
            if inspect.isfunction(function := getattr(value, method)):
                yield f"{name}.{method}{signature(function)}"


def python_names():
    for module in (marl, marl.particle):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for kind in HANDED_OUT:
        yield from described(kind.__name__, kind)
    yield from (f"View.{x}" for x in vars(View(marl.Group(("a",), 1, Discrete(2)), 1)))


def flags():
    root = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        for parameter in command.params:
            spelling = parameter.opts if parameter.param_type_name == "option" else []
            words = ["marl", name, *(spelling or [parameter.metavar or parameter.name])]
            yield " ".join(filter(None, words))


def keys(model, prefix):
    return (field.key for field in fields(model, prefix))


def config_names():
    yield from (f"preset {name}" for name in presets())
    yield from keys(Experiment, "")
    for section, registry in (("algorithm", ALGORITHMS), ("env", ENVIRONMENTS)):
        for name in registry.entries:
            yield from (f"{name}: {key}" for key in keys(registry.settings(name), f"{section}."))
    for name in ENVIRONMENTS.entries:
        yield from (f"{name}: policy {x}" for x in ENVIRONMENTS.settings(name).scripted_policies)


def surface():
    return [*python_names(), *flags(), *config_names()]


if __name__ == "__main__":
    print("\n".join(surface()))
