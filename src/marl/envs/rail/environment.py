"""Train dispatching behind the environment contract."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from gymnasium.spaces import Discrete

from marl.core.errors import RunError, UserError
from marl.core.spaces import Array, Group
from marl.envs.contract import Environment, Purpose
from marl.envs.rail import drawing, maps
from marl.envs.rail.dispatched import DispatchedEpisode
from marl.envs.rail.episode import Episode
from marl.envs.rail.ruled import RuledEpisode
from marl.envs.rail.settings import BENCHMARK_MAPS, DispatchSettings, RailSettings, RailwaySettings
from marl.envs.rail.simulator import Simulators
from marl.envs.rail.track import ACTIONS, STOP

GROUP = "trains"
METRICS = ("arrived", "all_arrived", "length", "steps", "turned")
MAP_ATTEMPTS = 100


class Railway(Environment):
    kind: ClassVar[type[Episode]]

    def __init__(self, settings: RailwaySettings, worlds: int, purpose: Purpose) -> None:
        self.training = purpose == "train"
        if self.training and settings.maps == "benchmark":
            raise UserError(
                "env.maps: the benchmark is never trained on. Train on random maps, and score"
                " the run with: marl eval RUN env.maps=benchmark"
            )
        self.fleets = settings.fleets(self.training)
        agents = tuple(f"train_{index}" for index in range(max(settings.agents, *self.fleets)))
        actions = Discrete(len(ACTIONS))
        group = Group(agents, self.kind.OBSERVATION_SIZE, actions, masks_actions=True)
        super().__init__({GROUP: group}, worlds)
        self.settings = settings
        self.view = self.views[GROUP]
        self.metrics = {name: np.zeros(worlds) for name in METRICS}
        self.simulators = Simulators(settings.episode_steps)
        self.episodes: dict[int, Episode] = {}
        self.deciding = {x: np.zeros((worlds, len(agents)), np.bool_) for x in self.kind.DECISIONS}

    def seed(self, seeds: Array) -> None:
        """On the benchmark, a seed is the number of a map."""
        self.numbers: list[int] = seeds.tolist()
        self.generators = [np.random.default_rng(seed) for seed in self.numbers]

    def restart(self, which: Array) -> None:
        for world in np.flatnonzero(which).tolist():
            self.episodes[world] = self._draw_episode(world)
            self.episodes[world].begin()
            self._show(world)

    def step(self, actions: Mapping[str, Array]) -> None:
        for world, episode in self.episodes.items():
            rewards = episode.step(actions[GROUP][world].tolist())
            self.view.reward[world] = 0
            self.view.reward[world, : len(rewards)] = rewards
            self._show(world)
            self.view.terminated[world] = ~self.view.active[world]
            self.done[world] = episode.over
            if episode.over:
                self._score(world)

    def _draw_episode(self, world: int) -> Episode:
        settings, generator = self.settings, self.generators[world]
        trains = int(generator.choice(self.fleets)) if self.fleets[1:] else self.fleets[0]
        if settings.maps == "benchmark":
            layout = maps.benchmark_layout(self.numbers[world] % BENCHMARK_MAPS)
            self.numbers[world] += 1
            return self.kind(self.simulators.fresh(layout, trains), settings, self.training)
        tracks = settings.tracks if self.training else None
        for _ in range(MAP_ATTEMPTS):
            layout = maps.random_layout(generator, tracks)
            if tracks:
                simulator = self.simulators.reusing(layout, trains, int(generator.integers(2**63)))
            else:
                simulator = self.simulators.fresh(layout, trains)
            if (episode := self.kind(simulator, settings, self.training)).feasible:
                return episode
        raise RunError(f"Flatland made no map in {MAP_ATTEMPTS} on which every train can arrive.")

    def _show(self, world: int) -> None:
        episode, view = self.episodes[world], self.view
        for array in (view.observation, view.valid_actions, view.active, *self.deciding.values()):
            array[world] = 0
        view.valid_actions[world, len(episode.trains) :, STOP] = True  # places that no train fills
        for train, features in episode.observations.items():
            view.observation[world, train] = features
        for train, kind in episode.deciding.items():
            self.deciding[kind][world, train] = True
        for train, valid in enumerate(episode.valid):
            view.active[world, train] = train not in episode.finished
            for action in valid:
                view.valid_actions[world, train, action] = True

    def _score(self, world: int) -> None:
        episode = self.episodes[world]
        share = len(episode.arrived) / len(episode.trains)
        self.metrics["arrived"][world] = share
        self.metrics["all_arrived"][world] = share == 1
        self.metrics["length"][world] = episode.time if share == 1 else episode.steps
        self.metrics["steps"][world] = episode.time
        self.metrics["turned"][world] = np.mean(episode.turns or np.nan)

    def decisions(self, group: str) -> dict[str, Array]:
        return self.deciding

    def scripted_actions(self, policy: str, group: str) -> Array:
        if policy not in self.settings.scripted_policies:
            return super().scripted_actions(policy, group)
        actions = np.full(self.view.active.shape, STOP)
        for world, episode in self.episodes.items():
            actions[world, : len(episode.trains)] = episode.script(policy)
        return actions

    def scene(self) -> dict[str, Array]:
        scenes = [drawing.scene(episode) for episode in self.episodes.values()]
        return {name: np.stack([scene[name] for scene in scenes]) for name in scenes[0]}

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return drawing.draw({name: array[time] for name, array in scenes.items()})


class Rail(Railway):
    Settings = RailSettings
    kind = RuledEpisode


class RailDispatch(Railway):
    Settings = DispatchSettings
    kind = DispatchedEpisode
