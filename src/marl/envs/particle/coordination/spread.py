"""Agents are paid only for the landmarks that they are inside."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from marl.core.plane import points
from marl.core.random import integer
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.coordination.arena import AGENT, DENSE_COST, Arena
from marl.envs.particle.scripted import assigned
from marl.envs.particle.senses import nearest, see, see_offsets, touches
from marl.envs.particle.settings import CoordSpreadSettings
from marl.envs.particle.sized import kernel

RED_GREEN_BLUE = ("#d95b5b", "#3fae5a", "#5b7fd9")


class CoordSpread(Arena):
    settings: CoordSpreadSettings

    def __init__(self, settings: CoordSpreadSettings, worlds: int, purpose: Purpose) -> None:
        self.settings = settings
        count = settings.agents
        radius, landmark_radius = (0.05, 0.1) if settings.small_agents else (0.15, 0.025)
        self.reach = max(radius, landmark_radius)
        self.order = np.tile(np.arange(count), (worlds, count, 1))  # [world, agent, landmark]
        colours = list(islice(cycle(RED_GREEN_BLUE if settings.color_objects else ["#bbb"]), count))
        agents = [replace(AGENT, count=count, radius=radius, solid=True)]
        landmarks = [Landmarks(radius=landmark_radius, colour=colour) for colour in colours]
        super().__init__(settings, worlds, agents, landmarks, ["collisions", "covered"])
        if settings.color_objects:
            self.colours = colours

    def place(self, which: Array) -> None:
        super().place(which)
        if self.settings.shuffle_landmarks:
            shuffle(self.order, self.generators, which)

    def observe(self) -> None:
        observe(self.agents, self.landmarks, self.order, self.observations)

    def score(self) -> None:
        cost = DENSE_COST * self.settings.use_dense_rewards
        score(self.agents, self.landmarks, self.reach, cost, self.measures)

    def state(self) -> dict[str, Array]:
        return {**super().state(), "order": self.order}

    def _script_assign(self, group: str) -> Intent:
        offsets = points(self.landmarks)[:, None] - points(self.agents)[:, :, None]
        return self.head_for(assigned(offsets))


@kernel
def shuffle(order: Array, generators: Array, which: Array) -> None:
    for world in range(len(order)):
        if which[world]:
            for row in order[world]:
                for index in range(len(row)):  # Fisher and Yates's shuffle, from the inside out
                    place = integer(generators, world, index + 1)
                    row[index] = row[place]
                    row[place] = index


@kernel
def observe(agents: Array, landmarks: Array, order: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            for index in order[world, me.index]:
                landmark = landmarks[world, index]
                see(me, row, (landmark.x - me.x, landmark.y - me.y))
            see_offsets(me, row, agents[world])


@kernel
def score(agents: Array, landmarks: Array, reach: float, cost: float, measures: Array) -> None:
    for world in range(len(agents)):
        gaps = bumps = covered = 0.0
        for landmark in landmarks[world]:
            gap = nearest(landmark, agents[world])
            gaps += gap
            covered += gap < reach
        for me in agents[world]:
            bumps += touches(me, agents[world]) / 2  # each pair is met twice
        measures[world].collisions += bumps
        measures[world].covered = covered
        for me in agents[world]:
            me.reward = covered - bumps - cost * gaps
