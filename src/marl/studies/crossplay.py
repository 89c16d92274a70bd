"""Every side of every run against every other, and against the scripts."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from itertools import product
from pathlib import Path
from typing import Any

from tqdm import tqdm

from marl.config.auto import evaluation_episodes
from marl.config.layers import dotted
from marl.config.load import to_values
from marl.core.errors import UserError, blaming, notice
from marl.core.paths import typed_path
from marl.core.seeds import stream_seeds
from marl.envs.contract import Environment
from marl.envs.registry import make_environment
from marl.evaluation.matches import open_matches
from marl.evaluation.players import Player, Players, PolicySource, open_players, scripted_policies
from marl.evaluation.score import check_choices, episode_seeds, learner_return
from marl.evaluation.summary import summarize
from marl.runs.folder import Run
from marl.studies.contests import Sides, known_sides
from marl.studies.scoring import SEED, find_runs

MOST_CELLS = 10_000
Entrants = dict[str, dict[str, PolicySource]]  # by name, the groups that each can drive


def crossplay(
    sources: Iterable[str | Path],
    checkpoint: str | int | None = None,
    episodes: int | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """What `crossplay --json` prints. All play the same episodes, in the first run's world."""
    check_choices(1 if episodes is None else episodes, SEED, 0)
    runs = _open(sources, checkpoint, trust)
    first = next(iter(runs.values()))
    _note_other_worlds(runs)
    with closing(make_environment(first.experiment.env, 1, "evaluate")) as env:
        groups = list(env.groups)
        if len(groups) < 2:
            raise UserError("Cross-play needs two groups or more. To compare runs: marl report")
        entrants = {name: _learned(name, own, env) for name, own in runs.items()}
        learned = [group for group in groups if any(group in x for x in entrants.values())]
        # A group that was fixed beside a contest stays as the first run had it.
        fixed = first.cast(env, without=learned if len(learned) > 1 else groups)
        entrants |= _scripts(first, env)
    sides = known_sides(runs.values())
    sides += [[x] for x in groups if x not in fixed and not any(x in side for side in sides)]
    if len(matches := _matches(sides, entrants)) > MOST_CELLS:
        raise UserError(f"That is {len(matches):,} matches, and {MOST_CELLS:,} is the most.")
    experiment, cells = first.experiment, []
    episodes = episodes or len(experiment.env.fixed_episodes()) or evaluation_episodes(experiment)
    seeds = episode_seeds(experiment.env, SEED, "evaluate", episodes)
    with open_matches(experiment, episodes, SEED) as ground:
        for match in tqdm(matches, "Playing", unit=" matches", leave=False, disable=None):
            cast = {x: fixed.get(x) or Player(match[x], entrants[match[x]][x]) for x in groups}
            metrics = ground.play({x: player.source for x, player in cast.items()}, seeds)
            metrics |= learner_return(experiment, ground.env, metrics)
            names = {x: player.name for x, player in cast.items()}
            cells.append({"players": names, "metrics": summarize(metrics)})
    return {"episodes": episodes, "sides": sides, "cells": cells}


def _open(
    sources: Iterable[str | Path], checkpoint: str | int | None, trust: bool
) -> dict[str, Players]:
    """By name as typed. A folder stands for the runs below it."""
    runs = {}
    for folder, named in map(Run.split, sources):
        which = checkpoint if named is None else named
        for run in find_runs([Path(folder)]):
            name = folder if run.path == typed_path(folder) else str(run.path)
            if run.path != typed_path(folder) and not run.has("last"):
                notice(f"Left out {name}: it has no checkpoint.")
                continue
            players = open_players(run.path, checkpoint=which, trust=trust)
            name = f"./{name}" if name in scripted_policies(players.experiment.env) else name
            runs[name + ("" if which is None else f"@{which}")] = players
    if not runs:
        raise UserError("None of those runs has a checkpoint yet.")
    return runs


def _note_other_worlds(runs: Mapping[str, Players]) -> None:
    worlds = {name: dotted(to_values(own.experiment)["env"]) for name, own in runs.items()}
    first, wanted = next(iter(worlds.items()))
    for name, own in worlds.items():
        keys = sorted(x for x in {*own, *wanted} - {"worlds"} if own.get(x) != wanted.get(x))
        if keys:
            named = ", ".join(f"env.{key}" for key in keys)
            notice(f"{name} trained with another {named} than {first}, whose world all play in.")


def _learned(name: str, players: Players, env: Environment) -> dict[str, PolicySource]:
    """A rival that a run only met is not its own."""
    from marl.networks.saving import restore_policy

    learning = [x for x in players.experiment.learning(env.groups) if x in players.saved]
    if not learning:
        raise UserError(f"{name} learned none of the groups {', '.join(env.groups)}.")
    for group in learning:
        try:
            restore_policy(players.saved[group], env.groups[group])  # type: ignore[arg-type]
        except UserError as error:
            raise UserError(f"{name}: {error}") from error
    return {group: players.saved[group] for group in learning}


def _scripts(players: Players, env: Environment) -> Entrants:
    scripts: Entrants = {}
    with blaming("The environment"):
        env.reset(stream_seeds(SEED, "evaluate", 1))
        for name, group in product(scripted_policies(players.experiment.env), env.groups):
            with suppress(UserError):  # it cannot drive that group
                if name != "random":
                    env.scripted_actions(name, group)
                scripts.setdefault(name, {})[group] = name
    return scripts


def _matches(sides: Sides, entrants: Entrants) -> list[dict[str, str]]:
    """Each side from one entrant, with all the others from a second."""
    matches = {}
    for side, one, other in product(sides, entrants, entrants):
        match = {x: one if own is side else other for own in sides for x in own}
        if all(x in entrants[name] for x, name in match.items()):
            matches[tuple(match.values())] = match
    return list(matches.values())
