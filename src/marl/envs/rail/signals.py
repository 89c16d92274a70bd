"""Signals, which let one train at a time into each cluster of junctions."""

from collections.abc import Sequence

from marl.envs.rail.track import Cluster, Pose, Track

PATIENCE = 10  # steps for which a train inside a cluster keeps the others out


class Signals:
    def __init__(self, track: Track, trains: int) -> None:
        self.track = track
        self.around = {cell: cluster for cluster in track.clusters for cell in cluster.cells}
        self.behind = {entry: cluster for cluster in track.clusters for entry in cluster.entries}
        self.visits: list[tuple[Cluster | None, int]] = [(None, 0)] * trains  # where, since when

    def red(self, poses: Sequence[Pose | None], time: int) -> set[Pose]:
        """The entries at which a train must wait. Call it once for each step."""
        inside: dict[Cluster, list[tuple[Pose, int]]] = {}
        for train, pose in enumerate(poses):
            cluster = self.around.get(pose[0]) if pose else None
            if cluster is not self.visits[train][0]:
                self.visits[train] = cluster, time
            if pose and cluster:
                inside.setdefault(cluster, []).append((pose, time - self.visits[train][1]))
        red = {pose for pose in poses if pose in self.behind}
        for cluster in {self.behind[pose] for pose in red}:
            if self._is_free(cluster, inside.get(cluster, []), red):
                turn = time % len(cluster.entries)
                order = cluster.entries[turn:] + cluster.entries[:turn]
                red.remove(next(entry for entry in order if entry in red))
        return red

    def _is_free(
        self, cluster: Cluster, inside: list[tuple[Pose, int]], waiting: set[Pose]
    ) -> bool:
        """A lone train that cannot get out does not count: only letting another in can free it."""
        if len(inside) != 1:
            return not inside
        ((pose, stay),) = inside
        oncoming = {entry[0] for entry in cluster.entries if entry in waiting}
        reached = [pose]
        for here in reached:  # it grows as the cluster is searched
            if here[0] in cluster.cells:
                reached += [x for x in self.track.exits[here].values() if x not in reached]
        return stay > PATIENCE or {cell for cell, _ in reached} - cluster.cells <= oncoming
