"""The metric `left_fence`: whether any vehicle went from inside the fence to outside."""

from collections.abc import Sequence

import numpy as np

from marl.core.kernel import kernel
from marl.core.spaces import Array
from marl.onboard.fence import Fence, contains


class FenceWatch:
    def __init__(self, corners: Sequence[tuple[float, float]], worlds: int, agents: int) -> None:
        self.edges = Fence.from_corners(corners).edges
        self.inside, self.left = np.zeros((worlds, agents), bool), np.zeros(worlds)
        self.metric = np.zeros(worlds)  # `left` as of the last step, which a restart leaves alone

    def restart(self, which: Array, vehicles: Array) -> None:
        self.inside[which], self.left[which] = False, 0
        watch(self.edges, vehicles, self.inside, self.left)

    def update(self, vehicles: Array) -> None:
        watch(self.edges, vehicles, self.inside, self.left)
        self.metric[:] = self.left

    def state(self) -> dict[str, Array]:
        return {"inside_fence": self.inside, "left_fence": self.left}


@kernel
def watch(edges: Array, vehicles: Array, inside: Array, left: Array) -> None:
    for world in range(len(vehicles)):
        for index, vehicle in enumerate(vehicles[world]):
            now = contains(edges, complex(vehicle.x, vehicle.y))
            if inside[world, index] and not now:
                left[world] = 1.0
            inside[world, index] = now
