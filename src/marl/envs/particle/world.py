"""The engine that every particle scenario extends."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from marl.core.errors import UserError
from marl.core.spaces import Array, Group
from marl.envs.contract import Environment
from marl.envs.failures import notice_once
from marl.envs.particle import physics, scripted, truth
from marl.envs.particle.bodies import Agents, Landmarks, Walls, build_things, each
from marl.envs.particle.controls import MOVES, Controls, Intent, shortened
from marl.envs.particle.mechanics import Mechanics
from marl.envs.particle.placing import Placer
from marl.envs.particle.settings import ParticleSettings
from marl.envs.particle.sight import Sight
from marl.envs.particle.sized import kernel


class ParticleWorld(Environment):
    """A scenario names its bodies, and writes `observe` and `score`."""

    Settings = ParticleSettings

    damping: ClassVar[float] = 0.25  # the share of its velocity that a body loses each step
    lagged: ClassVar[bool] = True  # positions follow the old velocity, so a push shows a step late
    moves: ClassVar[Array] = MOVES
    links: ClassVar[Sequence[tuple[int, int]]] = ()  # pairs of agents that are drawn joined
    # Critics may see the true state. Built-in worlds always offer it; a user's scenario must ask,
    # since the critics of its stored runs would otherwise change their shape.
    reveals_state: ClassVar[bool] = False

    def __init__(
        self,
        settings: ParticleSettings,
        worlds: int,
        agents: Sequence[Agents],
        landmarks: Sequence[Landmarks] = (),
        metrics: Sequence[str] = (),
        walls: Sequence[Walls] = (),
        substeps: int | None = None,
    ) -> None:
        self._settings = settings
        self.episode_steps = settings.episode_steps
        self.kinds = {kind.name: kind for kind in agents if kind.count}
        if len(self.kinds) < sum(kind.count > 0 for kind in agents):
            raise UserError("Each `Agents` is a group, and needs a name of its own.")
        self.landmark_kinds, self.wall_kinds = landmarks, walls
        self.colours = [kind.colour for kind in each(agents)]
        self.things = build_things(agents, landmarks, walls, worlds)
        self.agents, self.landmarks, _ = self.things
        count = self.agents.shape[1]
        self.said: Array = np.zeros((worlds, count, max(kind.symbols for kind in agents)))
        self.ended: Array = np.zeros(worlds, np.bool_)  # `score` sets it to end an episode early
        self.steps: Array = np.zeros(worlds, np.int64)
        self.playback: Array = np.zeros(worlds, np.int64)  # where the scripted pendulum is
        self.generators: Array = np.zeros(worlds, np.uint64)
        self.rows: dict[str, slice] = {}  # where each group lies among the agents
        first = 0
        for name, kind in self.kinds.items():
            self.rows[name] = slice(first, first := first + kind.count)
        self.members = {name: self.agents[:, rows] for name, rows in self.rows.items()}
        self._equip(agents, substeps)

        # Observing into rows with no room counts the numbers that each agent sees.
        self.observations: Array = np.zeros((worlds, count, 0), np.float32)
        self.observe()
        self._sizes = self.agents["seen"][0].copy()
        sizes = self._sizes.tolist()
        self.observations = np.zeros((worlds, count, max(sizes)), np.float32)

        self.controls: dict[str, Controls] = {}
        self._is_users = ":" in settings.name
        reveals = self.reveals_state or not self._is_users
        state_size = truth.true_state(self).shape[1] if reveals else 0
        groups = {}
        for name, kind in self.kinds.items():
            self.controls[name] = self.make_controls(kind, settings.continuous_actions)
            members = tuple(f"{name}_{number}" for number in range(kind.count))
            size, space = max(sizes[self.rows[name]]), self.controls[name].space
            groups[name] = Group(members, size, space, privileged_size=state_size)
        super().__init__(groups, worlds)
        for name, view in self.views.items():  # so there is nothing to copy
            size = groups[name].observation_size
            view.observation = self.observations[:, self.rows[name], :size]
        self.privileged_is_read = False  # until a trainer says otherwise
        # The same numbers as a record for each world, so that a kernel writes them by name.
        self.measures: Array = np.zeros(worlds, _record_of(tuple(metrics)))
        self.metrics = {name: self.measures[name] for name in metrics}

    def _equip(self, agents: Sequence[Agents], substeps: int | None) -> None:
        """Add what the scenario uses beyond mpe2's unit discs, and nothing that would slow it."""
        things = self.things
        kinds: list[Agents | Landmarks] = [*each(agents), *each(self.landmark_kinds)]
        masses = np.tile([float(kind.mass) for kind in kinds], (len(self.agents), 1))
        movable = self.landmarks[0][self.landmarks["moves"][0] > 0]
        self.mechanics = self.optics = None
        if things.walls.size or movable.size or (masses != 1).any() or substeps is not None:
            self.mechanics = Mechanics(things, masses, substeps)
            self.walls, self.masses = things.walls, masses
        if any(kind.sight for kind in agents):
            self.optics = Sight.of(each(agents), things)
            self.visible, self.lidar = self.optics.visible, self.optics.lidar
        self._placer = Placer(things, kinds)
        has_areas = any(np.ndim(kind.spawn) or any(kind.centre) for kind in kinds)
        self._starts_clear = has_areas or self.mechanics is not None
        pushed = movable["solid"].any() and self.agents["solid"].any()
        if movable.size and not pushed and type(self).move is ParticleWorld.move:
            advice = "For that, both need `solid=True`."
            notice_once(self._settings, f"No agent can push a movable landmark. {advice}")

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
        if self._starts_clear:
            self._placer.scatter(slice(None), which, self.generators)

    def scatter(self, bodies: Array, which: Array) -> None:
        """Put some bodies at rest where they could start, clear of walls and of solid bodies.

        They are [world] or [world, body], and `which` is a mask of either shape.
        """
        self._placer.scatter(bodies["index"][0].reshape(-1), which, self.generators)

    def move(self) -> None:
        """Move the bodies. The agents' `fx` and `fy` hold the force of their actions."""
        if self.mechanics:
            self.mechanics.advance(self.damping, self.lagged)
        else:
            physics.advance(self.agents, self.landmarks, self.damping, self.lagged)

    def seed(self, seeds: Array) -> None:
        self.generators[:] = seeds
        self.playback[:] = self.generators % np.uint64(scripted.PENDULUM_SAMPLES)

    def restart(self, which: Array) -> None:
        if np.count_nonzero(which):
            self.place(which)
            _clear(self.agents, which, self.said, self.steps)
            if self._is_users:
                self._show_only(which)
            else:
                self._show()

    def step(self, actions: Mapping[str, Array]) -> None:
        for name, rows in self.rows.items():
            accel = self.kinds[name].accel
            message = self.controls[name].drive(actions[name], self.members[name], accel)
            if message.size:
                self.said[:, rows, : message.shape[-1]] = message
        self.move()
        if self.optics:
            self.optics.look(self.things)

        if np.count_nonzero(self.steps) < self.worlds:
            for values in self.metrics.values():
                values[self.steps == 0] = 0
        self.ended[:] = False
        self.score()
        _count(self.steps, self.playback, self.episode_steps, self.ended, self.done)
        for name, view in self.views.items():
            _report(self.members[name], self.ended, view.reward, view.terminated)
        self._show()

    def _show_only(self, which: Array) -> None:
        """All worlds observe. Those that play on must not draw their sensors' noise again."""
        generators, observations = self.generators.copy(), self.observations.copy()
        self._show()
        drew = (self.generators != generators) & ~which
        self.generators[drew], self.observations[drew] = generators[drew], observations[drew]

    def _show(self) -> None:
        if self.optics:
            self.optics.look(self.things)
        self.observe()
        if self._is_users and (self.agents["seen"] != self._sizes).any():
            doubt = "an agent's observation changes its length, so its numbers are misplaced"
            advice = "Append zeros for what it cannot see."
            notice_once(self._settings, f"In '{self._settings.name}', {doubt}. {advice}")
        for view in self.views.values():
            if self.privileged_is_read and view.privileged.size:
                view.privileged[:] = truth.true_state(self)[:, None]

    def state(self) -> dict[str, Array]:
        return {
            **(self.mechanics.state() if self.mechanics else {}),
            **(self.optics.state() if self.optics else {}),
            "agents": self.agents.view(np.uint8),
            "landmarks": self.landmarks.view(np.uint8),
            "said": self.said,
            "steps": self.steps,
            "playback": self.playback,
            "generators": self.generators,
            **{f"metric.{name}": values for name, values in self.metrics.items()},
        }

    def scripted_actions(self, policy: str, group: str) -> Array:
        """A built-in script is a method `_script_NAME`. None means: not for this group."""
        script = getattr(self, f"_script_{policy}", None)
        if intent := script and script(group):
            return self.controls[group].write(intent)
        return super().scripted_actions(policy, group)

    def _script_pendulum(self, group: str) -> Intent | None:
        kind = self.kinds[group]
        return Intent(scripted.pendulum(self.playback, kind.count)) if kind.moves else None

    def action_for(self, group: str, force: Any = (0.0, 0.0), symbol: Any = None) -> Array:
        """A group's actions for forces, [world, agent, 2], and symbols to say, [world, agent]."""
        shape, kind, controls = self.members[group].shape, self.kinds[group], self.controls[group]
        if np.ndim(force) == 2 or np.ndim(symbol) == 1:  # these might broadcast along a wrong axis
            raise ValueError("`force` should be [world, agent, 2], and `symbol` [world, agent]")
        push, message = np.broadcast_to(force, (*shape, 2)) / kind.accel, None
        if not np.isfinite(push).all():
            raise ValueError("a force is NaN or infinite")
        if symbol is not None:
            message = np.broadcast_to(symbol, shape)[..., None] == np.arange(kind.symbols)
            if not message.any(-1).all():
                raise ValueError(f"the group has {kind.symbols} symbols, which are counted from 0")
        return controls.write(Intent(shortened(push, controls.full), message))

    def steer(self, group: str, right: int, up: int) -> Array:
        if not self.kinds[group].moves:
            return super().steer(group, right, up)
        return self.controls[group].write(Intent(np.array([right, up], np.float64)))

    def scene(self) -> dict[str, Array]:
        return truth.scene(self)

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        from marl.envs.particle.drawing import draw_world  # training needs no Pillow

        return draw_world(self, scenes, time)

    def note_for(self, agent: int, scene: Mapping[str, Array]) -> str:
        """The words after an agent's name in a film, from one world's scene at one time."""
        if "message" in scene and (message := scene["message"][agent]).any():
            return f"says {message[: each(list(self.kinds.values()))[agent].symbols].argmax()}"
        return ""


@cache  # on every call, Numba compares an equal but distinct dtype field by field
def _record_of(metrics: tuple[str, ...]) -> np.dtype[Any]:
    return np.dtype([(name, np.float64) for name in metrics])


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
