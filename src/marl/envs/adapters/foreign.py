"""Making someone else's environment from its id."""

import importlib
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium import spaces

from marl.core.errors import UserError, describe, import_extra
from marl.core.registry import import_object
from marl.envs.adapters.games import AgentTuple, Game, OneAgent
from marl.envs.adapters.old_gym import accepts, as_gymnasium, old_spec, without_new_wrappers
from marl.envs.adapters.settings import FORAGING, ForeignSettings, GymnasiumSettings
from marl.envs.adapters.turns import TurnBased

PARTS = ("reset", "step", "observation_space", "action_space")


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


def _build(factory: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Older classes are told how to draw only when they are asked to."""
    if options.get("render_mode") == "rgb_array" and not accepts(factory, "render_mode"):
        options = {key: value for key, value in options.items() if key != "render_mode"}
    return factory(**options)


def _make_gymnasium(name: str, options: dict[str, Any]) -> Game:
    module, _, attribute = name.rpartition(":")
    if module in FORAGING:
        import_extra(module, "foraging")
    factory = module and getattr(importlib.import_module(module), attribute, None)
    registered = any(spec.name == attribute for spec in gymnasium.registry.values() if factory)
    limit = None
    if callable(factory) and not registered:
        env = _build(factory, options)
    elif spec := old_spec(attribute):
        # Not by `gym.make`, whose wrappers suit only the API of their own release.
        made = spec.entry_point if callable(spec.entry_point) else import_object(spec.entry_point)
        env = _build(made, getattr(spec, "kwargs", {}) | options)
        limit = spec.max_episode_steps
    else:
        # Gymnasium's checker objects to a list of rewards. All that is read is checked anyway.
        try:
            env = gymnasium.make(name, **{"disable_env_checker": True, **options})
        except gymnasium.error.Error as error:
            unknown = isinstance(error, gymnasium.error.NameNotFound) and not module
            hint = f" If a package registers it, write PACKAGE:{name}." if unknown else ""
            raise UserError(f"{error}{hint}") from error
    env, wrapped_limit = without_new_wrappers(env)
    _refuse_first_engine(env)
    is_alike = all(hasattr(env, x) for x in PARTS) and not callable(env.action_space)
    if not (is_alike or isinstance(env, gymnasium.Env)):
        raise UserError(f"it gives {type(env).__name__}, not a Gymnasium Env. {_advice(env)}")
    sees, acts = as_gymnasium(env.observation_space), as_gymnasium(env.action_space)
    tuples = isinstance(sees, spaces.Tuple) and isinstance(acts, spaces.Tuple)
    game = AgentTuple(env) if tuples and len(sees) == len(acts) else OneAgent(env)
    game.time_limit = limit or wrapped_limit
    return game


def _make_pettingzoo(name: str, options: dict[str, Any]) -> Game:
    pettingzoo = import_extra("pettingzoo", "pettingzoo")
    if name.startswith(("mpe/", "mpe2.")):
        import_extra("mpe2", "pettingzoo")  # which also registers its ids
    if ":" in name:
        env = _build(import_object(name), options)
    elif "/" in name:
        env = _make_registered(pettingzoo, name, options)
    else:
        module = importlib.import_module(name)
        if not (factory := getattr(module, "parallel_env", None) or getattr(module, "env", None)):
            raise UserError(f"it has no `parallel_env` or `env`. Name a class, as {name}:Class.")
        env = _build(factory, options)
    _refuse_first_engine(env)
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


def _refuse_first_engine(env: object) -> None:
    """Its scenarios are no environments, and its environment takes one-hots for a Discrete."""
    is_scenario = hasattr(type(env), "make_world") and not hasattr(env, "step")
    if is_scenario or "discrete_action_input" in getattr(env, "__dict__", ()):
        raise UserError(
            "it is made for OpenAI's first particle engine. Its scenarios are built in, such as"
            " env.name=simple_spread, and the manual's scenarios.md shows how to write your own."
        )


def _advice(env: object) -> str:
    if isinstance(env, gymnasium.Env):
        return "Use env.name=gymnasium."
    if hasattr(env, "possible_agents") and "pettingzoo" in str(type(env).__mro__):
        return "Use env.name=pettingzoo."
    return "Its class should extend that one."
