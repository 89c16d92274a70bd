"""Small PettingZoo and Gymnasium environments, standing in for a user's own."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

NUMBER = spaces.Box(0, 100, (1,))
SPACES = {
    "discrete": spaces.Discrete(3, start=-1),
    "matrix": spaces.Box(np.array([[0.1, -2], [0, 0]]), np.array([[0.3, 7], [1, 1]]), dtype=float),
    "unbounded": spaces.Box(-np.inf, np.inf, (2,)),
    "integers": spaces.Box(0, 5, (2,), np.int64),
    "multi": spaces.MultiDiscrete([2, 3]),
    "image": spaces.Box(0, 255, (210, 160, 3), np.uint8),
    "sequence": spaces.Sequence(NUMBER),
    "number": NUMBER,
}


class Counter(gymnasium.Env):
    """Counts up, in an array that it reuses, and terminates at a random count from 2 to 9."""

    def __init__(self, actions="discrete", observations="number", fault=None):
        self.action_space, self.observation_space = SPACES[actions], SPACES[observations]
        self.fault = fault
        self.count = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.last = self.np_random.integers(2, 10)
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        assert action in self.action_space
        if self.fault == "exit":
            os._exit(7)
        if self.fault == "raise":
            raise KeyError("a bug of the user's")
        self.count += 1
        return self.count, float(np.sum(action)), bool(self.count[0] == self.last), False, {}


gymnasium.register("Counter-v0", Counter, max_episode_steps=6, disable_env_checker=True)


class Relay(ParallelEnv):
    """Agents see the time. `red_0` terminates at 2, `red_1` is cut off at a random time from 4
    to 9, and `blue_0` joins at 1 and is cut off at 3. Blue may only pick the time's parity."""

    metadata = {"name": "relay"}  # noqa: RUF012
    possible_agents = ("red_0", "red_1", "blue_0")

    def observation_space(self, agent):
        masked = spaces.Dict(observation=NUMBER, action_mask=spaces.MultiBinary(2))
        return masked if agent == "blue_0" else NUMBER

    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "blue_0" else NUMBER

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.time, self.agents = 0, ["red_0", "red_1"]
        self.last = {"red_0": 2, "red_1": self.rng.integers(4, 10), "blue_0": 3}
        return self.observe(self.agents), {agent: {} for agent in self.agents}

    def observe(self, agents):
        time = np.array([self.time], np.float32)
        masked = {"observation": time, "action_mask": np.eye(2, dtype=np.int8)[self.time % 2]}
        return {agent: masked if agent == "blue_0" else time for agent in agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.time += 1
        told = self.agents + ["blue_0"] * (self.time == 1)
        self.agents = [agent for agent in told if self.time < self.last[agent]]
        return (
            self.observe(told),
            {agent: float(agent in actions) for agent in told},
            {agent: agent not in self.agents and agent == "red_0" for agent in told},
            {agent: agent not in self.agents and agent != "red_0" for agent in told},
            {agent: {} for agent in told},
        )


class Unlike(Relay):
    def action_space(self, agent):
        return spaces.Discrete(2 + (agent == "red_1"))
