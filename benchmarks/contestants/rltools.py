"""RLtools, which compiles each learner from C++ against MKL. The first use takes a minute."""

from itertools import count
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from gymnasium.wrappers import RescaleAction
from rltools import SAC

from benchmarks import work
from benchmarks.race import TORQUE, time_to_swing_up
from benchmarks.timing import Trial, milliseconds


class Idle(gymnasium.Env[Any, Any]):
    """It costs almost nothing, as RLtools cannot update without also stepping a world."""

    spec = EnvSpec("Idle-v0", max_episode_steps=200)
    observation_space = Box(-np.inf, np.inf, (work.SAC_OBSERVATIONS,))
    action_space = Box(-1, 1, (1,))

    def __init__(self) -> None:
        self.rows = np.random.default_rng(0).normal(size=(1000, work.SAC_OBSERVATIONS)).astype("f")
        self.steps = count()

    def reset(self, **_: Any) -> Any:
        return self.rows[next(self.steps) % len(self.rows)], {}

    def step(self, action: Any) -> Any:
        return self.reset()[0], float(action[0]), False, False, {}


def update() -> Trial:
    state = _sac("update", Idle).State(1)
    for _ in range(2 * work.BATCH):  # past the warm-up
        state.step()
    return milliseconds(state.step)


def race(cap: float) -> Trial:
    """Each turn trains from nothing, with the next seed."""
    seeds = count(1)
    sac = _sac(
        "race", lambda: RescaleAction(gymnasium.make("Pendulum-v1"), np.float32(-1), np.float32(1))
    )

    def trial(_: float) -> float:
        state = sac.State(next(seeds))
        return time_to_swing_up(state.step, lambda: lambda x: TORQUE * state.action(x), cap)

    return trial


def _sac(name: str, make_env: Any) -> Any:
    return SAC(
        make_env,
        interface_name=f"marl_{name}",
        enable_evaluation=False,
        force_blas=True,
        STEP_LIMIT=10**9,
        REPLAY_BUFFER_CAP=work.CAPACITY,
        ACTOR_BATCH_SIZE=work.BATCH,
        CRITIC_BATCH_SIZE=work.BATCH,
        ACTOR_HIDDEN_DIM=work.HIDDEN[0],
        CRITIC_HIDDEN_DIM=work.HIDDEN[0],
        GAMMA=work.SAC_GAMMA,
        CRITIC_POLYAK=1 - work.SAC_TAU,
        ALPHA=work.SAC_TEMPERATURE,
        OPTIMIZER_ALPHA=work.SAC_RATE,
    )
