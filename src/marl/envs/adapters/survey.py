"""A trial of one copy of an outside environment, for what its spaces do not declare.

It finds action masks, the size of the state, the global generators in use and what one episode
leaves to the next. And whatever cannot be read is refused before a run begins.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from marl.core.errors import UserError, blaming
from marl.envs.adapters.carryover import find_carryover
from marl.envs.adapters.copies import Copies, Plan
from marl.envs.adapters.foreign import make_game
from marl.envs.adapters.games import Game, close_games
from marl.envs.adapters.observations import LARGEST_OBSERVATION
from marl.envs.adapters.settings import TRIAL_STEPS, ForeignSettings
from marl.envs.adapters.teams import Layout, Team, find_groups
from marl.envs.failures import BadOutputError, Tell
from marl.envs.generators import PrivateGenerators, loaded_kinds

UNLIKELY_SEED = 2_718_281_828  # an environment that seeds a generator with it would go unnoticed
WIDE_BOUND = 1e6


def survey(settings: ForeignSettings, tell: Tell) -> Plan:
    generators = PrivateGenerators(loaded_kinds(), UNLIKELY_SEED)
    games: list[Game] = []
    try:
        with generators, blaming(f"The environment '{settings.id}'"):
            games.append(game := make_game(settings, drawn=False))
            plan = _try_out(settings, game)
        plan = replace(plan, generators=frozenset(generators.used_since(UNLIKELY_SEED)))
        with generators, blaming(f"The environment '{settings.id}'"):
            plan = find_carryover(Copies(settings, plan, games, lambda _: None, drawn=False), tell)
    except BadOutputError as error:
        raise UserError(f"Cannot use '{settings.id}'. {error}") from error
    finally:
        with generators:
            close_games(games, tell)
    for doubt in _doubts(settings, game, plan):
        tell(doubt)
    return plan


def _try_out(settings: ForeignSettings, game: Game) -> Plan:
    _, infos = game.reset(0)
    layouts = {x: Layout.of(game, x, infos.get(x), settings) for x in game.possible_agents}
    state_size = _state_size(game)
    teams = {
        name: Team(tuple(agents), layouts[agents[0]])
        for name, agents in find_groups(layouts, settings.groups, game.takes_turns).items()
    }
    trial = Copies(settings, Plan(teams), [game], lambda _: None, drawn=False)
    unknown = [
        name
        for name, team in teams.items()
        if team.layout.form.counts and settings.action_masks == "auto" and not game.takes_turns
        if not any(layouts[agent].mask_in for agent in team.agents)
    ]
    may_respawn = game.lists_agents and len(layouts) > 1 and settings.action_masks == "auto"
    _play(trial, TRIAL_STEPS if unknown or may_respawn else 1)
    for name in unknown:
        found = any(seat.was_masked for seat in trial.seats[name])
        teams[name] = replace(teams[name], shows_masks=found)
    return Plan(teams, state_size, respawns=trial.episodes[0].respawns)


def _play(trial: Copies, steps: int) -> None:
    generator = np.random.default_rng(0)
    trial.reset(np.zeros(1, np.uint64))
    for step in range(1, steps + 1):
        trial.step(trial.random_actions(generator))
        if trial.done[0]:  # seeded, so that every trial of a run finds the same
            trial.reset(np.array([step], np.uint64))


def _state_size(game: Game) -> int:
    """0 if it has no state that a critic could read."""
    try:
        state = game.flat_state()
    except Exception:  # most have none, and they say so in many ways
        return 0
    return state.size if state.size <= LARGEST_OBSERVATION and np.isfinite(state).all() else 0


def _doubts(settings: ForeignSettings, game: Game, plan: Plan) -> list[str]:
    """What can be trained, though probably not as the user meant."""
    doubts = []
    boxes: Mapping[str, spaces.Box] = {
        name: team.layout.action_space
        for name, team in plan.teams.items()
        if isinstance(team.layout.action_space, spaces.Box)
    }
    if settings.action_limit and not boxes:
        doubts.append("env.action_limit has no effect, as no agent's action space is a Box.")
    for name, box in boxes.items() if not settings.action_limit else ():
        if (widest := np.abs([box.low, box.high]).max()) >= WIDE_BOUND:
            doubts.append(
                f"The actions of '{name}' range up to {widest:.3g}, and it will explore all of"
                " that. If this stands for no limit, set env.action_limit."
            )
    if game.one_reward and len(game.possible_agents) > 1:
        doubts.append(
            f"'{settings.id}' has Tuples of {len(game.possible_agents)} spaces, so it is trained as"
            " that many agents, who share its one reward."
        )
    if type(game.env).__name__ == "turn_based_aec_to_parallel_wrapper":
        doubts.append(
            "PettingZoo's wrapper hides whose turn it is. Give env.id the turn-based game itself,"
            " and each player will be a group that learns from its own moves."
        )
    return doubts
