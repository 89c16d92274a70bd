"""Claims on track, which keep two trains from entering a stretch at both ends at once.

A scan for trains cannot prevent that, as neither is on the other's route until it is too late.
"""

from marl.envs.rail.routes import Route
from marl.envs.rail.track import FORWARD, Cell, Pose, Track


class Claims:
    """Those of one step. Trains that decide later in it give way to the earlier."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self.headings: dict[Cell, set[int]] = {}

    def add(self, pose: Pose, target: Cell) -> None:
        """Claim the track from a pose to the next decision after it, or to the target."""
        while pose[1] not in (headings := self.headings.setdefault(pose[0], set())):
            headings.add(pose[1])
            if pose[0] == target or pose in self.track.forks or self.track.junction_ahead(pose):
                return
            pose = self.track.exits[pose][FORWARD]

    def first_against(self, route: Route) -> int | None:
        """The first place, up to the route's first fork, that is claimed for another heading."""
        for place, (cell, heading) in enumerate(route.poses[: route.first_fork + 1]):
            if cell in self.headings and self.headings[cell] != {heading}:
                return place
        return None
