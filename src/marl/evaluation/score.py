"""Scoring policies over whole episodes, each of which has its own seed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from marl.config.auto import evaluation_episodes
from marl.config.experiment import Experiment
from marl.core.errors import UserError, blaming
from marl.core.files import new_file
from marl.core.seeds import Stream, stream_seeds
from marl.core.spaces import Array
from marl.core.team import team
from marl.envs.contract import Environment
from marl.envs.registry import make_environment
from marl.envs.settings import EnvSettings
from marl.evaluation.drivers import Driver
from marl.evaluation.episodes import AGENT, Tally, mean_return
from marl.evaluation.players import Players, open_players
from marl.evaluation.ranking import LEARNERS, ranking_return
from marl.evaluation.recording import Recorder, save_record
from marl.evaluation.summary import summarize

MAX_EPISODES = 1_000_000


class Episodes(NamedTuple):
    metrics: dict[str, Array]  # name -> [episode]; NaN leaves an episode out
    trajectories: dict[str, Array]  # name -> [episode, time, ...], if they were recorded
    steps: Array  # [episode]; an environment may define its `length` otherwise
    players: Mapping[str, str] = {}  # by group


def play_episodes(
    env: Environment, drivers: Mapping[str, Driver], seeds: Array, recorder: Recorder | None = None
) -> Episodes:
    """One episode for each seed."""
    metrics: dict[str, Array] = defaultdict(lambda: np.full(len(seeds), np.nan))
    steps = np.zeros(len(seeds), np.int64)
    for first in range(0, len(seeds), env.worlds):
        with blaming("The environment"):
            env.reset(np.resize(seeds[first:], env.worlds))
        for driver in drivers.values():
            driver.restart(np.ones(env.worlds, np.bool_))
        tally, time = Tally(env), 0
        playing = np.arange(env.worlds) < len(seeds) - first
        if recorder:
            recorder.begin()
        while playing.any():
            actions = {group: driver.act() for group, driver in drivers.items()}
            finished = tally.step(actions)
            if recorder:
                recorder.add_step(actions, drivers)
            time += 1
            if not finished:
                continue
            ended = first + np.flatnonzero(env.done & playing)
            steps[ended] = time
            for group, driver in drivers.items():
                suffix = f"/{group}" if len(drivers) > 1 else ""
                finished |= {name + suffix: x[env.done] for name, x in driver.metrics().items()}
            for name, values in finished.items():
                metrics[name][ended] = values[playing[env.done]]
            playing &= ~env.done
            if playing.any() and not env.rests:
                with blaming("The environment"):
                    env.restart(env.done)
    names = {group: driver.player for group, driver in drivers.items()}
    return Episodes(dict(metrics), recorder.trajectories(steps) if recorder else {}, steps, names)


def play_with(
    players: Players,
    episodes: int,
    seed: int,
    noise: float = 0.0,
    record: bool = False,
    stream: Stream = "evaluate",
    most_recorded: int = MAX_EPISODES,
) -> Episodes:
    """No run trains on the default stream of seeds, or chooses `best` by it."""
    check_choices(episodes, seed, noise)
    settings = players.experiment.env
    seeds = episode_seeds(settings, seed, stream, episodes)
    worlds = min(episodes, settings.evaluation_worlds())
    with (
        team(players.experiment.threads),
        closing(make_environment(settings, worlds, "evaluate")) as env,
    ):
        drivers = players.drivers(env, seed, noise)
        recorder = Recorder(env, min(most_recorded, episodes)) if record else None
        played = play_episodes(env, drivers, seeds, recorder)
    played.metrics.update(learner_return(players.experiment, env, played.metrics))
    return played


def learner_return(
    experiment: Experiment, env: Environment, metrics: Mapping[str, Array]
) -> dict[str, Array]:
    """That metric, if it is the one that ranks the experiment's runs."""
    if ranking_return(experiment, env.groups) != LEARNERS:
        return {}
    learning = [env.groups[name] for name in experiment.learning(env.groups)]
    returns = [metrics[AGENT + agent] for group in learning for agent in group.agents]
    return {LEARNERS: mean_return(np.stack(returns, 1))}


def episode_seeds(settings: EnvSettings, seed: int, stream: Stream, episodes: int) -> Array:
    """On a benchmark, the seed only says which of its episodes comes first."""
    if not (fixed := settings.fixed_episodes()):
        return stream_seeds(seed, stream, episodes)
    if episodes > len(fixed):
        raise UserError(f"--episodes: this benchmark has {len(fixed)}, not {episodes:,}.")
    return np.array([fixed[(seed + i) % len(fixed)] for i in range(episodes)], np.uint64)


def check_choices(episodes: int, seed: int, noise: float) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"--episodes should be from 1 to {MAX_EPISODES:,}, not {episodes:,}.")
    for flag, value in (("--seed", seed), ("--noise", noise)):
        if not 0 <= value < math.inf:
            raise UserError(f"{flag} should be 0 or more, not {value}.")


def evaluate(
    source: str | Path,
    overrides: Iterable[str] = (),
    *,
    checkpoint: str | int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    policies: Iterable[str] = (),
    env: str | Path | None = None,
    noise: float = 0.0,
    record: str | Path | None = None,
    trust: bool = False,
    sample: bool | None = None,
) -> dict[str, Any]:
    """Score a run's policy, or named policies in a config. It returns what `eval --json` prints."""
    path = None if record is None else new_file(record, "--record", ".csv", ".npz")
    players = open_players(source, overrides, checkpoint, policies, env, trust, sample)
    if episodes is None:
        experiment = players.experiment
        episodes = len(experiment.env.fixed_episodes()) or evaluation_episodes(experiment)
    whole = path is not None and path.suffix.lower() == ".npz"
    played = play_with(players, episodes, seed, noise, whole)
    if path is not None:
        save_record(path, played.metrics, played.trajectories)
    about = {"episodes": episodes, "step": players.step, "players": played.players}
    return about | {"metrics": summarize(played.metrics)}
