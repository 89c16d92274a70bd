"""Whether a seed alone decides an outside environment's episode, as paired scores need."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from marl.core.spaces import Array
from marl.envs.adapters.copies import Copies, Plan
from marl.envs.adapters.foreign import make_game
from marl.envs.adapters.games import Game, close_games
from marl.envs.adapters.insides import layers, running_statistics, seed_generators
from marl.envs.adapters.old_gym import resetter
from marl.envs.adapters.settings import ForeignSettings

STEPS = 3
STATELESS = ("gymnasium.", "gym.", "pettingzoo.")  # their wrappers, but for those with statistics


def find_carryover(
    settings: ForeignSettings, plan: Plan, game: Game, tell: Callable[[str], None]
) -> Plan:
    """The plan, with what it must do about state that lasts from one episode to the next."""

    def openings(game: Game, seed: int, *lengths: int) -> list[Array]:
        trial = Copies(settings, plan, [game], tell=lambda _: None)
        return [_opening(trial, seed, steps) for steps in lengths]

    def first_opening(seed: int) -> Array:
        fresh = make_game(settings, drawn=False)
        try:
            return openings(fresh, seed, STEPS)[0]
        finally:
            close_games([fresh], tell)

    start, again, longer, longer_again = openings(game, 1, 0, 0, STEPS, STEPS)
    if _same(start, again) and _same(longer, longer_again):
        return plan
    if holder := running_statistics(game.env):
        return replace(plan, flaw=_flaw(holder))
    if not _same(first := first_opening(1), first_opening(1)):
        tell("The environment plays differently with the same seed, so no run repeats exactly.")
        return plan
    if wrapper := _stateful_wrapper(game):
        return replace(plan, flaw=_flaw(wrapper))
    if all(_same(first, first_opening(seed)) for seed in (2, 3, 4)):
        tell(
            "The environment ignores its seed, and every copy goes through the same episodes."
            " So each evaluation plays the first of them, one after another, in one copy."
        )
        return replace(plan, in_step=True)
    return replace(plan, remembers=True)


def _opening(trial: Copies, seed: int, steps: int) -> Array:
    """All that is seen and earned in an episode's first steps, with actions that never vary."""
    generator, views = np.random.default_rng(0), trial.views.values()
    trial.reset(np.array([seed << 32 | seed], np.uint64))  # each half seeds something
    seen = [view.observation.flatten() for view in views]
    for _ in range(steps):
        trial.step(trial.random_actions(generator))
        seen += [x.flatten() for view in views for x in (view.observation, view.reward)]
        if trial.done[0]:
            break
    return np.concatenate(seen)


def _same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-4, 1e-6, equal_nan=True)


def _stateful_wrapper(game: Game) -> str | None:
    """A wrapper of the user's own, if what it wraps starts alike from the same seed."""
    *wrappers, inner = layers(game.env)
    own = [x for x in wrappers if not type(x).__module__.startswith(STATELESS)]
    if not own:
        return None
    starts = []
    for _ in range(2):
        seed_generators(inner, 1)
        starts.append(deepcopy(resetter(inner)(1)))
    return type(own[-1]).__name__ if data_equivalence(*starts) else None


def _flaw(holder: str) -> str:
    return (
        f"{holder} keeps statistics from one episode to the next, and what it gives depends on"
        " them. No checkpoint could hold them, so scores would mean nothing. Remove it:"
        " marl normalizes observations and rewards itself, and scores in the task's own units."
    )
