"""Holding a user's own `Environment` to the contract, with messages that name the cause."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from marl.core.errors import RunError, UserError, blaming, describe
from marl.core.spaces import Group, View
from marl.envs.contract import Environment, Purpose
from marl.envs.failures import BadOutputError, notice_once
from marl.envs.generators import PrivateGenerators, loaded_kinds
from marl.envs.settings import EnvSettings

LONG_EPISODE = 10_000


def build_checked(
    build: Callable[..., Environment], settings: EnvSettings, worlds: int, purpose: Purpose
) -> Environment:
    """The user's object itself, so that callbacks can reach it, with its methods guarded."""
    # The training worlds keep the CPU's global generators, of which a checkpoint holds torch's.
    generators = PrivateGenerators(x for x in loaded_kinds() if purpose != "train" or x == "cuda")
    try:
        with generators:
            env = build(settings, worlds, purpose)
    except (UserError, RunError, MemoryError):
        raise
    except Exception as error:
        raise UserError(
            f"Cannot make '{settings.name}' as Class(settings, worlds, purpose): {describe(error)}"
        ) from error
    with blaming(f"The environment '{settings.name}'"):
        mistake = next(_mistakes(env, worlds), None)
    if mistake:
        if hasattr(env, "views"):
            env.close()
        raise UserError(f"Cannot use '{settings.name}': {mistake}.")
    guard = Guard(env, settings, generators)
    for method in ("seed", "restart", "step"):
        setattr(env, method, partial(getattr(guard, method), getattr(env, method)))
    for method in ("scripted_actions", "scene", "draw"):
        setattr(env, method, partial(guard.call, getattr(env, method)))
    return env


class Guard:
    """Each method stands in for the environment's of the same name, which it is given first."""

    def __init__(self, env: Environment, settings: EnvSettings, generators: PrivateGenerators):
        self.env, self.settings, self.generators = env, settings, generators
        self.models = {name: View(group, 1).state() for name, group in env.groups.items()}
        self.steps_since_an_end = 0
        for doubt in _doubts(env):
            self._tell(doubt)

    def call(self, method: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        """For the optional methods. The loops that step an environment explain its exceptions."""
        with blaming(f"The environment '{self.settings.name}'"), self.generators:
            return method(*arguments, **named)

    def seed(self, method: Callable[..., None], seeds: Any) -> None:
        self.generators.seed(int(seeds[0]) >> 32)
        with self.generators:
            method(seeds)

    def restart(self, method: Callable[..., None], which: Any) -> None:
        with self.generators:
            method(which.copy())  # it may be `done`, which some clear as they restart
        self._check_arrays("restart")

    def step(self, method: Callable[..., None], actions: Any) -> None:
        with self.generators:
            method(actions)
        self._check_arrays("step")
        self.steps_since_an_end = 0 if self.env.done.any() else self.steps_since_an_end + 1
        if self.steps_since_an_end == LONG_EPISODE:
            self._tell(f"no episode has ended in {LONG_EPISODE:,} steps. Does step() set `done`?")
        for name, view in self.env.views.items():
            if self.env.groups[name].discrete and view.valid_actions.size:
                choosing = view.active & ~self.env.done[:, None]
                if (choosing & ~view.valid_actions.any(-1)).any():
                    self._tell(f"an active agent of '{name}' has no valid action, and takes any")

    def _check_arrays(self, method: str) -> None:
        """An array that was replaced, rather than written into, may be of any shape and type."""
        env = self.env
        self._check_array(method, "done", env.done, (), np.dtype(np.bool_))
        for name, values in env.metrics.items():
            self._check_array(method, f"metrics['{name}']", values, (), None)
        for name, models in self.models.items():
            for field, array in env.views[name].state().items():
                dtype = None if field == "reward" else models[field].dtype
                shape = models[field].shape[1:]
                self._check_array(method, f"views['{name}'].{field}", array, shape, dtype)

    def _check_array(
        self, method: str, what: str, array: Any, shape: tuple[int, ...], dtype: Any
    ) -> None:
        shape = (self.env.worlds, *shape)
        if not isinstance(array, np.ndarray):
            found = f"a {type(array).__name__}"
        elif array.shape != shape or (dtype is not None and array.dtype != dtype):
            found = f"{array.dtype} {array.shape}"
        else:
            return
        raise BadOutputError(
            f"After {method}() of '{self.settings.name}', {what} is {found}, and should be an array"
            f" of {dtype or 'numbers'} {shape}. Write into it, as in `array[:] = values`."
        )

    def _tell(self, doubt: str) -> None:
        ending = "" if doubt.endswith("?") else "."
        notice_once(self.settings, f"In '{self.settings.name}', {doubt}{ending}")


def _mistakes(env: Any, worlds: int) -> Iterator[str]:
    if not all(hasattr(env, name) for name in ("groups", "views", "done", "worlds")):
        yield "it should extend marl.Environment, and call super().__init__(groups, worlds)"
    if env.worlds != worlds:
        yield f"it was asked for {worlds:,} worlds, and made {env.worlds}"
    if not env.groups:
        yield "it has no group of agents"
    for name in env.metrics:
        if not isinstance(name, str):
            yield f"the name of the metric {name!r} should be a string"
    for name, group in env.groups.items():
        if not isinstance(name, str):
            yield f"the name of the group {name!r} should be a string"
        yield from (f"in the group '{name}', {mistake}" for mistake in _group_mistakes(group))
    state = {} if (state := env.state()) is None else state
    if not (isinstance(state, Mapping) and all(hasattr(x, "nbytes") for x in state.values())):
        yield (
            "state() should give the arrays that a resume restores, as a dictionary, or None."
            " What a critic may see goes in the views' `privileged`"
        )


def _doubts(env: Environment) -> Iterator[str]:
    """What can be trained, though probably not as the user meant."""
    agents = Counter(agent for group in env.groups.values() for agent in group.agents)
    for agent in (agent for agent, count in agents.items() if count > 1):
        yield f"several agents are named '{agent}', so their returns are mixed up"
    for name, group in env.groups.items():
        if group.masks_actions and not group.discrete:
            yield f"masks_actions has no effect on '{name}', whose actions are a Box"
    if "return" in env.metrics:
        yield "the metric 'return' hides the sum of the rewards"
    state, again = env.state() or {}, env.state() or {}
    for name, array in state.items():
        if array.nbytes and not np.may_share_memory(array, again[name]):
            yield f"state() gives a copy of '{name}', which a resume therefore cannot restore"


def _group_mistakes(group: Group) -> Iterator[str]:
    agents, space = group.agents, group.action_space
    is_one_word = isinstance(agents, str) and len(agents) > 1
    if is_one_word or not len(agents) or not all(isinstance(agent, str) for agent in agents):
        yield f"`agents` should be a tuple of names, such as ('a_0', 'a_1'), not {agents!r:.60}"
    if group.observation_size < 1:
        yield f"`observation_size` should be 1 or more, not {group.observation_size!r}"
    if group.own_size < 0:
        yield "the `entities` take up more than the whole observation"
    if isinstance(space, Discrete):
        usable = space.start == 0
    else:
        usable = isinstance(space, Box) and len(space.shape) == 1 and space.dtype == np.float32
        usable = usable and space.shape[0] > 0 and np.abs([space.low, space.high]).max() < 1e38
    if not usable:
        yield (
            f"the action space is {space}. It should be a Discrete that starts at 0,"
            " or a flat Box of float32 with finite bounds"
        )
