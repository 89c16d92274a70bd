"""The episodes of one copy of an outside environment: who is in them, and when they end."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from marl.envs.adapters.games import ByAgent, Game
from marl.envs.adapters.insides import seed_generators
from marl.envs.adapters.seat import Seat
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.adapters.teams import agent_name
from marl.envs.failures import BadOutputError, Tell

ALL = "__all__"  # the key by which environments written for RLlib end an episode


class Episodes:
    def __init__(
        self, game: Game, seats: Sequence[Seat], settings: ForeignSettings, tell: Tell
    ) -> None:
        self.game, self.seats, self.tell = game, seats, tell
        self.team_reward = settings.team_reward
        self.possible_agents = set(game.possible_agents)
        usual = game.time_limit or _default_limit(getattr(game.env, "spec", None))
        self.limit = settings.episode_steps or usual
        self.playing: list[Seat] = []  # empty once the episode is over
        self.begun = False
        # An agent that has ended and is still listed is beginning again, and not just lingering.
        self.respawns = False
        self.steps = 0
        self.team_return = 0.0
        self.infos: ByAgent = {}

    def restart(self, seed: int | None) -> None:
        if seed is not None:
            seed_generators(self.game.env, seed)
        self.begun = True
        observations, infos = self.game.reset(seed)
        listed = self._listed()
        self.steps, self.team_return = 0, 0.0
        for seat in self.seats:
            seat.clear()
            if seat.agent in listed:
                self._admit(seat, observations.get(seat.agent), infos.get(seat.agent))
        self.playing = [seat for seat in self.seats if seat.playing]
        if all(seat.waiting for seat in self.playing):
            raise BadOutputError(
                "After reset(), no agent is both in the environment's `agents` and given an"
                f" observation. The agents are {list(listed)!r:.80},"
                f" and the observations are for {list(observations)!r:.80}."
            )

    def step(self) -> None:
        outcome = self.game.step({seat.agent: seat.action for seat in self.playing})
        observations, rewards, terminations, truncations, self.infos = outcome
        listed = self._listed()
        self._pay(rewards)
        if terminations.get(ALL) or truncations.get(ALL):
            ending = dict.fromkeys(self.possible_agents, True)
            terminations = ending if terminations.get(ALL) else terminations
            truncations = ending
        playing, lingering = [], 0
        for seat in self.seats:
            agent = seat.agent
            terminated, truncated = terminations.get(agent), truncations.get(agent)
            if terminated is not False and terminated is not None:
                terminated = seat.read_flag("termination", terminated)
            if truncated is not False and truncated is not None:
                truncated = seat.read_flag("truncation", truncated)
            self._move(seat, agent in listed, observations.get(agent), terminated, truncated)
            if seat.playing:
                playing.append(seat)
                lingering += seat.lingers
        # If all ended at once, the environment has merely kept its list.
        self.playing = playing if lingering < len(playing) else []
        self.steps += 1
        if self.playing and self.steps >= self.limit:
            for seat in self.playing:
                if last := self.game.last_look(seat.agent):
                    seat.see(*last)
            self.playing = []
            self.tell(
                f"An episode was cut off after {self.limit:,} steps, as a time limit would."
                " env.episode_steps sets that limit."
            )

    def _move(
        self, seat: Seat, listed: bool, seen: Any, terminated: bool | None, truncated: bool | None
    ) -> None:
        """Keep an agent in the episode, or take it in or out. A flag that is missing is None."""
        goes_on, info = listed and not (terminated or truncated), self.infos.get(seat.agent)
        if not seat.playing:
            seat.terminated = True
            reborn = seat.lingers and goes_on and terminated is False
            self.respawns |= reborn and self.game.lists_agents
            seat.lingers &= listed and terminated is not False
            if goes_on and not seat.lingers:
                self._admit(seat, seen, info)
        elif goes_on:
            seat.terminated = seat.lingers = False
            seat.see(seen, info)
        elif listed and seen is not None and self.respawns:
            seat.terminated = seat.lingers = True
            seat.see_last(seen, info)
        else:
            seat.playing, seat.finished, seat.lingers = False, True, listed
            # One that vanishes without a flag or an observation leaves nothing to bootstrap from.
            seat.terminated = bool(terminated) or (not truncated and seen is None)
            (seat.see_last if seat.terminated else seat.see)(seen, info)

    def _admit(self, seat: Seat, seen: Any, info: Any) -> None:
        if seen is None and (self.game.takes_turns or seat.finished):
            return
        if seen is None:
            self.tell(f"'{agent_name(seat.agent)}' had to act before it had any observation.")
        seat.playing, seat.finished = True, False
        seat.see(seen, info)

    def _pay(self, rewards: ByAgent) -> None:
        if not rewards.keys() <= self.possible_agents:
            complaint = self._strangers("rewards", rewards.keys())
            if self.possible_agents.isdisjoint(rewards):
                raise BadOutputError(complaint)
            self.tell(f"{complaint} Nobody is paid that reward.")
        total = 0.0
        for seat in self.seats:
            seat.reward = seat.read_reward(rewards.get(seat.agent, 0.0))
            total += seat.reward
        if self.game.one_reward:
            total = self.seats[0].reward
        self.team_return += total
        for seat in self.seats if self.team_reward else ():
            seat.reward = total

    def _listed(self) -> set[Hashable]:
        listed = set(self.game.agents())
        if not listed <= self.possible_agents:
            raise BadOutputError(self._strangers("agents", listed))
        return listed

    def _strangers(self, where: str, agents: Iterable[Hashable]) -> str:
        stranger = min(set(agents) - self.possible_agents, key=agent_name)
        return (
            f"The environment's {where} include {stranger!r}, which is not among its"
            f" possible_agents: {self.game.possible_agents!r:.80}."
        )


def _default_limit(spec: Any) -> int:
    """Generous, as an environment may count its own steps. Gymnasium's own ones never do."""
    is_gymnasiums = str(getattr(spec, "entry_point", "")).startswith("gymnasium.envs.")
    return max(1000 if is_gymnasiums else 10_000, getattr(spec, "max_episode_steps", None) or 0)
