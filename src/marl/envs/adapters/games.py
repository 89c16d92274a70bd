"""The four outside APIs, each made to speak PettingZoo's parallel one."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space
from gymnasium.wrappers import TimeAwareObservation

from marl.core.errors import describe
from marl.core.spaces import Array
from marl.envs.adapters.insides import layers
from marl.envs.adapters.observations import flatten
from marl.envs.adapters.old_gym import accepts, as_gymnasium, resetter, with_infos, with_truncations
from marl.envs.failures import BadOutputError, Tell

ByAgent: TypeAlias = Mapping[Any, Any]
MASK = "action_mask"
RESET = ("observations", "infos")
STEP = ("observations", "rewards", "terminations", "truncations", "infos")
# These packages report their time limits as terminations. By package, whether an end is one.
CUT_SHORT: dict[str, Callable[[Any], bool]] = {
    "lbforaging": lambda env: bool(env.field.any()),  # food is left
    "rware": lambda _: True,  # it has no other end
}


class Game:
    """A PettingZoo parallel environment. Subclasses translate the other APIs."""

    takes_turns = False  # only the agent to move is given an observation
    lists_agents = True  # its `agents` tells who is in the episode
    time_limit: int | None = None  # one that it was registered with, and does not keep itself
    one_reward = False  # the last step gave one reward for the whole team
    frame_shape: tuple[int, ...] | None = None  # that of its first picture

    def __init__(self, env: Any) -> None:
        self.env = env
        self.possible_agents: Sequence[Hashable] = list(env.possible_agents)

    @cached_property
    def _reset(self) -> Callable[[int | None], Any]:
        return resetter(self.env)

    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        if not (callable(self.env.observation_space) and callable(self.env.action_space)):
            raise BadOutputError(
                "In PettingZoo, observation_space and action_space are methods that take an agent."
            )
        sees, acts = self.env.observation_space(agent), self.env.action_space(agent)
        return as_gymnasium(sees), as_gymnasium(acts)

    def shows_clock(self) -> bool:
        declared = (getattr(self.env, "metadata", None) or {}).get("shows_clock")
        return bool(declared) or any(isinstance(x, TimeAwareObservation) for x in layers(self.env))

    def agents(self) -> Sequence[Hashable]:
        """Those in the episode now."""
        return getattr(self.env, "agents", self.possible_agents)

    def reset(self, seed: int | None) -> Sequence[ByAgent]:
        return _dictionaries("reset", self._reset(seed), RESET)

    def step(self, actions: ByAgent) -> Sequence[ByAgent]:
        return _dictionaries("step", self.env.step(actions), STEP)

    def last_look(self, agent: Hashable) -> tuple[Any, Any] | None:
        """Its observation and info at a time limit, if the last step did not give them."""
        return None

    def state(self) -> Any:
        return self.env.state()

    def flat_state(self) -> Array:
        state = self.state()
        if isinstance(state, dict):
            state = flatten(self.env.state_space, state)
        return np.asarray(state, np.float32).ravel()

    def frame(self) -> Array | None:
        """Its picture, if it draws any."""
        modes, picture = getattr(self.env, "metadata", {}).get("render_modes"), None
        if hasattr(self.env, "render") and (not modes or "rgb_array" in modes):
            by_mode = accepts(self.env.render, "mode", by_name_only=True)  # as in `gym`
            with suppress(NotImplementedError):
                picture = self.env.render(mode="rgb_array") if by_mode else self.env.render()
        if picture is None and self.frame_shape is None:
            return None
        frame = np.asarray(picture)
        self.frame_shape = self.frame_shape or frame.shape
        if frame.dtype != np.uint8 or frame.ndim not in (2, 3) or frame.shape != self.frame_shape:
            raise BadOutputError(
                f"The environment's render() gave {frame.dtype} {frame.shape}."
                " It should give a uint8 array, [y, x, 3], of the same size every time."
            )
        return frame


class OneAgent(Game):
    """A Gymnasium environment, or a class with `reset`, `step` and the two spaces."""

    lists_agents = False

    def __init__(self, env: Any) -> None:
        self.env = env
        self.possible_agents = ["agent_0"]
        # This method is how sb3-contrib asks for masks.
        masks = self._attribute("action_masks")
        self.masks = masks if callable(masks) else None

    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        return as_gymnasium(self.env.observation_space), as_gymnasium(self.env.action_space)

    def agents(self) -> Sequence[Hashable]:
        return self.possible_agents

    def reset(self, seed: int | None) -> Sequence[ByAgent]:
        observation, info = _parts("reset", self._reset(seed), RESET)
        return {"agent_0": observation}, {"agent_0": self._with_mask(info)}

    def step(self, actions: ByAgent) -> Sequence[ByAgent]:
        agent = "agent_0"
        seen, reward, ended, cut, info = _parts("step", self.env.step(actions[agent]), STEP)
        if self.masks and not np.any(ended):  # after termination it may have none to give
            info = self._with_mask(info)
        return {agent: seen}, {agent: reward}, {agent: ended}, {agent: cut}, {agent: info}

    def state(self) -> Any:
        return self._attribute("state")()

    def _attribute(self, name: str) -> Any:
        """From the outermost layer that has it, or None."""
        return next((getattr(x, name) for x in layers(self.env) if hasattr(x, name)), None)

    def _with_mask(self, info: Any) -> Any:
        return {MASK: self.masks(), **(info or {})} if self.masks else info


class AgentTuple(OneAgent):
    """A Gymnasium environment whose spaces are each a Tuple, with a part for every agent."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.sees, self.acts = super().spaces(None)
        self.possible_agents = [f"agent_{index}" for index in range(len(env.action_space))]
        self.inner = layers(env)[-1]
        packages = [kind.__module__.partition(".")[0] for kind in type(self.inner).__mro__]
        self.is_cut_short = next((CUT_SHORT[x] for x in packages if x in CUT_SHORT), None)
        self.actions: dict[Hashable, Any] = {}

    def spaces(self, agent: Any) -> tuple[Space[Any], Space[Any]]:
        index = self.possible_agents.index(agent)
        return self.sees[index], self.acts[index]  # type: ignore[index]

    def reset(self, seed: int | None) -> Sequence[ByAgent]:
        outcome = self._reset(seed)
        if isinstance(outcome, tuple | list) and outcome and isinstance(outcome[0], Mapping):
            outcome = outcome, {}  # the agents' own observations, with no info
        observations, info = _parts("reset", outcome, RESET)
        self.actions = dict.fromkeys(self.possible_agents)
        return self._each("observations", observations), self._infos(info)

    def step(self, actions: ByAgent) -> Sequence[ByAgent]:
        self.actions.update(actions)  # the tuple is always whole: a finished agent repeats its last
        outcome = self.env.step(tuple(self.actions.values()))
        observations, rewards, terminated, truncated, info = _parts("step", outcome, STEP)
        if self.is_cut_short and np.all(terminated) and self.is_cut_short(self.inner):
            terminated, truncated = False, True
        self.one_reward = _is_single(rewards)
        return (
            self._each("observations", observations),
            self._each_or_all("rewards", rewards),
            self._each_or_all("terminations", terminated),
            self._each_or_all("truncations", truncated),
            self._infos(info),
        )

    def _each(self, what: str, values: Any) -> ByAgent:
        agents = self.possible_agents
        if _is_single(values) or isinstance(values, dict) or len(values) != len(agents):
            raise BadOutputError(
                f"The environment's {what} should be a sequence with one for each of its"
                f" {len(agents)} agents, not {values!r:.80}."
            )
        return dict(zip(agents, values, strict=True))

    def _each_or_all(self, what: str, values: Any) -> ByAgent:
        if _is_single(values):
            return dict.fromkeys(self.possible_agents, values)
        return self._each(what, values)

    def _infos(self, info: Any) -> ByAgent:
        if isinstance(info, (list, tuple)):
            return self._each("infos", info)
        if not info or info.get(MASK) is None:
            return dict.fromkeys(self.possible_agents, info)
        masks = self._each("action masks", info[MASK])
        return {agent: {**info, MASK: mask} for agent, mask in masks.items()}


