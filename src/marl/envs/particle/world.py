"""The engine that every particle scenario extends."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from marl.core.plane import points
from marl.core.spaces import Array, Group
from marl.envs.contract import Environment
from marl.envs.particle import physics, scripted
from marl.envs.particle.bodies import Agents, Landmarks, build
from marl.envs.particle.controls import MOVES, Controls
from marl.envs.particle.settings import ParticleSettings
from marl.envs.particle.sized import kernel


class ParticleWorld(Environment):
    """A scenario names its bodies, and writes `observe` and `score`."""

    Settings = ParticleSettings

    damping: ClassVar[float] = 0.25  # the share of its velocity that a body loses each step
    lagged: ClassVar[bool] = True  # positions follow the old velocity, so a push shows a step late
    moves: ClassVar[Array] = MOVES
    links: ClassVar[Sequence[tuple[int, int]]] = ()  # pairs of agents that are drawn joined
    # Critics may see `_true_state`. Built-in worlds always offer it; a user's scenario must ask,
    # since the critics of its stored runs would otherwise change their shape.
    reveals_state: ClassVar[bool] = False

    def __init__(
        self,
        settings: ParticleSettings,
        worlds: int,
        agents: Sequence[Agents],
        landmarks: Sequence[Landmarks] = (),
        metrics: Sequence[str] = (),
    ) -> None:
        self.episode_steps = settings.episode_steps
        self.kinds = {kind.name: kind for kind in agents if kind.count}
        self.landmark_kinds = landmarks
        self.colours = [kind.colour for kind in agents for _ in range(kind.count)]
        self.agents = build(agents, worlds, first_index=0)
        count = self.agents.shape[1]
        self.landmarks = build(landmarks, worlds, first_index=count)
        self.said: Array = np.zeros((worlds, count, max(kind.symbols for kind in agents)))
        self.ended: Array = np.zeros(worlds, np.bool_)  # `score` sets it to end an episode early
        self.steps: Array = np.zeros(worlds, np.int64)
        self.playback: Array = np.zeros(worlds, np.int64)  # where the scripted pendulum is
        self.generators: Array = np.zeros(worlds, np.uint64)

        # Observing into rows with no room counts the numbers that each agent sees.
        self.observations: Array = np.zeros((worlds, count, 0), np.float32)
        self.observe()
        sizes = self.agents["seen"][0].tolist()
        self.observations = np.zeros((worlds, count, max(sizes)), np.float32)

        self.rows: dict[str, slice] = {}  # where each group lies among the agents
        self.controls: dict[str, Controls] = {}
        reveals = self.reveals_state or ":" not in settings.name
        state_size = self._true_state().shape[1] if reveals else 0
        groups, first = {}, 0
        for name, kind in self.kinds.items():
            self.rows[name] = slice(first, first + kind.count)
            self.controls[name] = self.make_controls(kind, settings.continuous_actions)
            members = tuple(f"{name}_{number}" for number in range(kind.count))
            size, space = max(sizes[self.rows[name]]), self.controls[name].space
            groups[name] = Group(members, size, space, privileged_size=state_size)
            first += kind.count
        super().__init__(groups, worlds)
        self.members = {name: self.agents[:, rows] for name, rows in self.rows.items()}
        for name, view in self.views.items():  # so there is nothing to copy
            size = groups[name].observation_size
            view.observation = self.observations[:, self.rows[name], :size]
        self.privileged_is_read = False  # until a trainer says otherwise
        self.metrics = {name: np.zeros(worlds) for name in metrics}

    @abstractmethod
    def observe(self) -> None:
        """Fill each agent's row of `observations` with `see`: as many numbers every time."""

    @abstractmethod
    def score(self) -> None:
        """Set each agent's `reward` after a move. Metrics are 0 as an episode begins."""

    def make_controls(self, kind: Agents, continuous: bool) -> Controls:
        return Controls(kind, self.moves, continuous)

    def place(self, which: Array) -> None:
        """Put the bodies of some worlds where an episode starts."""
        physics.scatter(self.agents, self.generators, which)
        physics.scatter(self.landmarks, self.generators, which)

    def move(self) -> None:
        """Move the agents, whose `fx` and `fy` hold the force of their actions."""
        physics.advance(self.agents, self.landmarks, self.damping, self.lagged)

    def seed(self, seeds: Array) -> None:
        self.generators[:] = seeds
        self.playback[:] = self.generators % np.uint64(scripted.PENDULUM_SAMPLES)

    def restart(self, which: Array) -> None:
        if np.count_nonzero(which):
            self.place(which)
            _clear(self.agents, which, self.said, self.steps)
            self._show()

    def step(self, actions: Mapping[str, Array]) -> None:
        for name, rows in self.rows.items():
            accel = self.kinds[name].accel
            message = self.controls[name].drive(actions[name], self.members[name], accel)
            if message.size:
                self.said[:, rows, : message.shape[-1]] = message
        self.move()

        if np.count_nonzero(self.steps) < self.worlds:
            for values in self.metrics.values():
                values[self.steps == 0] = 0
        self.ended[:] = False
        self.score()
        _count(self.steps, self.playback, self.episode_steps, self.ended, self.done)
        for name, view in self.views.items():
            _report(self.members[name], self.ended, view.reward, view.terminated)
        self._show()

    def _show(self) -> None:
        self.observe()
        for view in self.views.values():
            if self.privileged_is_read and view.privileged.size:
                view.privileged[:] = self._true_state()[:, None]

    def _true_state(self) -> Array:
        """[world, size]: each body's position and velocity, then the goals and the messages."""
        bodies = self.agents, self.landmarks
        motions = [np.stack([x["x"], x["y"], x["vx"], x["vy"]], -1) for x in bodies]
        goals = [
            self.agents["goal"][:, agent, None] == np.arange(count)
            for agent, count in enumerate(self.agents["goals"][0])
        ]
        return np.hstack([x.reshape(len(x), -1) for x in (*motions, *goals, self.said)])

    def state(self) -> dict[str, Array]:
        return {
            "agents": self.agents.view(np.uint8),
            "landmarks": self.landmarks.view(np.uint8),
            "said": self.said,
            "steps": self.steps,
            "playback": self.playback,
            "generators": self.generators,
            **{f"metric.{name}": values for name, values in self.metrics.items()},
        }

    def scripted_actions(self, policy: str, group: str) -> Array:
        if policy != "pendulum" or not self.kinds[group].moves:
            return super().scripted_actions(policy, group)
        return self.controls[group].write(scripted.pendulum(self.playback, self.kinds[group].count))

    def steer(self, group: str, right: int, up: int) -> Array:
        if not self.kinds[group].moves:
            return super().steer(group, right, up)
        return self.controls[group].write(np.array([right, up], np.float64))

    def scene(self) -> dict[str, Array]:
        scene = {
            "agent_position": points(self.agents),
            "landmark_position": points(self.landmarks),
            "goal": np.where(self.agents["goals"] > 0, self.agents["goal"], -1),
            "message": self.said,
        }
        return {name: values for name, values in scene.items() if values.size}

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        from marl.envs.particle.drawing import draw_world, mask_colours  # training needs no Pillow

        colours = list(self.colours)
        for name, rows in self.rows.items():
            if (masks := scenes.get(f"mask/{name}")) is not None:
                colours[rows] = mask_colours(masks[time])
        kinds = list(self.kinds.values())
        return draw_world(kinds, self.landmark_kinds, colours, self.links, scenes, time)


@kernel
def _report(agents: Array, ended: Array, reward: Array, terminated: Array) -> None:
    """Fill in a group's outcome, and begin its next observation."""
    for world in range(len(agents)):
        over = ended[world]
        for number in range(agents.shape[1]):
            me = agents[world, number]
            reward[world, number], terminated[world, number], me.seen = me.reward, over, 0


@kernel
def _clear(agents: Array, which: Array, said: Array, steps: Array) -> None:
    """Begin some worlds' episodes, and the next observations of all."""
    for world in range(len(agents)):
        for me in agents[world]:
            me.seen = 0
        if which[world]:
            said[world], steps[world] = 0, 0


@kernel
def _count(steps: Array, playback: Array, limit: int, ended: Array, done: Array) -> None:
    for world in range(len(steps)):
        steps[world] += 1
        playback[world] += 1
        done[world] = ended[world] | (steps[world] >= limit)
