"""Putting bodies in random places that are clear of walls and of each other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from marl.core.errors import UserError
from marl.core.kernel import kernel
from marl.core.random import uniform
from marl.core.spaces import Array
from marl.envs.particle.bodies import Agents, Body, Landmarks, Things
from marl.envs.particle.rays import from_wall
from marl.envs.particle.senses import touching

TRIES = 200  # of places for a body, and of fresh starts when the first bodies leave it no room


class Areas(NamedTuple):
    """The rectangle in which each body starts."""

    centres: Array  # [body, 2], as are the reaches
    reaches: Array
    order: Array  # the body with the least choice goes first


class Placer:
    def __init__(self, things: Things, kinds: Sequence[Agents | Landmarks]) -> None:
        """`kinds` has one for each body."""
        self.things, self.kinds = things, kinds
        centres = np.array([kind.centre for kind in kinds], float)
        reaches = np.array([np.broadcast_to(kind.spawn, 2) for kind in kinds], float)
        self.areas = Areas(centres, reaches, reaches.sum(1).argsort(kind="stable"))

    def scatter(self, indices: Array | slice, which: Array, generators: Array) -> None:
        """`which` is a mask of the worlds, or of those bodies in each."""
        chosen = np.zeros((len(generators), len(self.kinds)), np.bool_)
        chosen[:, indices] = which.reshape(len(generators), -1)
        with self.things.bodies() as bodies:
            index = _scatter(bodies, self.things.walls, self.areas, generators, chosen)
        if index >= 0:
            raise UserError(
                f"A body finds no place that is clear of the walls and the solid bodies. Widen"
                f" the `spawn`, or use fewer or smaller bodies. It is one of {self.kinds[index]}."
            )


@kernel
def _scatter(bodies: Array, walls: Array, areas: Areas, generators: Array, chosen: Array) -> int:
    """The index of a body that finds no room, or −1."""
    centres, reaches, order = areas
    for world in range(len(bodies)):
        own, stuck = bodies[world], -1
        for _ in range(TRIES):
            stuck = -1
            for index in order:
                if chosen[world, index]:
                    me = own[index]
                    me.x = math.nan  # so it is in nobody's way
                    me.vx = me.vy = me.fx = me.fy = 0.0
            for index in order:
                if chosen[world, index] and stuck < 0:
                    me, stuck = own[index], index
                    wide, high = reaches[index, 0], reaches[index, 1]
                    for _ in range(TRIES):
                        me.x = centres[index, 0] + uniform(generators, world, -wide, wide)
                        me.y = centres[index, 1] + uniform(generators, world, -high, high)
                        if wide == high == 0 or _is_clear(me, own, walls[world]):
                            stuck = -1
                            break
            if stuck < 0:
                break
        if stuck >= 0:
            return stuck
    return -1


@kernel
def _is_clear(me: Body, bodies: Array, walls: Array) -> bool:
    for wall in walls:
        x, y = from_wall(me.x, me.y, wall)
        if x * x + y * y < (me.radius + wall.radius) ** 2:
            return False
    blockers = 0
    for other in bodies:
        blockers += other.solid and other.index != me.index and touching(me, other)
    return not (me.solid and blockers)
