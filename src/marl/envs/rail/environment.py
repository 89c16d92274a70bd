"""Train dispatching behind the environment contract."""

from collections.abc import Mapping

import numpy as np
from gymnasium.spaces import Discrete

from marl.core.errors import RunError, UserError
from marl.core.spaces import Array, Group
from marl.envs.contract import Environment, Purpose
from marl.envs.rail import drawing, maps, observation, scripted
from marl.envs.rail.episode import Episode
from marl.envs.rail.settings import BENCHMARK_MAPS, RailSettings
from marl.envs.rail.simulator import Simulators
from marl.envs.rail.track import ACTIONS

GROUP = "trains"
METRICS = ("arrived", "all_arrived", "length", "steps", "turned")
MAP_ATTEMPTS = 100


class Rail(Environment):
    Settings = RailSettings

    def __init__(self, settings: RailSettings, worlds: int, purpose: Purpose) -> None:
        self.training = purpose == "train"
        if self.training and settings.maps == "benchmark":
            raise UserError(
                "env.maps: the benchmark is never trained on. Train the preset `rail`, and score"
                " it with: marl eval RUN --env rail-benchmark"
            )
        agents = tuple(f"train_{index}" for index in range(settings.agents))
        group = Group(agents, observation.SIZE, Discrete(len(ACTIONS)), masks_actions=True)
        super().__init__({GROUP: group}, worlds)
        self.settings = settings
        self.view = self.views[GROUP]
        self.metrics = {name: np.zeros(worlds) for name in METRICS}
        self.simulators = Simulators(settings.agents, settings.episode_steps)
        self.episodes: dict[int, Episode] = {}
        self.at_fork, self.on_approach = np.zeros((2, worlds, settings.agents), np.bool_)

    def seed(self, seeds: Array) -> None:
        """On the benchmark, a seed is the number of a map."""
        self.numbers: list[int] = seeds.tolist()
        self.generators = [np.random.default_rng(seed) for seed in self.numbers]

    def restart(self, which: Array) -> None:
        for world in np.flatnonzero(which).tolist():
            self.episodes[world] = self._begin(world)
            self._show(world)

    def step(self, actions: Mapping[str, Array]) -> None:
        for world, episode in self.episodes.items():
            self.view.reward[world] = episode.step(actions[GROUP][world].tolist())
            self._show(world)
            self.view.terminated[world] = ~self.view.active[world]
            self.done[world] = episode.over
            if episode.over:
                self._score(world)

    def _begin(self, world: int) -> Episode:
        settings, generator = self.settings, self.generators[world]
        if settings.maps == "benchmark":
            layout = maps.benchmark_layout(self.numbers[world] % BENCHMARK_MAPS)
            self.numbers[world] += 1
            return Episode(self.simulators.fresh(layout), settings, self.training)
        tracks = settings.tracks if self.training else None
        for _ in range(MAP_ATTEMPTS):
            layout = maps.random_layout(generator, tracks)
            if tracks:
                simulator = self.simulators.reusing(layout, int(generator.integers(2**63)))
            else:
                simulator = self.simulators.fresh(layout)
            if (episode := Episode(simulator, settings, self.training)).feasible:
                return episode
        raise RunError(f"Flatland made no map in {MAP_ATTEMPTS} on which every train can arrive.")

    def _show(self, world: int) -> None:
        episode, view = self.episodes[world], self.view
        for array in (view.observation, view.valid_actions, self.at_fork, self.on_approach):
            array[world] = 0
        for train, features in episode.observations.items():
            view.observation[world, train] = features
        for train, outlook in episode.deciding.items():
            (self.at_fork if outlook.at_fork else self.on_approach)[world, train] = True
        for train, valid in enumerate(episode.valid):
            view.active[world, train] = train not in episode.finished
            for action in valid:
                view.valid_actions[world, train, action] = True

    def _score(self, world: int) -> None:
        episode = self.episodes[world]
        share = len(episode.arrived) / self.settings.agents
        self.metrics["arrived"][world] = share
        self.metrics["all_arrived"][world] = share == 1
        self.metrics["length"][world] = episode.time if share == 1 else episode.steps
        self.metrics["steps"][world] = episode.time
        self.metrics["turned"][world] = np.mean(episode.turns or np.nan)

    def decisions(self, group: str) -> dict[str, Array]:
        return {"fork": self.at_fork, "approach": self.on_approach}

    def scripted_actions(self, policy: str, group: str) -> Array:
        if policy not in scripted.POLICIES:
            return super().scripted_actions(policy, group)
        choose = scripted.POLICIES[policy]
        return np.array([[choose(x, train) for train in x.trains] for x in self.episodes.values()])

    def scene(self) -> dict[str, Array]:
        scenes = [drawing.scene(episode) for episode in self.episodes.values()]
        return {name: np.stack([scene[name] for scene in scenes]) for name in scenes[0]}

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return drawing.draw({name: array[time] for name, array in scenes.items()}, time)
