"""Other people's environments, behind the environment contract."""

import weakref
from functools import partial

from marl.envs.adapters.copies import Copies, Plan
from marl.envs.adapters.foreign import make_game
from marl.envs.adapters.games import Game, close_games
from marl.envs.adapters.settings import ForeignSettings
from marl.envs.adapters.survey import survey
from marl.envs.adapters.workers import Workers
from marl.envs.contract import Environment, Purpose
from marl.envs.failures import Tell, notice_once
from marl.envs.generators import PrivateGenerators

# By the identity of a run's settings, as each of its evaluations makes the environment anew.
_plans: dict[int, Plan] = {}


def adapt(settings: ForeignSettings, worlds: int, purpose: Purpose) -> Environment:
    tell = partial(notice_once, settings)
    env: Copies | Workers
    if settings.workers and purpose != "draw":
        env = Workers(partial(make_copies, settings), settings.workers, worlds, tell)
    else:
        env = make_copies(settings, worlds, tell, drawn=purpose == "draw")
    if purpose != "train" and env.in_step and worlds > 1:
        env.close()
        return adapt(settings, 1, purpose)
    if purpose != "train" and env.flaw:
        tell(env.flaw)
    env.privileged_is_read = purpose == "train"
    return env


def make_copies(settings: ForeignSettings, worlds: int, tell: Tell, drawn: bool = False) -> Copies:
    if (plan := _plans.get(id(settings))) is None:
        plan = _plans[id(settings)] = survey(settings, tell)
        weakref.finalize(settings, _plans.pop, id(settings), None)
    games: list[Game] = []
    try:
        with PrivateGenerators(plan.generators):
            while len(games) < worlds:
                games.append(make_game(settings, drawn))
        return Copies(settings, plan, games, tell, drawn)
    except BaseException:
        close_games(games, tell)
        raise
