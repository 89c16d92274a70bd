"""A turn-based PettingZoo game, made to speak the parallel API."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from marl.envs.adapters.games import MASK, ByAgent, Game
from marl.envs.adapters.insides import layers
from marl.envs.failures import BadOutputError


class TurnBased(Game):
    """A step is one move, and the other players' actions are not used.

    A reward is paid as `rewards` shows it. What `last()` adds to that is paid at the player's turn.
    """

    takes_turns = True
    lists_agents = False

    def reset(self, seed: int | None) -> Sequence[ByAgent]:
        self._reset(seed)
        # What `rewards` has shown for each player: since its last move, and in this game.
        self.since_move: dict[Hashable, float] = defaultdict(float)
        self.in_game: dict[Hashable, float] = defaultdict(float)
        self.settled: set[Hashable] = set()  # those that have finished, and had their last reward
        return self._next_turn(), self.env.infos

    def step(self, actions: ByAgent) -> Sequence[ByAgent]:
        env, mover = self.env, self.env.agent_selection
        env.step(actions[mover])
        # These are copied, as an agent that has finished is about to be taken out of them.
        rewards, terminations, truncations, infos = (
            dict(x) for x in (env.rewards, env.terminations, env.truncations, env.infos)
        )
        self.since_move[mover] = 0.0
        for agent, reward in rewards.items():
            self.since_move[agent] += _number(reward)
            self.in_game[agent] += _number(reward)
        seen = {}
        for agent in [x for x in env.agents if terminations[x] or truncations[x]]:
            if agent not in self.settled:
                self.settled.add(agent)
                self._settle(agent, rewards)
                if not terminations[agent] and (last := self.last_look(agent)):
                    seen[agent], infos[agent] = last
        turn = self._next_turn()
        for agent in turn:
            self.settled.discard(agent)
            self._settle(agent, rewards)
        return seen | turn, rewards, terminations, truncations, infos

    def last_look(self, agent: Hashable) -> tuple[Any, Any] | None:
        try:
            seen, info = self.env.observe(agent), self.env.infos.get(agent)
        except Exception:  # some let a player look only in its turn
            return None
        if agent != self.env.agent_selection:  # its mask may allow nothing, as it is not its turn
            seen, info = ({**x, MASK: None} if isinstance(x, Mapping) else x for x in (seen, info))
        return None if seen is None else (seen, info)

    def _settle(self, agent: Hashable, rewards: dict[Hashable, Any]) -> None:
        """Add to the rewards whatever `last()` reports beyond them."""
        told, paid = self._last_reward(agent), self.since_move[agent]
        # Many games never add to that sum, and some never clear it.
        if not any(math.isclose(told, x, rel_tol=1e-5) for x in (0, paid, self.in_game[agent])):
            rewards[agent] = _number(rewards.get(agent, 0)) + told - paid

    def _last_reward(self, agent: Hashable) -> float:
        """`last()` speaks of the selected player, and at a game's end no other gets a turn."""
        selected = self.env.agent_selection
        owner = self.env
        if agent != selected:
            owner = next((x for x in layers(owner) if "agent_selection" in vars(x)), None)
            if owner is None:
                return 0.0
            owner.agent_selection = agent
        try:
            return _number(self.env.last(observe=False)[1])
        except (AttributeError, KeyError):  # it keeps no such sums
            return 0.0
        finally:
            if agent != selected:
                owner.agent_selection = selected

    def _next_turn(self) -> dict[Hashable, Any]:
        """Step past the agents that have finished, to the observation of the one that moves."""
        env = self.env
        for _ in range(len(env.agents) + 1):
            live = [x for x in env.agents if not (env.terminations[x] or env.truncations[x])]
            if not live:
                return {}
            if env.agent_selection in live:
                if (observation := env.observe(env.agent_selection)) is None:
                    raise BadOutputError(f"observe({env.agent_selection!r}) gave None in its turn.")
                return {env.agent_selection: observation}
            env.step(None)
        raise BadOutputError(
            f"'{env.agent_selection}' has finished, but step(None) does not pass its turn on."
            " The environment's step should call self._was_dead_step(action)."
        )


def _number(reward: Any) -> float:
    """What is no number counts as 0 here, and is refused as it is paid."""
    try:
        return float(reward if isinstance(reward, int | float) else np.asarray(reward).item())
    except (TypeError, ValueError):
        return 0.0
