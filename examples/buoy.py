"""A batched environment, in which boats try to reach a buoy together. buoy.yaml trains it."""

import numpy as np
from gymnasium.spaces import Box
from pydantic import Field

import marl


class BuoySettings(marl.EnvSettings):
    boats: int = Field(2, ge=1)
    episode_steps: int = Field(30, ge=1)


class Buoy(marl.Environment):
    Settings = BuoySettings  # its fields are the config's `env` keys

    def __init__(self, settings, worlds, purpose):
        boats = marl.Group(
            agents=tuple(f"boat_{index}" for index in range(settings.boats)),
            observation_size=2,
            action_space=Box(-0.1, 0.1, (2,)),
        )
        super().__init__({"boat": boats}, worlds)  # this makes `views`, `done` and `metrics`
        self.episode_steps = settings.episode_steps
        self.seeds = np.zeros(worlds, np.uint64)
        self.episodes = np.zeros(worlds, np.int64)
        self.steps = np.zeros(worlds, np.int64)
        self.offsets = np.zeros((worlds, settings.boats, 2))  # from the buoy
        self.metrics["success"] = np.zeros(worlds)

    def seed(self, seeds):
        self.seeds[:] = seeds
        self.episodes[:] = 0

    def restart(self, which):
        for world in np.flatnonzero(which):
            # A generator made from two stored numbers needs no saving of its own.
            generator = np.random.default_rng([self.seeds[world], self.episodes[world]])
            self.offsets[world] = generator.uniform(-1, 1, self.offsets[world].shape)
        self.episodes[which] += 1
        self.steps[which] = 0
        self.views["boat"].observation[which] = self.offsets[which]

    def step(self, actions):
        self.offsets += actions["boat"]
        self.steps += 1
        distances = np.linalg.norm(self.offsets, axis=-1)
        arrived = (distances < 0.2).all(axis=1)
        view = self.views["boat"]
        view.observation[:] = self.offsets
        view.reward[:] = -distances
        view.terminated[:] = arrived[:, None]
        self.done[:] = arrived | (self.steps >= self.episode_steps)
        self.metrics["success"][:] = arrived

    def state(self):
        return {
            "seeds": self.seeds,
            "episodes": self.episodes,
            "steps": self.steps,
            "offsets": self.offsets,
        }
