"""Placing bodies and moving them. Every mass is 1; `mechanics` has masses and walls."""

import math

from marl.core.lanes import (
    PACK_BYTES,
    Filters,
    bits,
    column,
    lowest_bit,
    pack,
    scratch_table,
)
from marl.core.plane import distance
from marl.core.random import integer, uniform
from marl.core.spaces import Array
from marl.envs.particle.bodies import Body
from marl.envs.particle.sized import kernel

STEP_SECONDS = 0.1
CONTACT_STIFFNESS = 100.0
CONTACT_MARGIN = 0.001
REACH = 36 * CONTACT_MARGIN  # further apart, the force is lost to rounding
LANES = PACK_BYTES // 4
BLOCK = 64  # worlds, which are the bits of one number


@kernel
def scatter(bodies: Array, generators: Array, which: Array) -> None:
    """Put the bodies of some worlds at rest in random places, and draw their goals."""
    for world in range(len(bodies)):
        if which[world]:
            for body in bodies[world]:
                body.x = uniform(generators, world, -body.spawn, body.spawn)
                body.y = uniform(generators, world, -body.spawn, body.spawn)
                body.vx = body.vy = 0.0
                if body.goals:
                    body.goal = integer(generators, world, body.goals)


@kernel
def collide(agents: Array, landmarks: Array, least_gap: float) -> None:
    """Add contact to the forces that the agents hold. Near pairs are sought in a block at once."""
    count, bodies = agents.shape[1], agents.shape[1] + landmarks.shape[1]
    discs = scratch_table(BLOCK // LANES, 3 * bodies)  # a column for each world
    for start in range(0, len(agents), BLOCK):
        worlds = min(BLOCK, len(agents) - start)
        for at in range(worlds):
            for index, body in enumerate(agents[start + at]):
                _note(column(discs, at), 3 * index, body)
            for index, body in enumerate(landmarks[start + at], count):
                _note(column(discs, at), 3 * index, body)
        for first in range(count):
            for second in range(first + 1, bodies):
                near = _near(discs, 3 * first, 3 * second) & ~(-2 << worlds - 1)
                while near:
                    world, near = start + lowest_bit(near), near & near - 1
                    me = agents[world, first]
                    if second < count:
                        repel(me, agents[world, second], least_gap, True)
                    else:
                        repel(me, landmarks[world, second - count], least_gap, False)


@kernel
def _note(discs: Filters, row: int, body: Body) -> None:
    discs[row], discs[row + 1] = body.x, body.y
    discs[row + 2] = body.radius if body.solid else math.nan


@kernel
def _near(discs: Array, first: int, second: int) -> int:
    """A bit for each world of the block in which the bodies of two rows push each other."""
    near = 0
    for at in range(BLOCK // LANES):
        rows = pack(discs, at)
        x, y = rows[first] - rows[second], rows[first + 1] - rows[second + 1]
        reach = rows[first + 2] + rows[second + 2] + REACH
        near |= bits(x * x + y * y <= reach * reach) << LANES * at
    return near


@kernel
def repel(me: Body, other: Body, least_gap: float, mutual: bool) -> None:
    """Push a solid body away from another, by a spring with a soft start."""
    apart = max(distance(me, other), least_gap)
    if apart > 0:  # nothing pushes along no direction
        overlap = (me.radius + other.radius - apart) / CONTACT_MARGIN
        softplus = max(overlap, 0.0) + math.log(1 + math.exp(-abs(overlap)))
        force = CONTACT_STIFFNESS * CONTACT_MARGIN * softplus / apart
        x, y = force * (me.x - other.x), force * (me.y - other.y)
        me.fx, me.fy = me.fx + x, me.fy + y
        if mutual:
            other.fx, other.fy = other.fx - x, other.fy - y


@kernel
def accelerate(me: Body, damping: float, seconds_over_mass: float) -> None:
    me.vx = (1 - damping) * me.vx + seconds_over_mass * me.fx
    me.vy = (1 - damping) * me.vy + seconds_over_mass * me.fy
    if me.vx**2 + me.vy**2 > me.max_speed**2:
        speed = math.sqrt(me.vx**2 + me.vy**2)
        me.vx *= me.max_speed / speed
        me.vy *= me.max_speed / speed


@kernel
def integrate(me: Body, damping: float, lagged: bool) -> None:
    old_vx, old_vy = me.vx, me.vy
    accelerate(me, damping, STEP_SECONDS)
    me.x += STEP_SECONDS * (old_vx if lagged else me.vx)
    me.y += STEP_SECONDS * (old_vy if lagged else me.vy)


@kernel
def advance(agents: Array, landmarks: Array, damping: float, lagged: bool) -> None:
    """Add contact to the forces that the agents hold, then move them all."""
    collide(agents, landmarks, 0.0)
    for world in range(len(agents)):
        for me in agents[world]:
            if me.moves:
                integrate(me, damping, lagged)
