"""Whether a seed alone decides an outside environment's episode, as paired scores need."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from marl.core.spaces import Array
from marl.envs.adapters.copies import Copies, Plan
from marl.envs.adapters.games import Game
from marl.envs.adapters.insides import layers, running_statistics, seed_generators
from marl.envs.adapters.old_gym import resetter
from marl.envs.failures import Tell

LONGEST, SHORTEST = 200, 3  # steps of an episode that are compared. A slow simulator gets few
STATELESS = ("gymnasium.", "gym.", "pettingzoo.")  # their wrappers, but for those with statistics


def find_carryover(trial: Copies, tell: Tell) -> Plan:
    """Its plan, with what that must do about state that lasts from one episode to the next."""
    plan, game = trial.plan, trial.games[0]
    steps = LONGEST if trial.settings.action_masks == "auto" else SHORTEST

    def play(*episodes: tuple[int, int]) -> list[Array]:
        """Each is a seed, and the most steps to take."""
        return [_opening(trial, *episode) for episode in episodes]

    def fresh(*before: tuple[int, int]) -> Array:
        """The episode of seed 1 in a new copy, after these others."""
        trial.renew(0)
        return play(*before, (1, steps))[-1]

    counts = running_statistics(game.env)
    start, again, whole, whole_again = play((1, 0), (1, 0), (1, steps), (1, steps))
    repeats = _same(start, again) and _same(whole, whole_again)
    for holder, count in running_statistics(game.env).items():
        # The environment itself may keep them only for its logs.
        is_wrapper = holder != type(layers(game.env)[-1]).__name__
        if count != counts.get(holder) and (is_wrapper or not repeats):
            return replace(plan, flaw=_flaw(holder))
    if repeats:
        return plan
    if not _same(first := fresh(), fresh()):
        tell("The environment plays differently with the same seed, so no run repeats exactly.")
        return plan
    if not _same(first, second := fresh((2, 0))) and _same(second, fresh((3, steps))):
        tell(
            "The environment's episodes follow their count, so every copy would play the same ones."
            " Each evaluation plays them one after another, in one copy."
        )
        return replace(plan, in_step=True)
    # What is left from the last episode repeats once that does. A running mean moves on.
    if (wrapper := _stateful_wrapper(trial.games[0])) and not _same(*play((1, steps), (1, steps))):
        return replace(plan, flaw=_flaw(wrapper))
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
