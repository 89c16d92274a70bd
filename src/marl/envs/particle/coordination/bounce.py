"""Two agents stretch a spring to bounce a falling ball at a target."""

import math
from dataclasses import replace

import numpy as np

from marl.core.plane import distance, points
from marl.core.spaces import Array
from marl.envs.contract import Purpose
from marl.envs.particle.bodies import Body, Landmarks
from marl.envs.particle.controls import Intent
from marl.envs.particle.coordination.arena import AGENT, Tethered
from marl.envs.particle.physics import STEP_SECONDS
from marl.envs.particle.senses import see, see_offsets
from marl.envs.particle.settings import BounceSettings
from marl.envs.particle.sized import kernel

BALL = Landmarks(radius=0.0375, colour="#222222")
TARGET = Landmarks(radius=0.2, colour="#f0c75e")
START_HEIGHT = 0.85
FALL_SPEED = 0.5
HIT_SLACK = 0.005
BOUNCE_REWARD, TOP_REWARD, SIDE_REWARD, TARGET_REWARD = 0.1, 0.2, 0.1, 10.0
MIRROR_HEIGHT, MIRROR_REACH = 0.0, 0.2  # of the script


class Bounce(Tethered):
    shows_clock = True
    length, stiffness, ceiling = 0.5, 2.0, 0.5

    def __init__(self, settings: BounceSettings, worlds: int, purpose: Purpose) -> None:
        self.settings = settings
        self.earned: Array = np.zeros(worlds)  # by this step's bounce
        agents = [replace(AGENT, count=2)]
        super().__init__(settings, worlds, agents, [BALL, TARGET], ["bounced", "on_target"])

    def place(self, which: Array) -> None:
        super().place(which)
        self.landmarks["y"][which] = START_HEIGHT

    def move(self) -> None:
        self.landmarks["vy"][self.steps == self.episode_steps // 2, 0] = -FALL_SPEED
        move_ball(self.agents, self.landmarks, self.earned)
        super().move()

    def observe(self) -> None:
        # The published task observes before its clock ticks, so the time is one step behind.
        clock = np.maximum(self.steps - 1, 0) / self.episode_steps
        observe(self.agents, self.landmarks, clock, self.observations)

    def score(self) -> None:
        self.agents["reward"] = self.earned[:, None]
        self.metrics["bounced"][:] = self.ended[:] = self.earned > 0
        self.metrics["on_target"][:] = self.earned > TARGET_REWARD

    def _script_mirror(self, group: str) -> Intent:
        """Hold the spring under the ball, tilted to reflect it at the target."""
        agents, (ball, target) = points(self.agents), points(self.landmarks).swapaxes(0, 1)
        centre = np.stack([ball[:, 0], np.full(len(ball), MIRROR_HEIGHT)], -1)
        x, y = (target - centre).T
        tilt = -np.arctan2(x, y) / 2  # the normal lies half-way between straight up and the target
        along = np.stack([np.cos(tilt), np.sin(tilt)], -1)
        sides = np.where(agents[:, :1, 0] < agents[:, 1:, 0], [-1, 1], [1, -1])
        to_wall = (1 - sides * centre[:, :1]) / along[:, :1]
        reach = sides * np.minimum(MIRROR_REACH, to_wall)
        return self.head_for(centre[:, None] + reach[..., None] * along[:, None] - agents)


@kernel
def observe(agents: Array, landmarks: Array, clock: Array, observations: Array) -> None:
    for world in range(len(agents)):
        for me in agents[world]:
            row = observations[world, me.index]
            see(me, row, (me.vx, me.vy, me.x, me.y))
            see_offsets(me, row, landmarks[world])
            see_offsets(me, row, agents[world])
            see(me, row, (clock[world],))


@kernel
def move_ball(agents: Array, landmarks: Array, earned: Array) -> None:
    for world in range(len(agents)):
        one, other, ball = agents[world, 0], agents[world, 1], landmarks[world, 0]
        span = distance(one, other)
        earned[world] = 0.0
        if span > 0 and distance(ball, one) + distance(ball, other) <= span + HIT_SLACK:
            along_x, along_y = (other.x - one.x) / span, (other.y - one.y) / span
            along = ball.vx * along_x + ball.vy * along_y
            ball.vx, ball.vy = 2 * along * along_x - ball.vx, 2 * along * along_y - ball.vy
            earned[world] = worth_of_bounce(ball, landmarks[world, 1])
        ball.x += STEP_SECONDS * ball.vx
        ball.y += STEP_SECONDS * ball.vy


@kernel
def worth_of_bounce(ball: Body, target: Body) -> float:
    """By the edge through which the ball would leave the arena, and whether it meets the target."""
    worth = BOUNCE_REWARD
    if time_to_wall(ball.x, ball.vx) < time_to_wall(ball.y, ball.vy):
        worth += SIDE_REWARD
    elif ball.vy > 0:
        worth += TOP_REWARD
    x, y = target.x - ball.x, target.y - ball.y
    closest = max(0.0, (x * ball.vx + y * ball.vy) / (ball.vx**2 + ball.vy**2))
    if math.hypot(x - closest * ball.vx, y - closest * ball.vy) <= target.radius:
        worth += TARGET_REWARD
    return worth


@kernel
def time_to_wall(position: float, velocity: float) -> float:
    return (math.copysign(1.0, velocity) - position) / velocity if velocity else math.inf
