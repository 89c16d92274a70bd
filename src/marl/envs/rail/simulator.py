"""Flatland, which lays the track, draws the journeys and moves the trains."""

import random
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from marl.core.errors import import_extra
from marl.core.spaces import Array
from marl.envs.rail.maps import Layout, nearest_first
from marl.envs.rail.track import Journey, Pose

import_extra("flatland", "rail")

from flatland.core.env_observation_builder import DummyObservationBuilder  # noqa: E402
from flatland.core.grid.grid4_utils import direction_to_point  # noqa: E402
from flatland.core.transition_map import GridTransitionMap  # noqa: E402
from flatland.envs.line_generators import sparse_line_generator  # noqa: E402
from flatland.envs.rail_env import RailEnv  # noqa: E402
from flatland.envs.rail_generators import SparseRailGen, rail_from_grid_transition_map  # noqa: E402
from flatland.envs.rail_grid_transition_map import RailGridTransitionMap  # noqa: E402
from flatland.envs.rewards import Rewards  # noqa: E402
from flatland.envs.timetable_utils import Timetable  # noqa: E402

# Flatland's methods remember millions of calls, and with them every map that they were made on.
CACHES = [
    method
    for owner in (GridTransitionMap, RailGridTransitionMap, *RailEnv.__mro__)
    for method in vars(owner).values()
    if hasattr(method, "cache_clear")
]


class NoRewards(Rewards):  # type: ignore[misc]
    """Flatland's own rewards take time, and go unused."""

    def _nothing(self, *args: Any, **kwargs: Any) -> float:
        return 0.0

    step_reward = end_of_episode_reward = cumulate = empty = _nothing


class PortableRails(SparseRailGen):  # type: ignore[misc]
    """Flatland's generator, made to join the same cities on every processor."""

    def _closest_neighbour_in_grid4_directions(
        self, city: int, positions: Sequence[tuple[int, int]]
    ) -> list[int | None]:
        row, column = here = positions[city]
        order = nearest_first([abs(r - row) + abs(c - column) for r, c in positions])
        closest: dict[int, int] = {}
        for other in order[1:]:  # the first is the city itself
            closest.setdefault(direction_to_point(here, positions[other]), other)
        return [closest.get(direction) for direction in range(4)]


class Simulator:
    """One episode, on an open timetable: any train may leave at once."""

    def __init__(self, rail_generator: Any, side: int, trains: int, steps: int, seed: int) -> None:
        for cache in CACHES:
            cache.cache_clear()
        timetable = Timetable([[0, None]] * trains, [[None, steps]] * trains, steps)
        usual = random.getstate()  # Flatland reseeds Python's own generator
        try:
            with warnings.catch_warnings(action="ignore"):  # it warns when fewer cities fit
                self.env = RailEnv(
                    side,
                    side,
                    rail_generator,
                    sparse_line_generator(),
                    trains,
                    DummyObservationBuilder(),
                    timetable_generator=lambda *_: timetable,
                    rewards=NoRewards(),
                )
                self.env.reset(random_seed=seed)
        finally:
            random.setstate(usual)
        self.grid: Array = self.env.rail.grid
        self.journeys = [
            Journey(_plain(agent.initial_configuration), _plain(min(agent.targets))[0])
            for agent in self.env.agents
        ]

    def step(self, actions: Sequence[int]) -> list[Pose | None]:
        """Where each train then is. It is nowhere before it departs, and once it has arrived."""
        self.env.step({train: action + 1 for train, action in enumerate(actions)})
        return [agent.current_configuration for agent in self.env.agents]

    def arrived(self) -> set[int]:
        return {agent.handle for agent in self.env.agents if agent.arrival_time is not None}


class Simulators:
    """Makes each episode's simulator."""

    def __init__(self, steps: int) -> None:
        self._make = partial(Simulator, steps=steps)
        self._laid: dict[Layout, Any] = {}

    def fresh(self, layout: Layout, trains: int) -> Simulator:
        """The layout's seed decides the journeys too."""
        return self._make(_generator(layout), layout.side, trains, seed=layout.seed)

    def reusing(self, layout: Layout, trains: int, seed: int) -> Simulator:
        """New journeys, on track that is laid only once."""
        if layout not in self._laid:

            def lay(*arguments: Any) -> Any:
                rail, extras = _generator(layout)(*arguments)
                hints = {"agents_hints": extras["agents_hints"]}
                self._laid[layout] = rail_from_grid_transition_map(rail, hints)
                return rail, hints

            self._make(lay, layout.side, trains, seed=layout.seed)
        return self._make(self._laid[layout], layout.side, trains, seed=seed)


def _generator(layout: Layout) -> Any:
    return PortableRails(
        max_num_cities=layout.cities,
        grid_mode=False,
        max_rails_between_cities=2,
        max_rail_pairs_in_city=layout.rail_pairs,
    )


def _plain(configuration: Any) -> Pose:
    (row, column), heading = configuration
    return (int(row), int(column)), int(heading)
