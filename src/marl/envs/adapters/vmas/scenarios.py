"""From `env.id` and `env.options` to VMAS's own environment."""

import importlib
import inspect
import re
import warnings
from contextlib import suppress
from functools import partial
from typing import Any

from marl.core.errors import UserError, describe, import_extra, suggest
from marl.core.registry import import_object
from marl.envs.adapters.settings import VmasSettings

vmas = import_extra("vmas", "vmas")
Shared = vmas.simulator.environment.Environment

UNUSED = "Scenario kwargs: "  # how VMAS's warning of unused options begins
# Arguments of `vmas.make_env`, and the keys that take their place.
KEYS = {
    "continuous_actions": "env.continuous_actions",
    "max_steps": "env.episode_steps",
    "num_envs": "env.worlds",
    "seed": "seed",
}


class Simulator(Shared):  # type: ignore[misc,valid-type]
    """It draws from the global generators. VMAS would swap in one state for all its instances."""

    __init__ = inspect.unwrap(Shared.__init__)
    step = inspect.unwrap(Shared.step)
    render = inspect.unwrap(Shared.render)


def scenario_path(name: str) -> str:
    """An id as `package.module:Class`."""
    if ":" in name:
        return name
    folders = {"": vmas.scenarios, "mpe.": vmas.mpe_scenarios, "debug.": vmas.debug_scenarios}
    paths = {x: f"vmas.scenarios.{at}{x}:Scenario" for at, names in folders.items() for x in names}
    if name not in paths:
        raise UserError(
            f"env.id: VMAS has no scenario '{name}'. {suggest(name, paths)}"
            " Name one of your own as package.module:Class."
        )
    return paths[name]


def make_simulator(settings: VmasSettings, worlds: int) -> Any:
    kind = import_object(scenario_path(settings.id))
    if not (isinstance(kind, type) and issubclass(kind, vmas.simulator.scenario.BaseScenario)):
        raise UserError(
            f"env.id: {settings.id} should be a class that extends VMAS's BaseScenario."
        )
    options = settings.model_dump()["options"]  # a deep copy, which it may change
    try:
        scenario = kind()
        # Not through VMAS's constructor, which would take some names for its own.
        scenario.make_world = partial(scenario.make_world, **options)
        with warnings.catch_warnings():
            warnings.filterwarnings("error", UNUSED)
            return Simulator(scenario, worlds, continuous_actions=settings.continuous_actions)
    except MemoryError:
        raise
    except Exception as error:
        for key in options:
            if str(error).startswith(UNUSED) and f"{key!r}: " in str(error):
                problem = f"env.options: '{settings.id}' has no option '{key}'."
                raise UserError(f"{problem} {_advice(key, kind)}".strip()) from error
        given = f" with options {options}" if options else ""
        raise UserError(f"Cannot make '{settings.id}'{given}: {describe(error)}") from error


def _advice(key: str, kind: type) -> str:
    if key in KEYS:
        return f"Set {KEYS[key]} instead."
    known = []
    for each in kind.__mro__:  # a scenario declares its options only by reading them
        with suppress(OSError, TypeError):
            known += re.findall(r"""kwargs\.pop\(\s*["'](\w+)""", inspect.getsource(each))
    return suggest(key, dict.fromkeys(known)) if known else ""


def make_heuristic(settings: VmasSettings) -> Any:
    module = importlib.import_module(scenario_path(settings.id).partition(":")[0])
    if not hasattr(module, "HeuristicPolicy"):
        raise UserError(
            f"'{settings.id}' has no heuristic: there is no HeuristicPolicy in {module.__name__}."
        )
    if not settings.continuous_actions:  # the one that accepts others numbers them wrongly
        raise UserError("The policy 'heuristic' needs env.continuous_actions=true.")
    return module.HeuristicPolicy(continuous_action=True)
