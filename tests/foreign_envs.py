"""Small PettingZoo and Gymnasium environments, standing in for a user's own."""

import multiprocessing
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

NUMBER = spaces.Box(0, 100, (1,))
SPACES = {
    "discrete": spaces.Discrete(3, start=-1),
    "matrix": spaces.Box(np.array([[0.1, -2], [0, 0]]), np.array([[0.3, 7], [1, 1]]), dtype=float),
    "unbounded": spaces.Box(-np.inf, np.inf, (2,)),
    "integers": spaces.Box(0, 5, (2,), np.int64),
    "multi": spaces.MultiDiscrete([2, 3]),
    "bits": spaces.MultiBinary(3),
    "many": spaces.MultiDiscrete([[9, 9], [9, 9]], start=[[0, 1], [2, 3]]),
    "half": spaces.Box(0, np.inf, (2,)),
    "largest": spaces.Box(-np.finfo("f").max, np.finfo("f").max, (2,)),
    "wide": spaces.Box(-1e9, 1e9, (2,)),
    "scalar": spaces.Box(-1, 1, ()),
    "empty": spaces.Box(-1, 1, (0,)),
    "countless": spaces.Box(0, 10**9, (2,), np.int64),
    "parts": spaces.Dict(turn=spaces.Discrete(2), speed=NUMBER),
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


class Cued(ParallelEnv):
    """In each of four steps the agents see a cue of 0 or 1, and are paid 1 for action 1 + cue."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("a_0", "a_1")
    sees, acts = spaces.Box(0, 1, (1,)), spaces.Discrete(3)

    def observation_space(self, agent):
        return self.sees

    def action_space(self, agent):
        return self.acts

    def pay(self, action):
        return float(action == 1 + self.cue)

    def info(self):
        return {}

    def show(self):
        self.cue = int(self.rng.integers(2))
        return self.each(np.array([self.cue], np.float32))

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.time = list(self.possible_agents), 0
        return self.show(), self.each(self.info())

    def step(self, actions):
        assert all(action in self.acts for action in actions.values())
        rewards = {agent: self.pay(action) for agent, action in actions.items()}
        self.time += 1
        over = self.time == 4
        self.agents = [] if over else self.agents
        return self.show(), rewards, self.each(over), self.each(False), self.each(self.info())


class NumberedAgents(Cued):
    possible_agents = (0, 1)


class PairedIds(Cued):
    possible_agents = (("red", 0), ("red", 1))


class MaskAfterReset(Cued):
    def info(self):
        return {"action_mask": np.array([0, 1, 1], np.int8)} if self.time else {}

    def pay(self, action):
        assert self.time == 0 or action != 0, "a masked action"
        return super().pay(action)


class MaskOfNone(Cued):
    def info(self):
        return {"action_mask": None}


class RewardInAnArray(Cued):
    def pay(self, action):
        return np.array([super().pay(action)])


class FromFive(Cued):
    acts = spaces.Discrete(3, start=5)

    def pay(self, action):
        return float(action == 6 + self.cue)


class TwoChoices(Cued):
    acts = spaces.MultiDiscrete([3, 2])

    def pay(self, action):
        return float(action[0] == 1 + self.cue and action[1] == self.cue)


class Switches(Cued):
    """Too many to choose among as one. The first is held off, and the rest should copy the cue."""

    acts = spaces.MultiBinary(10)

    def info(self):
        return {"action_mask": np.array([0] + [2] * 9, np.int8)}

    def pay(self, action):
        assert action[0] == 0, "a masked action"
        return np.mean(action[1:] == self.cue)


class GlobalGenerator(Cued):
    """It seeds a global generator, and shows a draw from it."""

    def __init__(self, kind="numpy"):
        torch = __import__("torch") if kind == "torch" else None
        self.seed, self.draw = {
            "numpy": (np.random.seed, np.random.rand),
            "random": (random.seed, random.random),
            "torch": torch and (torch.manual_seed, lambda: torch.rand(()).item()),
        }[kind]
        self.seed(42)

    def show(self):
        return self.each(np.array([self.draw()], np.float32))

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.seed(seed)
        return super().reset(seed)

    def pay(self, action):
        return 0.0


class Hidden(Cued):
    """Only the state holds the time."""

    def state(self):
        assert self.agents, "there is no state after the end"
        return np.array([[self.time, self.cue]])

    def info(self):
        last = {"success": self.cue == 1, "length": np.array([7]), "note": "a", "path": np.ones(3)}
        return last | ({"rare": 2.5} if self.cue else {}) if self.time == 4 else {"early": 1}


class Pair(gymnasium.Env):
    """Two agents in Tuples, each paid its action. An episode has three steps."""

    observation_space = spaces.Tuple([NUMBER, NUMBER])
    action_space = spaces.Tuple([spaces.Discrete(3), spaces.Discrete(3)])

    def __init__(self, one_reward=False, apart=False, masks=False):
        self.one_reward, self.apart = one_reward, apart
        self.info = {"action_mask": [[1, 1, 0], [0, 1, 1]]} if masks else {}

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.array([[0.0], [10.0]]), self.info

    def step(self, actions):
        assert actions in self.action_space
        self.time += 1
        over = [self.time >= 1, self.time == 3] if self.apart else self.time == 3
        rewards = sum(actions) if self.one_reward else list(actions)
        return ([self.time], [10 + self.time]), rewards, over, False, self.info


class Nim(AECEnv):
    """Players take one or two from a pile, and whoever takes the last wins.

    The way to win is to leave a multiple of three. Only the player to move may look.
    """

    metadata = {}  # noqa: RUF012
    possible_agents = ("player_0", "player_1")

    def __init__(self, pile=7, actions=None):
        self.first_pile, self.acts = (
            pile,
            SPACES[actions] if actions else spaces.Discrete(2, start=1),
        )

    def observation_space(self, agent):
        return spaces.Discrete(self.first_pile + 1)

    def action_space(self, agent):
        return self.acts

    def observe(self, agent):
        assert agent == self.agent_selection
        return self.pile

    def reset(self, seed=None, options=None):
        self.pile, self.agents = self.first_pile, list(self.possible_agents)
        self.agent_selection = "player_0"
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        assert action <= self.pile, "a masked action"
        self.pile -= action
        (self.agent_selection,) = set(self.agents) - {mover}
        for agent in self.agents:
            self.infos[agent] = {"action_mask": [True, self.pile > 1], "won": agent == mover}
            self.terminations[agent] = not self.pile
            self.rewards[agent] = 0 if self.pile else 1 if agent == mover else -1


class Simulated(Counter):
    """It starts simulators in three ways, never ends them, and notes their ids in a folder."""

    def __init__(self, folder, fault=None):
        super().__init__(fault=fault)
        sleep = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
        forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,))
        forked.start()
        apart = subprocess.Popen(sleep, start_new_session=fault != "exit")
        for pid in (subprocess.Popen(sleep).pid, apart.pid, forked.pid):
            (Path(folder) / str(pid)).touch()
        self.steps, self.on_trial = 0, len(list(Path(folder).iterdir())) == 3

    def step(self, action):
        self.steps += 1
        if self.fault and (self.on_trial or self.steps == 1):
            return self.count, 0.0, False, False, {}
        if self.fault == "hang":
            time.sleep(60)
        return super().step(action)


class Levels(gymnasium.Env):
    """Whatever the seed, each episode is the next level, which pays its number."""

    observation_space, action_space, level = NUMBER, spaces.Discrete(2), 0

    def reset(self, *, seed=None, options=None):
        self.level += 1
        return np.zeros(1), {}

    def step(self, action):
        return np.zeros(1), self.level, True, False, {}


class LateMask(Levels):
    """From step 120 of 130, action 0 may be forbidden."""

    def __init__(self, late=True):
        self.late = late

    def reset(self, *, seed=None, options=None):
        self.time, self.info = 0, {}
        return np.zeros(1), {}

    def step(self, action):
        assert action or not self.info, "a masked action"
        self.time += 1
        self.info = {"action_mask": [0, 1]} if self.late and self.time >= 120 else {}
        return np.zeros(1), 0, False, self.time == 130, self.info


def timed_pendulum():
    timed = gymnasium.wrappers.TimeAwareObservation(gymnasium.make("Pendulum-v1"))
    return gymnasium.wrappers.RecordEpisodeStatistics(timed)


def declared_pendulum():
    env = gymnasium.make("Pendulum-v1")
    env.metadata = {"shows_clock": True}
    return env
