"""Tiny environments with known answers, and short cuts for training on them."""

from contextlib import contextmanager
from typing import ClassVar, Literal

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

import marl
from marl.config.layers import overlay, parse_overrides
from marl.config.load import validate
from marl.config.yaml_text import dump_yaml
from marl.core.device import seeded_torch
from marl.envs.registry import make_environment
from marl.training.survey import settle
from marl.training.synchronous import SynchronousTrainer

CPU = torch.device("cpu")
ALGORITHMS = ["maddpg", "matd3", "masac", "mahrsac", "teamreg", "coachreg"]


class ToySettings(marl.EnvSettings):
    task: Literal["count", "recall", "match"] = "count"
    length: int = 5
    ragged: bool = False  # episodes last from 1 to `length` steps
    clock_shown: bool = True
    terminates: bool = False
    discrete: bool = False
    agents: int = 1
    rivals: int = 0
    nan_at: int | None = None  # the environment's own step count
    nan_in: Literal["reward", "observation", "privileged", "start"] = "reward"
    draws: bool = True


class Toy(marl.Environment):
    """An agent observes [steps taken, cue], where the cue is ±1 and drawn for each episode.

    count: the reward is always 1.
    match: the reward is 1 for the action that the cue asks for, and falls away from it.
    recall: likewise, but the cue shows only at the first step, and only the last step is paid.

    Continuous actions lie in [1, 5], and the cue asks for 3 + cue. Of the three discrete actions,
    the cue asks for 1 + cue, and the middle one is never valid.
    """

    Settings = ToySettings

    def __init__(self, settings, worlds, purpose):
        def group(name, count, space):
            agents = tuple(f"{name}_{index}" for index in range(count))
            return marl.Group(agents, 2, space, privileged_size=1, masks_actions=space == choices)

        choices, bounds = Discrete(3), Box(1.0, 5.0, (1,))
        groups = {"team": group("team", settings.agents, choices if settings.discrete else bounds)}
        if settings.rivals:
            groups["rivals"] = group("rival", settings.rivals, choices)
        super().__init__(groups, worlds)
        self.settings = settings
        self.generators = np.zeros(worlds, np.uint64)
        self.age, self.limit, self.cue = np.zeros((3, worlds))
        self.clock = np.zeros((), np.int64)
        self.metrics = {"cue": np.zeros(worlds)}

    def seed(self, seeds):
        self.generators[:] = seeds

    def restart(self, which):
        self.generators[which] = self.generators[which] * np.uint64(
            6364136223846793005
        ) + np.uint64(1)
        draws = (self.generators[which] >> np.uint64(40)).astype(int)
        self.age[which] = 0
        self.cue[which] = 2 * (draws % 2) - 1
        length = self.settings.length
        self.limit[which] = 1 + draws // 2 % length if self.settings.ragged else length
        self._observe()
        if self.settings.nan_in == "start":
            self._spoil("observation")

    def step(self, actions):
        self.age += 1
        self.clock += 1
        self.done[:] = self.age >= self.limit
        self.metrics["cue"][:] = self.cue
        for name, view in self.views.items():
            if self.groups[name].discrete:
                assert set(actions[name].flat) <= {0, 2}
                answer = actions[name] - 1.0
            else:
                assert ((actions[name] >= 1) & (actions[name] <= 5)).all()
                answer = actions[name][..., 0] - 3
            score = 1 - (answer - self.cue[:, None]) ** 2 / 2
            rewards = {"count": 1, "match": score, "recall": score * self.done[:, None]}
            view.reward[:] = rewards[self.settings.task]
            view.terminated[:] = self.done[:, None] & self.settings.terminates
        self._observe()
        if self.settings.nan_in != "start":
            self._spoil(self.settings.nan_in)

    def _spoil(self, field):
        if self.clock == self.settings.nan_at:
            getattr(self.views["team"], field)[0] = np.inf if field == "observation" else np.nan

    def _observe(self):
        shown = self.cue * ((self.age == 0) | (self.settings.task != "recall"))
        for view in self.views.values():
            view.observation[:] = np.stack([self.age * self.settings.clock_shown, shown], -1)[
                :, None
            ]
            view.privileged[:] = self.cue[:, None, None]
            view.valid_actions[..., 1:2] = False

    def state(self):
        return {
            name: getattr(self, name) for name in ("generators", "age", "limit", "cue", "clock")
        }

    def scene(self):
        return {"age": self.age}

    def draw(self, scenes, time):
        if not self.settings.draws:
            raise ValueError("no ink")
        return np.full((8, 8, 3), 40 * scenes["age"][time], np.uint8)


class Clocked(Toy):
    shows_clock = True


class Seeding(Toy):
    def restart(self, which):
        torch.manual_seed(42)
        super().restart(which)


class TaughtSettings(ToySettings):
    scripted_policies: ClassVar = {"contrary": "Give the discrete action that the cue does not."}


class Taught(Toy):
    Settings = TaughtSettings

    def scripted_actions(self, policy, group):
        return np.repeat(1 - self.cue[:, None].astype(int), self.groups[group].size, 1)


TOY = {
    "name": "toy",
    "device": "cpu",
    "env": {"name": "toys:Toy", "worlds": 8},
    # No schedule follows train.steps, so that runs of different lengths begin alike.
    "algorithm": {"name": "masac", "hidden": [16, 16], "batch_size": 32, "gamma": 0.99}
    | {"lr_half_life": None, "wander_steps": 1000, "n_step": 3, "pessimism": 0.3},
    "replay": {"capacity": 400, "beta_steps": 1000, "prioritized": False},
    "train": {"steps": 480, "warmup": 160, "steps_per_update": 16},
    "eval": {"every": 160, "episodes": 8},
    "checkpoint": {"every": 160},
    "log": {"every": 80, "progress": False},
}
# The learner then works in the task's own units, as hand arithmetic does.
RAW = "algorithm={reward_scale: 1, normalize: false}"


def toy_config(folder):
    path = folder / "toy.yaml"
    path.write_text(dump_yaml(TOY))
    return path


@contextmanager
def toy_training(*overrides, device=CPU):
    """A run's state at step 0, with no folder."""
    experiment = validate(overlay(TOY, parse_overrides(overrides)))
    with seeded_torch(experiment.seed, 1, device):
        env = make_environment(experiment.env, experiment.env.worlds, "train")
        yield SynchronousTrainer(settle(experiment, env)[0], env, device)


def random_batch(replay, rows):
    return replay.batch(*replay.draw(rows, 0))


def advance(state, steps):
    while state.step < steps:
        state.advance()
