"""The older `gym`'s ways: a bare `reset()`, four values from `step`, and its own spaces."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.wrappers import OrderEnforcing, TimeLimit

TRUNCATED = "TimeLimit.truncated"


def accepts(function: Callable[..., Any], name: str, by_name_only: bool = False) -> bool:
    parameters = inspect.signature(function).parameters
    takes_any = any(x.kind == x.VAR_KEYWORD for x in parameters.values())
    return name in parameters or (takes_any and not by_name_only)


def old_spec(name: str) -> Any:
    """What a module has registered under this id with `gym` alone, or None."""
    registry = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    specs = getattr(registry, "env_specs", registry)
    return specs[name] if name in specs and name not in gymnasium.registry else None


def without_new_wrappers(env: Any) -> tuple[Any, int | None]:
    """An old class out of Gymnasium's usual wrappers, which would fail on it, and their limit."""
    inner, limit = env, None
    while isinstance(inner, TimeLimit | OrderEnforcing):
        limit = inner._max_episode_steps if isinstance(inner, TimeLimit) else limit
        inner = inner.env
    is_old = inner is not env and not accepts(inner.reset, "seed")
    return (inner, limit) if is_old else (env, None)


def resetter(env: Any) -> Callable[[int | None], Any]:
    """A function from a seed to what `reset` gives."""
    inner = getattr(env, "unwrapped", env)
    takes_seed = accepts(env.reset, "seed") and accepts(inner.reset, "seed")
    has_method = callable(getattr(inner, "seed", None))
    by_method = has_method and not accepts(inner.reset, "seed", by_name_only=True)

    def reset(seed: int | None) -> Any:
        if by_method and seed is not None:
            inner.seed(seed)
        return env.reset(seed=seed) if takes_seed else env.reset()

    return reset


def with_infos(outcome: Any) -> Any:
    """What `reset` gave, as (observations, infos)."""
    if isinstance(outcome, tuple | list) and len(outcome) == 2:
        second = outcome[1]
        each = isinstance(second, tuple | list) and all(isinstance(x, Mapping) for x in second)
        if second is None or each or isinstance(second, Mapping):
            return outcome
    return outcome if outcome is None else (outcome, {})


def with_truncations(outcome: Any) -> Any:
    """What `step` gave, with `done` parted into terminations and truncations."""
    if not (isinstance(outcome, tuple | list) and len(outcome) == 4):
        return outcome
    observations, rewards, done, infos = outcome
    if not (infos is None or isinstance(infos, Mapping | tuple | list)):
        return outcome  # it is the info that is missing
    if not isinstance(done, Mapping):
        ends = (False, done) if _is_cut(infos) else (done, False)
        return observations, rewards, *ends, infos
    own = infos if isinstance(infos, Mapping) else {}
    cut = {x: end for x, end in done.items() if _is_cut(infos) or _is_cut(own.get(x))}
    return observations, rewards, {**done, **dict.fromkeys(cut, False)}, cut, infos


def _is_cut(info: Any) -> bool:
    if isinstance(info, tuple | list):
        return any(map(_is_cut, info))
    return isinstance(info, Mapping) and bool(info.get(TRUNCATED))


def as_gymnasium(space: Any) -> Any:
    """A space of `gym`'s, or a list with one for each agent. Anything else comes back as it is."""
    kinds = {x.__name__ for x in type(space).__mro__ if x.__module__.startswith("gym.")}
    if isinstance(space, list | tuple) or "Tuple" in kinds:
        parts = [as_gymnasium(part) for part in getattr(space, "spaces", space)]
        return spaces.Tuple(parts) if all(isinstance(x, spaces.Space) for x in parts) else space
    if "Dict" in kinds:
        return spaces.Dict([(key, as_gymnasium(part)) for key, part in space.spaces.items()])
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    if "Discrete" in kinds:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(space.nvec)
    return spaces.MultiBinary(space.n) if "MultiBinary" in kinds else space
