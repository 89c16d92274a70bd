"""Copies of an outside environment, stepped one after another in this process."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from marl.core.errors import blaming
from marl.core.spaces import Array
from marl.envs.adapters.episodes import Episodes
from marl.envs.adapters.foreign import make_game
from marl.envs.adapters.games import Game, close_games
from marl.envs.adapters.infos import info_metrics, numbers_in, record
from marl.envs.adapters.seat import Seat
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.adapters.teams import Team
from marl.envs.contract import Environment
from marl.envs.failures import BadOutputError, Tell
from marl.envs.generators import PrivateGenerators


@dataclass(frozen=True)
class Plan:
    """What must be known of an environment before arrays can be made for it."""

    teams: dict[str, Team]
    state_size: int = 0
    generators: frozenset[str] = frozenset()  # the global ones that it uses
    respawns: bool = False  # its agents may begin again at once
    remembers: bool = False  # an episode depends on the one before, as well as on its seed
    in_step: bool = False  # episodes follow their count, so all copies would play the same ones
    flaw: str = ""


class Copies(Environment):
    """An agent that is out of an episode keeps its last observation."""

    rests = True

    def __init__(
        self, settings: ForeignSettings, plan: Plan, games: list[Game], tell: Tell, drawn: bool
    ) -> None:
        groups = {name: team.group(plan.state_size) for name, team in plan.teams.items()}
        super().__init__(groups, len(games))
        self.settings, self.plan, self.tell, self.drawn = settings, plan, tell, drawn
        self.flaw, self.in_step = plan.flaw, plan.in_step
        self.culprit = f"The environment '{settings.id}'"
        self.games = games
        self.shows_clock = games[0].shows_clock()
        self.masks: dict[str, Array] = {}  # [world, agent, choice], as the environment gives them
        self.seats: dict[str, list[Seat]] = {}  # world by world
        for name, team in plan.teams.items():
            shape = self.worlds, len(team.agents), team.layout.form.mask_size
            masks = self.masks[name] = np.ones(shape, np.bool_)
            self.seats[name] = [
                Seat(agent, team.layout, (world, number), self.views[name].observation, masks, tell)
                for world in range(self.worlds)
                for number, agent in enumerate(team.agents)
            ]
        by_agent = {(x.place[0], x.agent): x for seats in self.seats.values() for x in seats}
        self.episodes: list[Episodes] = []
        for world, game in enumerate(games):
            # In the environment's own order, which is that of the actions it is given.
            seats = [by_agent[world, agent] for agent in game.possible_agents]
            self.episodes.append(Episodes(game, seats, settings, tell))
            self.episodes[world].respawns = plan.respawns
        self.generators = [PrivateGenerators(plan.generators) for _ in games]
        self.seeds: dict[int, int] = {}  # of the worlds that have not yet used theirs
        if len(games[0].possible_agents) > 1 or settings.team_reward:
            self.metrics["team_return"] = np.zeros(self.worlds)

    def seed(self, seeds: Array) -> None:
        for world, seed in enumerate(seeds.tolist()):
            if self.plan.remembers and self.episodes[world].begun:
                self.renew(world)
            # Older environments hand the seed to generators that take no more bits.
            self.seeds[world] = seed % 2**31
            self.generators[world].seed(seed >> 32)

    def restart(self, which: Array) -> None:
        worlds = np.flatnonzero(which).tolist()
        with blaming(self.culprit):
            for world in worlds:
                with self.generators[world]:
                    self.episodes[world].restart(self.seeds.pop(world, None))
                    self._show_state(world)
        for name, view in self.views.items() if worlds else ():
            view.active[worlds] = [
                [x.playing for x in self._seats_in(name, world)] for world in worlds
            ]
            if self.groups[name].masks_actions:
                form = self.plan.teams[name].layout.form
                view.valid_actions[worlds] = form.policy_mask(self.masks[name][worlds])

    def step(self, actions: Mapping[str, Array]) -> None:
        for name in self.groups:
            self._deal(name, actions[name])
        with blaming(self.culprit):
            for world, episodes in enumerate(self.episodes):
                if episodes.playing:
                    with self.generators[world]:
                        episodes.step()
                        self._show_state(world)
                    if not episodes.playing:
                        self._score(world)
                self.done[world] = not episodes.playing
        for name in self.groups:
            self._show(name, actions[name])

    def scene(self) -> dict[str, Array]:
        with blaming(self.culprit):
            frames = [game.frame() for game in self.games] if self.drawn else []
        pictures = [frame for frame in frames if frame is not None]
        return {"frame": np.stack(pictures)} if pictures else {}

    def draw(self, scenes: Mapping[str, Array], time: int) -> Array:
        return np.asarray(scenes["frame"][time]) if scenes else super().draw(scenes, time)

    def close(self) -> None:
        with PrivateGenerators(self.plan.generators):
            close_games(self.games, self.tell)

    def random_actions(self, generator: np.random.Generator) -> dict[str, Array]:
        actions = {}
        for name, group in self.groups.items():
            draws = generator.random((self.worlds, group.size, group.action_size), np.float32)
            if isinstance(space := group.action_space, spaces.Box):
                actions[name] = space.low + draws * (space.high - space.low)
            else:
                actions[name] = (draws + self.views[name].valid_actions).argmax(-1)
        return actions

    def renew(self, world: int) -> None:
        """Give a world a new copy, which has no past."""
        with PrivateGenerators(self.plan.generators):
            close_games([self.games[world]], self.tell)
            self.games[world] = self.episodes[world].game = make_game(self.settings, self.drawn)

    def _seats_in(self, name: str, world: int) -> list[Seat]:
        size = self.groups[name].size
        return self.seats[name][size * world : size * (world + 1)]

    def _deal(self, name: str, actions: Array) -> None:
        """Give each seat its action, in the environment's own space."""
        layout = self.plan.teams[name].layout
        space, form = layout.action_space, layout.form
        if isinstance(space, spaces.Discrete):
            own = (actions + space.start).ravel().tolist()
        else:
            own = (
                form.decode(actions, self.masks[name]).astype(space.dtype).reshape(-1, *form.shape)
            )
        if isinstance(space, spaces.Box):  # rounding can leave a bound just behind
            own = np.minimum(np.maximum(own, space.low), space.high)
        for seat, action in zip(self.seats[name], own, strict=True):
            seat.action = action

    def _show(self, name: str, actions: Array) -> None:
        view, seats = self.views[name], self.seats[name]
        for seat in seats:
            view.reward[seat.place], view.terminated[seat.place] = seat.reward, seat.terminated
            if self.episodes[seat.place[0]].playing:
                view.active[seat.place] = seat.playing
        if self.groups[name].masks_actions:
            form = self.plan.teams[name].layout.form
            view.valid_actions[:] = form.policy_mask(self.masks[name])
        if self.games[0].takes_turns:
            # Until its next turn an agent keeps its observation, and is held to its move. So the
            # value of a waiting step is that of the move, and what follows is credited to it.
            waiting = np.reshape([seat.waiting for seat in seats], actions.shape)
            choices = np.arange(self.groups[name].action_size)
            view.valid_actions[waiting] = actions[waiting][:, None] == choices

    def _show_state(self, world: int) -> None:
        if not (self.plan.state_size and self.privileged_is_read):
            return
        episodes = self.episodes[world]
        try:
            state = episodes.game.flat_state()
            if state.size != self.plan.state_size:
                raise BadOutputError(
                    f"The environment's state() has {state.size} numbers,"
                    f" and at first it had {self.plan.state_size}."
                )
        except Exception:
            if episodes.playing:
                raise
            return  # many have no state once their agents are gone
        for view in self.views.values():
            view.privileged[world] = state

    def _score(self, world: int) -> None:
        episodes = self.episodes[world]
        infos = {name: [x.info for x in self._seats_in(name, world)] for name in self.groups}
        shared = {
            key: x for key, x in episodes.infos.items() if key not in episodes.possible_agents
        }
        figures = numbers_in(shared) | info_metrics(infos)
        if "team_return" in self.metrics:
            figures["team_return"] = episodes.team_return
        record(self, world, figures, self.tell)
