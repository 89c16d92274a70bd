"""A little random play before a run, for the settings that depend on the task."""

from contextlib import closing
from functools import cache, partial
from itertools import combinations

import numpy as np

from marl.config.auto import LONG_EPISODE, Survey, Task, work_out
from marl.config.experiment import Experiment
from marl.config.layers import Layer
from marl.core.errors import blaming
from marl.core.seeds import action_generator, stream_seeds
from marl.core.spaces import Array
from marl.envs.contract import Environment
from marl.envs.registry import make_environment
from marl.envs.settings import EnvSettings
from marl.evaluation.drivers import RandomDriver
from marl.training.contest import OPPOSED, correlation

WORLDS = 8
SEED = 0  # not the run's, so that all the seeds of a study get the same settings


def settle(experiment: Experiment, env: Environment) -> tuple[Experiment, Layer]:
    """Work out each `auto`. The play is in worlds of its own, and only if a setting needs it."""
    learners = {name: env.groups[name].size for name in experiment.learning(env.groups)}
    task = Task(cache(partial(survey, experiment.env)), learners, env.shows_clock)
    return work_out(experiment, task)


def survey(settings: EnvSettings) -> Survey:
    with closing(make_environment(settings, min(WORLDS, settings.worlds), "evaluate")) as env:
        rewards: dict[str, list[Array]] = {name: [] for name in env.groups}
        with blaming("The environment"):
            length = _play(env, rewards)
    series = {name: np.array(x, float) for name, x in rewards.items()}  # [time, world, agent]
    changes = {name: np.diff(x, axis=0) for name, x in series.items()}
    dense = [name for name, x in changes.items() if np.count_nonzero(x) > x.size / 2]
    alike = [name for name, x in series.items() if x.mean(-1).var() > 0.75 * x.var()]
    moves = {name: changes[name].mean(-1).ravel() for name in dense}
    opposed = [
        (x, y) for x, y in combinations(dense, 2) if correlation(moves[x], moves[y]) < OPPOSED
    ]
    return Survey(length, dense, alike, opposed)


def _play(env: Environment, rewards: dict[str, list[Array]]) -> int:
    """The time limit, if random play meets one, or else the length that all episodes have."""
    generator = action_generator(SEED)
    drivers = {name: RandomDriver(env, name, generator) for name in env.groups}
    ages, lengths = np.zeros(env.worlds, np.int64), list[int]()
    env.reset(stream_seeds(SEED, "select", env.worlds))
    for _ in range(LONG_EPISODE):
        env.step({name: driver.act() for name, driver in drivers.items()})
        ages += 1
        for name, view in env.views.items():
            rewards[name].append(view.reward.copy())
        going = [(x.active & ~x.terminated).any(1) for x in env.views.values()]
        if (cut := env.done & np.any(going, 0)).any():
            return int(ages[cut].max())
        lengths += ages[env.done].tolist()
        if len(lengths) >= 2 * WORLDS and ages.max() <= max(lengths):
            break
        ages[env.done] = 0
        env.restart(env.done)
    # Episodes that end at various times may last far longer once the agents have learned.
    return lengths[0] if len(set(lengths)) == 1 else LONG_EPISODE
