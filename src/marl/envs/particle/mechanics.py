"""Moving bodies that have masses, among walls, in several substeps.

With one substep and no walls, this is mpe2's arithmetic.
"""

import math
from numbers import Integral

import numpy as np

from marl.core.errors import UserError
from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.envs.particle.bodies import Body, Things
from marl.envs.particle.physics import REACH, STEP_SECONDS, accelerate, repel
from marl.envs.particle.rays import from_wall, to_wall
from marl.envs.particle.senses import squared_distance

MOST_TURNS = 8  # off walls in one substep. A body that needs more is wedged, and waits.


class Mechanics:
    def __init__(self, things: Things, masses: Array, substeps: int | None) -> None:
        self.things, self.masses = things, masses
        if substeps is None:  # 10, or enough that the lightest body's contact is stable
            moves = np.append(things.agents["moves"][0], things.landmarks["moves"][0]) > 0
            substeps = math.ceil(2 / masses[0, moves].min(initial=0.2))
        if not isinstance(substeps, Integral) or substeps < 1:
            raise UserError(f"`substeps` should be a whole number from 1, not {substeps!r}.")
        self.substeps = int(substeps)

    def advance(self, damping: float, lagged: bool) -> None:
        if not (self.masses > 0).all():
            raise UserError(f"`masses` should be above 0, and one is {self.masses.min()}.")
        lagged = lagged and self.substeps == 1  # a lag feeds energy into every contact
        _, landmarks, walls = self.things
        with self.things.bodies() as bodies:
            _advance(bodies, walls, self.masses, float(damping), lagged, self.substeps)
        landmarks["fx"] = landmarks["fy"] = 0  # as no action replaces them

    def state(self) -> dict[str, Array]:
        return {
            "mechanics.walls": self.things.walls.view(np.uint8),
            "mechanics.masses": self.masses,
        }


@kernel
def _advance(
    bodies: Array, walls: Array, masses: Array, damping: float, lagged: bool, substeps: int
) -> None:
    """A substep has its share of each force but all of the contact, so more make it stiffer."""
    forces, seconds = np.empty((bodies.shape[1], 2)), STEP_SECONDS / substeps
    for world in range(len(bodies)):
        own, barriers = bodies[world], walls[world]
        for me in own:
            forces[me.index, 0], forces[me.index, 1] = me.fx / substeps, me.fy / substeps
        for _ in range(substeps):
            for me in own:
                me.fx, me.fy = forces[me.index, 0], forces[me.index, 1]
            _collide(own)
            for me in own:
                if me.moves:
                    if lagged:
                        _travel(me, seconds, barriers)
                    accelerate(me, damping / substeps, STEP_SECONDS / masses[world, me.index])
                    if not lagged:
                        _travel(me, seconds, barriers)


@kernel
def _collide(bodies: Array) -> None:
    for first in range(len(bodies)):
        for second in range(first + 1, len(bodies)):
            me, other = bodies[first], bodies[second]
            reach = me.radius + other.radius + REACH
            if me.solid and other.solid and squared_distance(me, other) < reach**2:
                repel(me, other, 0.0, True)


@kernel
def _travel(me: Body, seconds: float, walls: Array) -> None:
    """Follow the velocity, and turn at each wall on the way, so no speed can jump one."""
    for _ in range(MOST_TURNS):
        speed = math.sqrt(me.vx**2 + me.vy**2)
        if speed == 0:
            return
        dx, dy, way, met = me.vx / speed, me.vy / speed, speed * seconds, -1
        for number in range(len(walls)):
            free = to_wall(me.x, me.y, dx, dy, walls[number], me.radius, way)
            if free < way:
                way, met = free, number
        me.x, me.y, seconds = me.x + way * dx, me.y + way * dy, seconds - way / speed
        if met < 0:
            return
        out_x, out_y = from_wall(me.x, me.y, walls[met])
        lost = (1 + walls[met].bounce) * (me.vx * out_x + me.vy * out_y) / (out_x**2 + out_y**2)
        me.vx, me.vy = me.vx - lost * out_x, me.vy - lost * out_y
