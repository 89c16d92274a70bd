"""The race to swing up Gymnasium's pendulum, judged alike for every trainer."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from benchmarks.timing import Work

WINNING_RETURN = -200
EPISODES = 20
CHECK_EVERY = 250  # steps, each with an update
TORQUE = 2.0

Act: TypeAlias = Callable[[NDArray[Any]], Any]  # from an observation to a torque, without noise


def mean_return(act: Act) -> float:
    env, total = gymnasium.make("Pendulum-v1"), 0.0
    for seed in range(EPISODES):
        (observation, _), over = env.reset(seed=seed), False
        while not over:
            observation, reward, _, over, _ = env.step(np.ravel(act(observation)))
            total += float(reward)
    return total / EPISODES


def time_to_swing_up(step: Work, policy: Callable[[], Act], cap: float) -> float:
    """Seconds spent in `step` until the policy wins, or else `cap`. Judging is not timed."""
    spent = 0.0
    while True:
        start = time.perf_counter()
        for _ in range(CHECK_EVERY):
            step()
        spent += time.perf_counter() - start
        if spent >= cap or mean_return(policy()) >= WINNING_RETURN:
            return min(spent, cap)
