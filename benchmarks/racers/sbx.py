"""SAC in Stable-Baselines3, or in SBX, its twin in JAX. Neither evaluates, logs or saves unasked.

The settings are the arguments of the `SAC` of a `library`, and `worlds`.
"""

import importlib
from functools import partial
from typing import Any

import gymnasium
from stable_baselines3.common.env_util import make_vec_env

from benchmarks.referee import Act, Referee

STEPS = 10**9
REHEARSAL_STEPS = 50  # after the warm-up


def main() -> None:
    referee = Referee()
    race, settings = referee.race, dict(referee.race.settings)
    learner = importlib.import_module(settings.pop("library")).SAC
    # Given an id, it would ask for pictures, and the lander's exhaust would slow every step.
    make_world = partial(gymnasium.make, referee.task.id)
    env = make_vec_env(make_world, settings.pop("worlds", 1), race.seed)
    model = learner("MlpPolicy", env, seed=race.seed, **settings)
    warmup = model.learning_starts

    def policy() -> Act:
        return lambda seen: model.predict(seen[:, 0], deterministic=True)[0][:, None]

    def watch(*_: Any) -> bool:
        if model.num_timesteps > warmup:
            referee.watch(model.num_timesteps, policy)
        return True

    model.learn(warmup + REHEARSAL_STEPS if race.rehearsal else STEPS, watch)
    referee.finish()


if __name__ == "__main__":
    main()
