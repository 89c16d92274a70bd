"""Copies of a foreign environment, stepped one after another in this process."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from marl.core.spaces import Array
from marl.envs.adapters.foreign import make_foreign
from marl.envs.adapters.layout import Layout, find_groups
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.contract import Environment


class Copies(Environment):
    """An agent that is out of an episode keeps its last observation, and earns nothing."""

    def __init__(self, settings: ForeignSettings, worlds: int, drawn: bool) -> None:
        self.drawn = drawn
        self.envs = [make_foreign(settings, drawn)]
        first = self.envs[0]
        _, infos = first.reset(seed=0)  # only an info shows whether it holds an action mask
        self.layouts = {a: Layout.of(first, a, infos.get(a, {})) for a in first.possible_agents}
        super().__init__(find_groups(self.layouts), worlds)
        self.envs += [make_foreign(settings, drawn) for _ in range(worlds - 1)]
        self.seats = {
            agent: (name, index)
            for name, group in self.groups.items()
            for index, agent in enumerate(group.agents)
        }
        self.playing: list[list[str]] = [[] for _ in range(worlds)]
        self.seeds: dict[int, int] = {}  # of the worlds that have not yet used theirs

    def seed(self, seeds: Array) -> None:
        # Older environments hand the seed to generators that take no more bits.
        self.seeds = {world: int(seed) % 2**31 for world, seed in enumerate(seeds)}

    def restart(self, which: Array) -> None:
        for view in self.views.values():
            view.observation[which] = 0
            view.valid_actions[which] = True
        for world in np.flatnonzero(which).tolist():
            env = self.envs[world]
            observations, infos = env.reset(seed=self.seeds.pop(world, None))
            self.playing[world] = list(env.agents)
            self._show(world, self.playing[world], observations, infos)
            self._mark_active(world)

    def step(self, actions: Mapping[str, Array]) -> None:
        for view in self.views.values():
            view.reward[:] = 0
            view.terminated[:] = ~view.active
        for world, playing in enumerate(self.playing):
            if playing:
                self._step_world(world, actions)

    def _step_world(self, world: int, actions: Mapping[str, Array]) -> None:
        env, chosen = self.envs[world], {}
        for agent in self.playing[world]:
            name, index = self.seats[agent]
            chosen[agent] = self.layouts[agent].action(actions[name][world, index])
        observations, rewards, terminated, truncated, infos = env.step(chosen)
        for agent in chosen:
            name, index = self.seats[agent]
            self.views[name].reward[world, index] = rewards[agent]
            self.views[name].terminated[world, index] = terminated[agent]

        playing = [a for a in env.agents if not (terminated.get(a) or truncated.get(a))]
        self._show(world, {*chosen, *playing}, observations, infos)
        self.playing[world] = playing
        self.done[world] = not playing
        if playing:
            self._mark_active(world)

    def _show(
        self,
        world: int,
        agents: Iterable[str],
        observations: Mapping[str, Any],
        infos: Mapping[str, Any],
    ) -> None:
        for agent in agents:
            if agent in observations:
                (name, index), layout = self.seats[agent], self.layouts[agent]
                view, seen = self.views[name], observations[agent]
                view.observation[world, index] = layout.flatten(seen)
                if layout.mask_in:
                    valid = layout.valid_actions(seen, infos.get(agent, {}))
                    view.valid_actions[world, index] = valid

    def _mark_active(self, world: int) -> None:
        for agent, (name, index) in self.seats.items():
            self.views[name].active[world, index] = agent in self.playing[world]

    def scene(self) -> dict[str, Array]:
        frames = [env.render() for env in self.envs] if self.drawn else []
        return {"frame": np.stack(frames)} if frames and frames[0] is not None else {}

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return np.asarray(scenes["frame"][time]) if scenes else super().draw(scenes, time)

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()
