"""Making someone else's environment from its id."""

import importlib
from typing import Any

import gymnasium
from gymnasium import spaces

from marl.core.errors import UserError, describe, import_extra
from marl.core.registry import import_object
from marl.envs.adapters.games import AgentTuple, Game, OneAgent, TurnBased
from marl.envs.adapters.settings import FORAGING, ForeignSettings, GymnasiumSettings


def make_game(settings: ForeignSettings, drawn: bool) -> Game:
    options: dict[str, Any] = settings.model_dump()["options"]  # a deep copy, which it may change
    if drawn:
        options["render_mode"] = "rgb_array"
    make = _make_gymnasium if isinstance(settings, GymnasiumSettings) else _make_pettingzoo
    try:
        return make(settings.id, options)
    except MemoryError:
        raise
    except Exception as error:
        reason = error if isinstance(error, UserError) else describe(error)
        given = f" with options {options}" if options else ""
        raise UserError(f"Cannot make '{settings.id}'{given}: {reason}") from error


def _make_gymnasium(name: str, options: dict[str, Any]) -> Game:
    module, _, attribute = name.rpartition(":")
    if module in FORAGING:
        import_extra(module, "foraging")
    factory = module and getattr(importlib.import_module(module), attribute, None)
    registered = any(spec.name == attribute for spec in gymnasium.registry.values() if factory)
    if callable(factory) and not registered:
        env = factory(**options)
    else:
        # Gymnasium's checker objects to a list of rewards. All that is read is checked anyway.
        try:
            env = gymnasium.make(name, **{"disable_env_checker": True, **options})
        except gymnasium.error.Error as error:
            unknown = isinstance(error, gymnasium.error.NameNotFound) and not module
            hint = f" If a package registers it, write PACKAGE:{name}." if unknown else ""
            raise UserError(f"{error}{hint}") from error
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"it gives {type(env).__name__}, not a Gymnasium Env. {_advice(env)}")
    sees, acts = env.observation_space, env.action_space
    tuples = isinstance(sees, spaces.Tuple) and isinstance(acts, spaces.Tuple)
    return AgentTuple(env) if tuples and len(sees) == len(acts) else OneAgent(env)  # type: ignore[arg-type]


def _make_pettingzoo(name: str, options: dict[str, Any]) -> Game:
    pettingzoo = import_extra("pettingzoo", "pettingzoo")
    if name.startswith(("mpe/", "mpe2.")):
        import_extra("mpe2", "pettingzoo")  # which also registers its ids
    if ":" in name:
        env = import_object(name)(**options)
    elif "/" in name:
        env = _make_registered(pettingzoo, name, options)
    else:
        module = importlib.import_module(name)
        if not (factory := getattr(module, "parallel_env", None) or getattr(module, "env", None)):
            raise UserError(f"it has no `parallel_env` or `env`. Name a class, as {name}:Class.")
        env = factory(**options)
    if not isinstance(env, pettingzoo.ParallelEnv | pettingzoo.AECEnv):
        kind = type(env).__name__
        raise UserError(f"it gives {kind}, not a PettingZoo ParallelEnv or AECEnv. {_advice(env)}")
    if not len(getattr(env, "possible_agents", ())):
        raise UserError("it does not list its possible_agents.")
    if isinstance(env, pettingzoo.ParallelEnv):
        return Game(env)
    continuous = any(isinstance(env.action_space(x), spaces.Box) for x in env.possible_agents)
    if continuous and getattr(env, "metadata", {}).get("is_parallelizable"):
        return Game(pettingzoo.utils.aec_to_parallel(env))
    return TurnBased(env)


def _make_registered(pettingzoo: Any, name: str, options: dict[str, Any]) -> Any:
    unknown = pettingzoo.env_registry.exceptions.PettingZooRegistryError
    try:
        kind = "parallel"
        try:
            pettingzoo.spec(kind, name)
        except unknown:
            kind = "aec"
        return pettingzoo.make(kind, name, **options)
    except unknown as error:
        raise UserError(error) from error


def _advice(env: object) -> str:
    if isinstance(env, gymnasium.Env):
        return "Use env.name=gymnasium."
    if hasattr(env, "possible_agents") and "pettingzoo" in str(type(env).__mro__):
        return "Use env.name=pettingzoo."
    return "Its class should extend that one."
