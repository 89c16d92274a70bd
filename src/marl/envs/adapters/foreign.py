"""Making someone else's environment. Either kind then speaks PettingZoo's parallel API."""

from typing import Any

import gymnasium

from marl.core.errors import UserError, import_extra
from marl.core.registry import import_object
from marl.envs.adapters.settings import ForeignSettings, GymnasiumSettings

AGENT = "agent_0"


class OneAgent:
    """A Gymnasium environment as a parallel environment with a single agent."""

    possible_agents = (AGENT,)

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self.env, self.render, self.close = env, env.render, env.close

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.env.observation_space

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.env.action_space

    def reset(self, seed: int | None) -> list[dict[str, Any]]:
        self.agents = [AGENT]
        return [{AGENT: part} for part in self.env.reset(seed=seed)]

    def step(self, actions: dict[str, Any]) -> list[dict[str, Any]]:
        return [{AGENT: part} for part in self.env.step(actions[AGENT])]


def make_foreign(settings: ForeignSettings, drawn: bool) -> Any:
    options: dict[str, Any] = dict(settings.options)
    if drawn:
        options["render_mode"] = "rgb_array"
    make = _make_gymnasium if isinstance(settings, GymnasiumSettings) else _make_pettingzoo
    try:
        return make(settings.id, options)
    except (gymnasium.error.Error, ImportError, AssertionError, TypeError, ValueError) as error:
        raise UserError(f"Cannot make '{settings.id}' with options {options}: {error}") from error


def _make_gymnasium(name: str, options: dict[str, Any]) -> OneAgent:
    return OneAgent(gymnasium.make(name, **options))


def _make_pettingzoo(name: str, options: dict[str, Any]) -> Any:
    pettingzoo = import_extra("pettingzoo", "pettingzoo")
    if name.startswith(("mpe/", "mpe2.")):
        import_extra("mpe2", "pettingzoo")  # which also registers its ids
    if "/" in name and ":" not in name:
        try:
            env = pettingzoo.make("parallel", name, **options)
        except pettingzoo.env_registry.exceptions.PettingZooRegistryError as error:
            raise ValueError(error) from error
    else:
        env = import_object(name if ":" in name else f"{name}:parallel_env")(**options)
    if not isinstance(env, pettingzoo.ParallelEnv):
        raise TypeError(f"it gives {type(env).__name__}, not a PettingZoo ParallelEnv")
    if not getattr(env, "possible_agents", None):
        raise TypeError("it does not list its possible_agents")
    return env
