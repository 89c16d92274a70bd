"""A batch of VMAS's worlds, behind the environment contract."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from marl.core.device import torch_threads
from marl.core.errors import UserError, blaming
from marl.core.spaces import Array, Group
from marl.envs.adapters.actions import action_form
from marl.envs.adapters.infos import info_metrics, record
from marl.envs.adapters.observations import observation_size
from marl.envs.adapters.settings import VmasSettings
from marl.envs.adapters.teams import Layout, check_names, find_groups
from marl.envs.adapters.vmas.drawing import photograph
from marl.envs.adapters.vmas.scenarios import make_heuristic, make_simulator
from marl.envs.contract import Environment, Purpose
from marl.envs.failures import BadOutputError, notice_once
from marl.envs.generators import PrivateGenerators

GENERATORS = ("torch", "numpy", "random")
# So many worlds begin from their own seeds, so that films show the first episodes of an evaluation.
# For all to do so would make an evaluation of `sampling` several times as slow.
SEEDED_ALONE = 10


class Vmas(Environment):
    """VMAS draws for all its worlds at once, so they share their generators."""

    def __init__(self, settings: VmasSettings, worlds: int, purpose: Purpose) -> None:
        self.settings, self.purpose = settings, purpose
        # What a scenario draws as it is built is then the same in training and in evaluation.
        self.generators = PrivateGenerators(GENERATORS, seed=0)
        self.seeds: list[int] = []  # of the first worlds, until they have begun
        # A whole reset draws one layout for all the worlds, as that of `passage` does its gap.
        self.shares_layout = False
        with self._inside():
            self.simulator = simulator = make_simulator(settings, worlds)
            self.scenario, self.agents = simulator.scenario, simulator.agents
            self.observations = [self.scenario.observation(agent) for agent in self.agents]
        names = [agent.name.replace(" ", "_") for agent in self.agents]
        check_names(names)
        layouts = [*map(_layout, names, self.observations, simulator.action_space)]
        teams = find_groups(dict(zip(names, layouts, strict=True)), settings.groups, alone=False)
        # Each group's agents, by their places in VMAS's lists.
        self.members = {name: [names.index(x) for x in team] for name, team in teams.items()}
        groups = {}
        for name, members in self.members.items():
            first: Any = layouts[members[0]]
            agents = tuple(names[index] for index in members)
            groups[name] = Group(agents, first.observation_size, first.action_space)
        super().__init__(groups, worlds)
        self.steps = np.zeros(worlds, np.int64)
        self.heuristics: dict[int, Any] = {}  # by agent
        self.metrics["terminated"] = np.zeros(worlds)

    def seed(self, seeds: Array) -> None:
        self.generators.seed(int(np.random.SeedSequence(seeds.tolist()).generate_state(1)[0]))
        self.seeds = seeds[:SEEDED_ALONE].tolist()

    def restart(self, which: Array) -> None:
        if not which.any():
            return
        with self._inside():
            if which.all():
                self._restart_all()
            else:
                self._restart_each(which)
            self._show([self.scenario.observation(agent) for agent in self.agents], which)
        self.steps[which] = 0

    def step(self, actions: Mapping[str, Array]) -> None:
        dealt: dict[int, torch.Tensor] = {}
        for name, members in self.members.items():
            own = self._bounded(name, actions[name]).swapaxes(0, 1).copy()
            dealt |= dict(zip(members, map(torch.from_numpy, own), strict=True))
        with self._inside():
            observations, rewards, ended, infos = self.simulator.step(
                [dealt[index] for index in range(len(dealt))]
            )
            self._show(observations, slice(None))
        terminated = ended.numpy().reshape(self.worlds)
        self.steps += 1
        self.done[:] = terminated | (self.steps >= self.settings.episode_steps)
        for name, view in self.views.items():
            view.terminated[:] = terminated[:, None]
            for place, index in enumerate(self.members[name]):
                view.reward[:, place] = rewards[index].numpy().reshape(self.worlds)
        if self.done.any():
            self._score(infos)
            self.metrics["terminated"][:] = terminated

    def scripted_actions(self, policy: str, group: str) -> Array:
        actions = []
        with self._inside(), blaming(f"The heuristic of '{self.settings.id}'"):
            for index in self.members[group]:
                if index not in self.heuristics:
                    self.heuristics[index] = make_heuristic(self.settings)
                seen, reach = self.observations[index], self.agents[index].u_range
                try:
                    actions.append(self.heuristics[index].compute_action(seen, u_range=reach))
                except ModuleNotFoundError as error:
                    raise UserError(
                        f"The heuristic of '{self.settings.id}' needs the package {error.name},"
                        f" which is not part of the extra. Run: pip install {error.name}"
                    ) from error
            return self._bounded(group, torch.stack(actions, 1).float().numpy())

    def scene(self) -> dict[str, Array]:
        scene = {
            "agent_position": _positions(self.scenario.world.agents),
            "entity_position": _positions(self.scenario.world.entities),
        }
        if self.purpose == "draw":
            with self._inside(), blaming(f"The drawing of '{self.settings.id}'"):
                frames = [photograph(self.simulator, world) for world in range(self.worlds)]
            scene["frame"] = np.stack(frames)
        return scene

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return np.asarray(scenes["frame"][time])

    @contextmanager
    def _inside(self) -> Iterator[None]:
        """For any call to VMAS. Its tensors are too small to gain from threads."""
        with self.generators, torch_threads(1), torch.inference_mode():
            yield

    def _restart_all(self) -> None:
        """This is far quicker than one at a time, and some scenarios choose a goal only here."""
        self.scenario.env_reset_world_at(None)
        for world, seed in enumerate(self.seeds):
            with PrivateGenerators(GENERATORS, seed):
                self.scenario.env_reset_world_at(world)
        if 0 < len(self.seeds) < self.worlds:
            places = np.split(_positions(self.scenario.world.entities), [len(self.seeds)])
            alone, together = (np.ptp(x, axis=0) > 0 for x in places)
            self.shares_layout = bool((alone & ~together).any())
        if self.shares_layout:
            self._restart_each(np.arange(self.worlds) >= len(self.seeds))
        self.seeds = []

    def _restart_each(self, which: Array) -> None:
        others = _positions(self.agents)[~which]
        for world in np.flatnonzero(which).tolist():
            self.scenario.env_reset_world_at(world)
        if not np.array_equal(others, _positions(self.agents)[~which], equal_nan=True):
            raise BadOutputError(
                f"Restarting one world of '{self.settings.id}' moved the agents of another."
                " Its reset_world_at should change only the world `env_index`."
            )

    def _bounded(self, group: str, actions: Array) -> Array:
        """VMAS refuses an action that rounding has carried past its range."""
        space = self.groups[group].action_space
        return actions.clip(space.low, space.high) if isinstance(space, Box) else actions

    def _show(self, observations: list[Any], which: Array | slice) -> None:
        """Worlds that go on keep what they saw, as a scenario may add new noise at each call."""
        self.observations = observations
        for name, view in self.views.items():
            for place, index in enumerate(self.members[name]):
                view.observation[which, place] = _flat(observations[index])[which]

    def _score(self, infos: list[dict[str, Any]]) -> None:
        arrays = [{k: x.numpy() for k, x in info.items() if _per_world(x)} for info in infos]
        for world in np.flatnonzero(self.done).tolist():
            own = [{key: x[world] for key, x in info.items()} for info in arrays]
            by_group = {name: [own[i] for i in members] for name, members in self.members.items()}
            record(self, world, info_metrics(by_group), partial(notice_once, self.settings))


def _layout(name: str, observation: Any, space: Any) -> Layout:
    sees = Box(-np.inf, np.inf, _flat(observation).shape[1:])
    acts = Discrete(space.n) if hasattr(space, "n") else Box(space.low, space.high)
    return Layout(sees, observation_size(name, sees), acts, action_form(name, acts, False), None)


def _flat(observation: Any) -> Array:
    """[world, size]. A dictionary's parts come in the order of their keys, as in Gymnasium."""
    if isinstance(observation, Mapping):
        return np.concatenate([_flat(observation[key]) for key in sorted(observation)], 1)
    return np.asarray(observation.numpy().reshape(len(observation), -1))


def _per_world(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.ndim > 0 and value.numel() == len(value)


def _positions(entities: list[Any]) -> Array:
    return np.stack([entity.state.pos.numpy() for entity in entities], 1)
