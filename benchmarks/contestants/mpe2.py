"""mpe2, the reference particle worlds. It steps one world at a time."""

import importlib
from typing import Any

from benchmarks.timing import Trial, rate
from benchmarks.work import EPISODE_STEPS


def make_world(scenario: str) -> Any:
    module = importlib.import_module(f"mpe2.{scenario}_v4")
    return module.parallel_env(max_cycles=EPISODE_STEPS, continuous_actions=True)


def simulator(scenario: str) -> Trial:
    env = make_world(scenario)
    spaces = {agent: env.action_space(agent) for agent in env.possible_agents}
    actions = [{name: x.sample() for name, x in spaces.items()} for _ in range(EPISODE_STEPS)]

    def episode() -> None:
        env.reset()
        for action in actions:
            env.step(action)

    return rate(episode, EPISODE_STEPS)
