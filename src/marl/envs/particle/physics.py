"""Placing bodies and moving them. Every mass is 1, and there are no walls."""

import math

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.random import integer, uniform
from marl.core.spaces import Array
from marl.envs.particle.bodies import Body

STEP_SECONDS = 0.1
CONTACT_STIFFNESS = 100.0
CONTACT_MARGIN = 0.001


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
def drive(agents: Array, first: int, push: Array, accel: float) -> None:
    """Give a group, which starts at the agent `first`, the force of its push [world, agent, 2]."""
    for world in range(len(agents)):
        for number in range(push.shape[1]):
            me = agents[world, first + number]
            me.fx, me.fy = accel * push[world, number, 0], accel * push[world, number, 1]


@kernel
def repel(me: Body, other: Body, least_gap: float) -> None:
    """Add the force with which another body pushes this one away: a spring with a soft start."""
    reach = me.radius + other.radius + 40 * CONTACT_MARGIN  # further off, the force is below 1e-18
    if not (me.solid and other.solid) or (other.x - me.x) ** 2 + (other.y - me.y) ** 2 > reach**2:
        return
    apart = max(distance(me, other), least_gap)
    if apart > 0:  # nothing pushes itself, or along no direction
        overlap = (me.radius + other.radius - apart) / CONTACT_MARGIN
        softplus = max(overlap, 0.0)
        if overlap < 40:  # beyond, the soft part is lost to rounding
            softplus += math.log1p(math.exp(-abs(overlap)))
        force = CONTACT_STIFFNESS * CONTACT_MARGIN * softplus
        me.fx += force * (me.x - other.x) / apart
        me.fy += force * (me.y - other.y) / apart


@kernel
def integrate(me: Body, damping: float, lagged: bool) -> None:
    old_vx, old_vy = me.vx, me.vy
    me.vx = (1 - damping) * me.vx + STEP_SECONDS * me.fx
    me.vy = (1 - damping) * me.vy + STEP_SECONDS * me.fy
    if me.vx**2 + me.vy**2 > me.max_speed**2:
        speed = math.sqrt(me.vx**2 + me.vy**2)
        me.vx *= me.max_speed / speed
        me.vy *= me.max_speed / speed
    me.x += STEP_SECONDS * (old_vx if lagged else me.vx)
    me.y += STEP_SECONDS * (old_vy if lagged else me.vy)


@kernel
def advance(agents: Array, landmarks: Array, damping: float, lagged: bool) -> None:
    """Add contact to the forces that the agents hold, then move them all."""
    for world in range(len(agents)):
        for me in agents[world]:
            for other in agents[world]:
                if other.index != me.index:
                    repel(me, other, 0.0)
            for other in landmarks[world]:
                repel(me, other, 0.0)
        for me in agents[world]:
            if me.moves:
                integrate(me, damping, lagged)