def close_games(games: list[Game], tell: Tell) -> None:
    """Close them all, even if one fails to: each may hold a simulator."""
    while games:
        try:
            getattr(games.pop().env, "close", lambda: None)()
        except Exception as error:
            tell(f"The environment's close() raised {describe(error)}")


def _is_single(value: Any) -> bool:
    return not isinstance(value, (list, tuple, dict)) and not getattr(value, "ndim", 0)


def _parts(method: str, outcome: Any, names: tuple[str, ...]) -> Sequence[Any]:
    if method == "reset":
        outcome = with_infos(outcome)
    elif type(outcome) is not tuple or len(outcome) != len(names):
        outcome = with_truncations(outcome)
    if not (isinstance(outcome, (list, tuple)) and len(outcome) == len(names)):
        raise BadOutputError(
            f"The environment's {method}() should return ({', '.join(names)}), not {outcome!r:.80}."
        )
    return outcome


def _dictionaries(method: str, outcome: Any, names: tuple[str, ...]) -> Sequence[ByAgent]:
    *parts, infos = _parts(method, outcome, names)
    parts.append(infos or {})
    for name, part in zip(names, parts, strict=True):
        if not isinstance(part, (dict, Mapping)):
            raise BadOutputError(
                f"The {name} from the environment's {method}() should be a dictionary with a key"
                f" for each agent, not {part!r:.80}."
            )
    return parts
