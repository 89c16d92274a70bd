"""One agent in one copy of an outside environment, and the reading of what it is given."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from marl.core.spaces import Array
from marl.envs.adapters.actions import read_mask
from marl.envs.adapters.games import MASK
from marl.envs.adapters.observations import flatten
from marl.envs.adapters.teams import Layout, agent_name
from marl.envs.failures import BadOutputError, Tell

Place: TypeAlias = tuple[int, int]  # a world, and a number within the group


class Seat:
    def __init__(
        self, agent: Hashable, layout: Layout, place: Place, seen: Array, masks: Array, tell: Tell
    ) -> None:
        self.agent, self.layout, self.place, self.tell = agent, layout, place, tell
        self.observation, self.mask = seen[place], masks[place]  # its rows of the group's arrays
        # An array of this shape is copied as it is, which is the usual case and the fastest.
        self.flat = seen.shape[2:] if isinstance(layout.observation_space, spaces.Box) else None
        self.was_masked = False  # in any episode so far
        self.action: Any = None
        self.reward = 0.0
        self.terminated = False
        self.playing = False
        self.finished = False  # it has played in this episode, and is out of it
        self.lingers = False  # it has finished, but the environment has not stopped listing it
        self.waiting = False  # it was given no new observation
        self.info: Any = None  # its latest

    def clear(self) -> None:
        self.playing = self.finished = self.lingers = self.waiting = False
        self.info = None
        self.observation[:] = 0
        self.mask[:] = True

    def see(self, observation: Any, info: Any) -> None:
        """Without a new observation it keeps its last. Without a mask, every action is valid."""
        self.info, self.waiting, mask = info, observation is None, None
        if type(observation) is np.ndarray and observation.shape == self.flat:
            self.observation[:] = observation
        elif observation is not None:
            if isinstance(observation, Mapping):
                mask = observation.get(MASK)
            self.observation[:] = self._flatten(observation)
        if mask is None and info and isinstance(info, (dict, Mapping)):
            mask = info.get(MASK)
        if mask is not None and self.mask.size:
            self.was_masked = True
            try:
                self.mask[:] = read_mask(self.layout.action_space, self.layout.form, mask)
            except ValueError as error:
                raise self.error("action mask", mask, error) from error
        elif self.was_masked:
            self.mask[:] = True

    def see_last(self, observation: Any, info: Any) -> None:
        """Nothing is learned from what follows termination, and environments often give junk."""
        before = self.observation.copy()
        with suppress(BadOutputError):
            self.see(observation, info)
        if not np.isfinite(self.observation).all():
            self.observation[:] = before

    def read_reward(self, reward: Any) -> float:
        try:
            return float(reward if isinstance(reward, (float, int)) else np.asarray(reward).item())
        except (TypeError, ValueError) as error:
            raise self.error("reward", reward, "it should be one number") from error

    def read_flag(self, what: str, flag: Any) -> bool:
        try:
            return bool(flag if isinstance(flag, (bool, np.bool_)) else np.asarray(flag).item())
        except ValueError as error:
            raise self.error(what, flag, "it should be one True or False") from error

    def error(self, what: str, value: Any, reason: object) -> BadOutputError:
        shown = " ".join(f"{value!r:.80}".split())
        return BadOutputError(f"The {what} of '{agent_name(self.agent)}' is {shown}: {reason}.")

    def _beyond(self) -> None:
        self.tell(
            f"'{agent_name(self.agent)}' observed a whole number above its space's largest. The"
            " policy sees that as a last flag of 2, 3 and so on. Widen the space, so that"
            " gymnasium.spaces.flatten gives the same when you use the policy."
        )

    def _flatten(self, observation: Any) -> Array:
        space = self.layout.observation_space
        # PettingZoo's tutorial wraps an observation with its mask, and declares the inner space.
        wrapped = isinstance(observation, Mapping) and not isinstance(space, spaces.Dict)
        try:
            return flatten(
                space, observation["observation"] if wrapped else observation, self._beyond
            )
        except (TypeError, ValueError, KeyError) as error:
            reason = error if isinstance(error, ValueError) else f"it does not fit {space}"
            raise self.error("observation", observation, reason) from error
