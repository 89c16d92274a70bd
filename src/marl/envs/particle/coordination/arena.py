"""What the coordination tasks share: a walled arena, springs, and a force as the action."""

from typing import ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete

from marl.core.plane import distance
from marl.core.random import uniform
from marl.core.spaces import Array
from marl.envs.particle.bodies import Agents, Body, velocities
from marl.envs.particle.controls import Controls, Intent, shortened
from marl.envs.particle.physics import collide, integrate
from marl.envs.particle.settings import CoordinationSettings
from marl.envs.particle.sized import kernel
from marl.envs.particle.world import ParticleWorld

AGENT = Agents("agent", radius=0.05, accel=1.0, max_speed=1.0)
DAMPING = 0.1
LEAST_GAP = 0.001  # walls can press two bodies onto one point
DENSE_COST = 0.1
GAIN, BRAKING = 100.0, 20.0  # of the scripts, tuned on other episodes than those of `marl eval`
# Idle, right, left, up, down.
PUSHES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], np.float32)


class Forces(Controls):
    """A continuous action is the push itself, and a discrete one is along an axis."""

    def __init__(self, continuous: bool, always_full: bool) -> None:
        self.continuous, self.symbols, self.full = continuous, 0, 1.0
        self.always_full = always_full
        self.moves = PUSHES[1:] if always_full else PUSHES
        self.space = Box(-1.0, 1.0, (2,)) if continuous else Discrete(len(self.moves))

    def drive(self, actions: Array, agents: Array, accel: float) -> Array:
        push = actions.clip(-1, 1) if self.continuous else self.moves[actions]
        if self.always_full:
            push = push / (np.linalg.norm(push, axis=-1, keepdims=True) + 1e-8)
        agents["fx"], agents["fy"] = np.moveaxis(accel * push.astype(float), -1, 0)
        return push[..., :0]

    def write(self, intent: Intent) -> Array:
        if self.continuous:
            return intent.push.clip(-1, 1).astype(np.float32)
        return super().write(intent)


class Arena(ParticleWorld):
    """A task sets `settings` before it builds the world. Its script uses only what agents see."""

    settings: CoordinationSettings
    ceiling: ClassVar[float] = 1.0  # the highest that an agent can go

    def make_controls(self, kind: Agents, continuous: bool) -> Controls:
        return Forces(continuous, self.settings.use_max_speed)

    def move(self) -> None:
        advance(self.agents, self.landmarks, self.ceiling)

    def gaps(self) -> Array:
        """From each agent to its own landmark, or to the only one: [world, agent]."""
        x, y = (self.agents[axis] - self.landmarks[axis] for axis in "xy")
        return np.asarray(np.sqrt(x**2 + y**2))

    def head_for(self, offsets: Array) -> Intent:
        """A proportional-derivative rule, for offsets [world, agent, 2]."""
        return Intent(shortened(GAIN * offsets - BRAKING * velocities(self.agents)))


class Tethered(Arena):
    """Two agents, joined by a spring that is slack up to its length."""

    length: ClassVar[float]
    stiffness: ClassVar[float]
    links = ((0, 1),)

    def place(self, which: Array) -> None:
        super().place(which)
        place_pair(self.agents, self.generators, which, self.length, self.ceiling)

    def move(self) -> None:
        pull(self.agents, self.length, self.stiffness)
        super().move()


@kernel
def advance(agents: Array, landmarks: Array, ceiling: float) -> None:
    collide(agents, landmarks, LEAST_GAP)
    for world in range(len(agents)):
        for me in agents[world]:
            glide(me, ceiling)


@kernel
def glide(me: Body, ceiling: float) -> None:
    """Move within the walls, which stop a body but leave its velocity as it is."""
    integrate(me, DAMPING, False)
    me.x = min(max(me.x, -1.0), 1.0)
    me.y = min(max(me.y, -1.0), ceiling)


@kernel
def pull(agents: Array, length: float, stiffness: float) -> None:
    """A taut spring pulls by the whole separation, not by the excess over its length."""
    for world in range(len(agents)):
        for me in agents[world]:
            partner = agents[world, 1 - me.index]
            if distance(me, partner) > length:
                me.fx += stiffness * (partner.x - me.x)
                me.fy += stiffness * (partner.y - me.y)


@kernel
def place_pair(
    agents: Array, generators: Array, which: Array, length: float, ceiling: float
) -> None:
    for world in range(len(agents)):
        while which[world]:
            for me in agents[world]:
                me.x = uniform(generators, world, -1.0, 1.0)
                me.y = uniform(generators, world, -1.0, ceiling)
            if distance(agents[world, 0], agents[world, 1]) <= length:
                break
