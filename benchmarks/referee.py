"""The tasks of the races to a score, and the one clock and judge that every racer gets."""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

WORLDS = 10  # episodes that the judge plays at once
GROWTH, FEWEST_STEPS = 0.05, 250  # from one judging to the next
HOPELESS = 3  # standard errors below the score, at which the other episodes are not played

# From observations [world, agent, size] to actions [world, agent, size], without noise.
Act: TypeAlias = Callable[[NDArray[Any]], Any]


class Task(NamedTuple):
    id: str
    score: float  # the mean return of an agent
    episodes: int


TASKS = {
    "pendulum": Task("Pendulum-v1", -200, 20),
    "lander": Task("LunarLanderContinuous-v3", 200, 20),
    "spread": Task("mpe/simple_spread_v4", -10, 100),
}


class Race(NamedTuple):
    task: str
    settings: dict[str, Any]  # the racer's own
    seed: int
    cap: float  # seconds, at which it gives up
    started: float  # the time just before its process was
    rehearsal: bool  # a short run that only fills the caches


class Referee:
    """It reads the race from the command line, and ends the process by printing its seconds."""

    def __init__(self) -> None:
        self.race = Race(*json.loads(sys.argv[1]))
        self.task = TASKS[self.race.task]
        self.judging = 0.0  # seconds, which are off the clock
        self.due = FEWEST_STEPS

    def watch(self, step: int, policy: Callable[[], Act]) -> None:
        """To be called whenever the policy may have changed."""
        now = time.time()
        spent = now - self.race.started - self.judging
        if step < self.due and spent < self.race.cap:
            return
        if self._wins(policy()) or spent >= self.race.cap:
            self.finish(spent)
        self.due = step + max(FEWEST_STEPS, int(GROWTH * step))
        self.judging += time.time() - now

    def finish(self, seconds: float = float("inf")) -> NoReturn:
        print(f"\n{min(seconds, self.race.cap)}", flush=True)
        os._exit(0)

    def _wins(self, act: Act) -> bool:
        returns: list[float] = []
        for first in range(0, self.task.episodes, WORLDS):
            returns += self._play(act, first)
            doubt = HOPELESS * np.std(returns, ddof=1) / len(returns) ** 0.5
            if np.mean(returns) + doubt < self.task.score:
                return False
        return bool(np.mean(returns) >= self.task.score)

    def _play(self, act: Act, first_seed: int) -> list[float]:
        seen = np.array([x.reset(first_seed + world) for world, x in enumerate(self._worlds)])
        returns, over = [0.0] * WORLDS, [False] * WORLDS
        while not all(over):
            for world, actions in enumerate(np.asarray(act(seen))):
                if not over[world]:
                    seen[world], reward, over[world] = self._worlds[world].step(actions)
                    returns[world] += reward
        return returns

    @cached_property
    def _worlds(self) -> list["OneAgent | Spread"]:
        spread = self.race.task == "spread"
        return [Spread() if spread else OneAgent(self.task.id) for _ in range(WORLDS)]


class OneAgent:
    def __init__(self, name: str) -> None:
        import gymnasium

        self.env = gymnasium.make(name)

    def reset(self, seed: int) -> Any:
        return [self.env.reset(seed=seed)[0]]

    def step(self, actions: NDArray[Any]) -> tuple[Any, float, bool]:
        seen, reward, terminated, truncated, _ = self.env.step(actions[0])
        return [seen], float(reward), terminated or truncated


class Spread:
    def __init__(self) -> None:
        from benchmarks.contestants.mpe2 import make_world

        self.env = make_world("simple_spread")
        self.agents = self.env.possible_agents

    def reset(self, seed: int) -> Any:
        seen, _ = self.env.reset(seed=seed)
        return [seen[agent] for agent in self.agents]

    def step(self, actions: NDArray[Any]) -> tuple[Any, float, bool]:
        seen, rewards, *_ = self.env.step(dict(zip(self.agents, actions, strict=True)))
        mean = sum(rewards.values()) / len(rewards)
        return [seen[agent] for agent in self.agents], mean, not self.env.agents
