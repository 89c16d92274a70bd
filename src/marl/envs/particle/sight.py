"""Limited sight and the lidar. Walls and solid bodies block both."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from marl.core.kernel import kernel
from marl.core.plane import distance
from marl.core.spaces import Array
from marl.envs.particle.bodies import Agents, Body, Things
from marl.envs.particle.rays import to_disc, to_wall
from marl.envs.particle.senses import see

NOTHING = -1
RAY = np.dtype(
    [
        ("dx", np.float64),  # its direction
        ("dy", np.float64),
        ("sight", np.float64),  # 0 for the spare rays of an agent that has fewer than others
        ("distance", np.float64),  # to what stops it, or else `sight`
        ("hit", np.int64),  # the `index` of what stops it, or NOTHING
    ]
)


class Sight(NamedTuple):
    """What each agent can see now. A world is looked at again only if something in it changed."""

    ranges: Array  # [agent]; NaN for one that sees everything
    visible: Array  # [world, agent, index]
    lidar: Array  # RAY records, [world, agent, ray]
    looked_at: Array  # each world's layout, as it was then

    @classmethod
    def of(cls, kinds: Sequence[Agents], things: Things) -> "Sight":
        """`kinds` has one for each agent."""
        worlds, agents = things.agents.shape
        ranges = np.array([kind.sight or math.nan for kind in kinds], float)
        visible = np.ones((worlds, agents, agents + things.landmarks.shape[1]), np.bool_)
        lidar = np.zeros((worlds, agents, max(kind.rays for kind in kinds)), RAY)
        lidar["hit"] = NOTHING
        for agent, kind in enumerate(kinds):
            rays = lidar[:, agent, : kind.rays]
            angles = np.linspace(0, math.tau, kind.rays, endpoint=False)
            rays["dx"], rays["dy"], rays["sight"] = np.cos(angles), np.sin(angles), kind.sight or 0
        return cls(ranges, visible, lidar, np.full_like(_layout(things), math.nan))

    def look(self, things: Things) -> None:
        layout = _layout(things)
        changed = (layout != self.looked_at).any(1)
        self.looked_at[:] = layout
        if changed.any():
            with things.bodies() as bodies:
                _look(bodies, things.walls, self, changed)

    def state(self) -> dict[str, Array]:
        rays = self.lidar.view(np.uint8)
        return {"sight.visible": self.visible, "sight.rays": rays, "sight.of": self.looked_at}


def _layout(things: Things) -> Array:
    *bodies, walls = things
    discs = [x[field] for x in bodies for field in ("x", "y", "radius", "solid")]
    return np.hstack([*discs, *(walls[x] for x in ("x", "y", "end_x", "end_y", "radius"))])


@kernel
def _look(bodies: Array, walls: Array, sight: Sight, changed: Array) -> None:
    ranges, visible, lidar, _ = sight
    for world in range(len(bodies)):
        own, barriers = bodies[world], walls[world]
        for me in own[: len(ranges)]:
            if not changed[world] or math.isnan(ranges[me.index]):
                continue
            for ray in lidar[world, me.index]:
                ray.distance, ray.hit = _cast(me, ray.dx, ray.dy, ray.sight, own, barriers)
            for other in own:
                apart = distance(me, other)
                gap = apart - other.radius
                seen = gap <= ranges[me.index]
                if seen and gap > 0:
                    dx, dy = (other.x - me.x) / apart, (other.y - me.y) / apart
                    hit = _cast(me, dx, dy, gap, own, barriers)[1]
                    seen = hit in (NOTHING, np.int64(other.index))
                visible[world, me.index, other.index] = seen


@kernel
def _cast(
    me: Body, dx: float, dy: float, way: float, bodies: Array, walls: Array
) -> tuple[float, int]:
    """How far a ray from an agent's centre goes, up to `way`, and the index of what stops it."""
    hit = NOTHING
    for other in bodies:
        if other.solid and other.index != me.index:
            free = to_disc(me.x, me.y, dx, dy, other)
            if free < way:
                way, hit = free, other.index
    for wall in walls:
        free = to_wall(me.x, me.y, dx, dy, wall, 0.0, way)
        if free < way:
            way, hit = free, wall.index
    return way, hit


@kernel
def see_lidar(me: Body, row: Array, others: Array, lidar: Array) -> None:
    """Append 1 − distance / sight for each ray that reaches one of some bodies or walls, else 0."""
    for ray in lidar[me.index]:
        if ray.sight > 0:
            least = ray.sight
            for other in others:
                if other.index == ray.hit:
                    least = min(least, ray.distance)
                elif not other.solid and other.index != me.index:  # the ray passed through these
                    way = to_disc(me.x, me.y, ray.dx, ray.dy, other)
                    least = min(least, way) if way < ray.distance else least
            see(me, row, (1 - least / ray.sight,))


@kernel
def see_visible(me: Body, row: Array, others: Array, visible: Array) -> None:
    """Append 1, the offset and the velocity of each of the others that is in sight, else 0s."""
    for other in others:
        if other.index != me.index:
            if visible[me.index, other.index]:
                see(me, row, (1.0, other.x - me.x, other.y - me.y, other.vx, other.vy))
            else:
                see(me, row, (0.0, 0.0, 0.0, 0.0, 0.0))
