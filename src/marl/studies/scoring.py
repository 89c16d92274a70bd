"""Finding runs, grouping them by their settings and scoring them, for a report."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from marl.config.experiment import Experiment
from marl.config.layers import dotted
from marl.config.load import to_values
from marl.config.yaml_text import show
from marl.core.errors import RunError, UserError
from marl.core.paths import typed_path
from marl.core.spaces import Array
from marl.envs.tracking.settings import TrackingSettings
from marl.evaluation.players import Players, open_players
from marl.evaluation.recording import SCENE
from marl.evaluation.score import Episodes, check_choices, play_with, summarize
from marl.reporting.study import ScoredRun, Study, Variant
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics
from marl.runs.resuming import ADJUSTABLE
from marl.studies.index import read_labels

SEED = 0  # the default of `marl eval`, so that the two play the same episodes
RECORDED_EPISODES = 100
NAMING_KEYS = 3  # with more differences than this, a variant is named after its config
# Runs that differ only in these are repeats of one experiment.
INCIDENTAL = {"name", "seed", *ADJUSTABLE} - {"train.steps"}


@dataclass(frozen=True)
class _Entry:
    label: str  # from its sweep, if it has one
    experiment: Experiment
    finished: bool
    scored: ScoredRun

    @property
    def settings(self) -> dict[str, Any]:
        values = dotted(to_values(self.experiment))
        return {key: value for key, value in values.items() if key not in INCIDENTAL}


def score_study(
    sources: Iterable[Path], checkpoint: str, episodes: int | None, trust: bool
) -> Study:
    """Each source is a run, or a folder with runs anywhere below it."""
    check_choices(1 if episodes is None else episodes, SEED, 0)
    labels = _find_runs(sources)
    left_out = {str(run.path): "it has no checkpoint" for run in labels if not run.has("last")}
    # All are opened first, so that a missing --trust is found before any long work.
    runs = {x: Run.open(x.path).experiment(trust=trust) for x in labels if x.has("last")}
    groups: dict[str, dict[int, _Entry]] = {}
    for run, experiment in tqdm(runs.items(), "Scoring", unit=" runs", leave=False, disable=None):
        try:
            finished = run.read("last", ["step"])["step"] >= experiment.train.steps
            scored = _score(run, open_players(run.path, (), checkpoint, trust=trust), episodes)
        except (UserError, RunError) as error:
            left_out[str(run.path)] = str(error)
            continue
        entry = _Entry(labels[run], experiment, finished, scored)
        group = groups.setdefault(json.dumps([entry.settings, finished], sort_keys=True), {})
        if (first := group.setdefault(experiment.seed, entry)) is not entry:
            left_out[str(run.path)] = f"it repeats the settings and seed of {first.scored.path}"
    if not groups:
        path, reason = next(iter(left_out.items()))
        raise UserError(f"No run can be scored. {path}: {reason}")
    variants = _as_variants([[group[seed] for seed in sorted(group)] for group in groups.values()])
    return Study(variants, checkpoint, left_out)


def _find_runs(sources: Iterable[Path]) -> dict[Run, str]:
    """Each run once, with its label. A sweep's runs are in its order, even if never started."""
    found: dict[Path, tuple[Run, str]] = {}
    for source in map(typed_path, sources):
        below = sorted(record.parent for record in source.rglob("run.json"))
        labels = {source / name: label for name, label in read_labels(source).items()}
        for parent in dict.fromkeys(path.parent for path in below):
            listed = {parent / name: label for name, label in read_labels(parent).items()}
            labels |= {path: x for path, x in listed.items() if path.is_relative_to(source)}
        labels |= {path: "" for path in below if path not in labels}
        if not labels:
            Run.open(source)  # it refuses, and suggests a run nearby
        for path, label in labels.items():
            found.setdefault(path.resolve(), (Run(path), label))
    return dict(found.values())


def _score(run: Run, players: Players, episodes: int | None) -> ScoredRun:
    experiment = players.experiment
    episodes = episodes or experiment.eval.episodes
    tracking = isinstance(experiment.env, TrackingSettings)
    played = play_with(players, episodes, SEED, record=tracking, most_recorded=RECORDED_EPISODES)
    scores = {}
    for name, metric in summarize(played.metrics).items():
        if metric["count"]:
            scores[name] = metric["mean"]
            if name in experiment.env.median_metrics:
                scores[f"{name}/median"] = metric["median"]
    scenes, errors = {}, None
    if tracking:
        scenes, errors = _first_episode(played), errors_against_time(played)
    rows = read_metrics(run.path)
    return ScoredRun(
        run.path, experiment.seed, players.step, episodes, scores, rows, scenes, errors
    )


def _first_episode(played: Episodes) -> dict[str, Array]:
    times = played.steps[0] + 1
    scenes = {name: x for name, x in played.trajectories.items() if name.startswith(SCENE)}
    return {name.removeprefix(SCENE): x[0, :times].copy() for name, x in scenes.items()}


def errors_against_time(played: Episodes) -> Array:
    """Seconds, and the median error over the episodes still under way then: [2, time]."""
    scenes, lengths = played.trajectories, played.steps[:RECORDED_EPISODES]
    misses = scenes[f"{SCENE}estimate"] - scenes[f"{SCENE}target_position"]
    errors = np.linalg.norm(misses, axis=-1).mean(-1)  # [episode, time]
    errors[np.arange(errors.shape[1]) > lengths[:, None]] = np.nan
    return np.stack([scenes[f"{SCENE}seconds"][lengths.argmax()], np.nanmedian(errors, axis=0)])


def _as_variants(groups: Sequence[Sequence[_Entry]]) -> list[Variant]:
    settings = [group[0].settings for group in groups]
    keys = dict.fromkeys(key for values in settings for key in values)
    # A key that only some algorithms or environments have is no difference in itself.
    differing = [key for key in keys if _differs(key, settings)]
    variants, uses = [], Counter[str]()
    for group, values in zip(groups, settings, strict=True):
        own = {key: values[key] for key in differing if key in values}
        first = group[0]
        name = next((x.label for x in group if x.label), None) or _name(first.experiment, own)
        name += "" if first.finished else " (unfinished)"
        uses[name] += 1
        name += f" ({uses[name]})" if uses[name] > 1 else ""
        env, runs = first.experiment.env, [entry.scored for entry in group]
        environment = getattr(env, "id", env.name)  # an adapter's name says little
        variants.append(Variant(name, environment, own, _headline(first), runs))
    return variants


def _headline(entry: _Entry) -> list[str]:
    returns = [name for name in entry.scored.scores if name.startswith("return/")]
    return ["return", *returns, *entry.experiment.env.headline_figures()]


def _differs(key: str, settings: Sequence[Mapping[str, Any]]) -> bool:
    if key.startswith(("env.", "algorithm.")) and not key.startswith("env.options."):
        section = f"{key.partition('.')[0]}.name"
        owners = {values[section] for values in settings if key in values}
        settings = [values for values in settings if values[section] in owners]
    return len({show(values.get(key)) for values in settings}) > 1


def _name(experiment: Experiment, differences: Mapping[str, Any]) -> str:
    if 0 < len(differences) <= NAMING_KEYS:
        return ", ".join(f"{key}={show(value)}" for key, value in differences.items())
    names = [str(differences[key]) for key in ("env.name", "algorithm.name") if key in differences]
    return ", ".join(dict.fromkeys([experiment.name, *names]))
