"""Finding runs, scoring them and grouping them by their settings, for a report."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from marl.core.errors import RunError, UserError, suggest
from marl.core.paths import typed_path
from marl.core.spaces import Array
from marl.envs.tracking.environment import GROUP
from marl.evaluation.players import Players, open_players
from marl.evaluation.ranking import LEARNERS
from marl.evaluation.recording import SCENE
from marl.evaluation.score import Episodes, check_choices, play_with
from marl.evaluation.summary import summarize
from marl.reporting.study import ScoredRun, Study, Variant
from marl.runs.folder import Run
from marl.runs.metrics import read_metrics
from marl.studies.contests import with_crossplay
from marl.studies.index import read_labels
from marl.studies.naming import Entry, as_variants, check_compared
from marl.studies.trials import RECORD
from marl.studies.untrained import untrained_rows

SEED = 0  # the default of `marl eval`, so that the two play the same episodes
RECORDED_EPISODES = 100


def score_study(
    sources: Iterable[Path],
    checkpoint: str,
    episodes: int | None,
    trust: bool,
    *,
    metric: str | None = None,
    minimize: bool = False,
    compare: Collection[str] = (),
    sample: bool | None = None,
    curves: bool = True,
) -> Study:
    """Each source is a run, or a folder with runs anywhere below it.

    `compare` has the keys of `env` that belong to the method. Without `curves`, no log is read.
    """
    check_choices(1 if episodes is None else episodes, SEED, 0)
    labels = find_runs(sources)
    left_out = {str(run.path): "it has no checkpoint" for run in labels if not run.has("last")}
    # All are opened first, so that a missing --trust is found before any long work.
    runs = {x: Run.open(x.path).experiment(trust=trust) for x in labels if x.has("last")}
    check_compared(compare, runs.values())
    entered: list[tuple[Entry, Players]] = []
    seen: dict[tuple[str, int], Path] = {}
    for run, experiment in tqdm(runs.items(), "Scoring", unit=" runs", leave=False, disable=None):
        try:
            players = open_players(run.path, (), checkpoint, trust=trust, sample=sample)
            scored = _score(run, players, episodes, curves)
        except (UserError, RunError) as error:
            left_out[str(run.path)] = str(error)
            continue
        finished = run.finished(experiment.train.steps)
        entry = Entry(labels[run], experiment, finished, scored, run.worked_out, run.origin)
        if (first := seen.setdefault((_variant_key(entry), experiment.seed), run.path)) != run.path:
            left_out[str(run.path)] = f"it repeats the settings and seed of {first}"
        else:
            entered.append((entry, players))
    if not entered:
        path, reason = next(iter(left_out.items()))
        raise UserError(f"No run can be scored. {path}: {reason}")
    groups: dict[str, list[Entry]] = {}
    for entry in with_crossplay(entered, compare, SEED, sample):
        groups.setdefault(_variant_key(entry), []).append(entry)
    entries = [sorted(own, key=lambda x: x.experiment.seed) for own in groups.values()]
    if len({x[0].ranking for x in entries}) > 1:
        entries = [list(map(_with_learner_return, x)) for x in entries]
    variants = as_variants(entries, compare)
    return Study(variants, checkpoint, left_out, _study_metric(metric, variants), minimize)


def _variant_key(entry: Entry) -> str:
    return json.dumps([entry.settings, entry.finished], sort_keys=True)


def _with_learner_return(entry: Entry) -> Entry:
    """One name for the return that ranks it, where the tasks have different ones."""
    scored, own = entry.scored, f"eval/{entry.ranking}"
    scores = scored.scores | {LEARNERS: scored.scores[entry.ranking]}
    rows = [row | {f"eval/{LEARNERS}": row[own]} if own in row else row for row in scored.rows]
    return replace(entry, scored=replace(scored, scores=scores, rows=rows))


def _study_metric(asked: str | None, variants: Sequence[Variant]) -> str:
    if asked is None:
        return next(x for x in variants[0].headline if all(x in v.headline for v in variants))
    known = dict.fromkeys(name for variant in variants for name in variant.scores)
    if (metric := asked.removeprefix("eval/")) not in known:
        raise UserError(f"--metric: no run has '{asked}'. {suggest(metric, known)}")
    return metric


def find_runs(sources: Iterable[Path]) -> dict[Run, str]:
    """Each run once, with its label. A sweep's runs are in its order, even if never started."""
    found: dict[Path, tuple[Run, str]] = {}
    for source in map(typed_path, sources):
        below = sorted(record.parent for record in source.rglob("run.json"))
        # A search's trials are on other seeds, and most are cut short. Name its folder to see them.
        below = [x for x in below if source in (x, x.parent) or not (x.parent / RECORD).exists()]
        labels = {source / name: label for name, label in read_labels(source).items()}
        for parent in dict.fromkeys(path.parent for path in below):
            listed = {parent / name: label for name, label in read_labels(parent).items()}
            labels |= {path: x for path, x in listed.items() if path.is_relative_to(source)}
        labels |= {path: "" for path in below if path not in labels}
        if not labels and (search := next(source.glob(f"*/{RECORD}"), None)):
            raise UserError(f"The search has no winner yet. Its trials are in {search.parent}.")
        if not labels:
            Run.open(source)  # it refuses, and suggests a run nearby
        for path, label in labels.items():
            found.setdefault(path.resolve(), (Run(path), label))
    return dict(found.values())


def _score(run: Run, players: Players, episodes: int | None, curves: bool) -> ScoredRun:
    experiment = players.experiment
    episodes = episodes or experiment.eval.episodes
    tracking = experiment.env.has_tracks
    played = play_with(players, episodes, SEED, record=tracking, most_recorded=RECORDED_EPISODES)
    scores = {}
    for name, metric in summarize(played.metrics).items():
        if metric["count"]:
            scores[name] = metric["mean"]
            if name in experiment.env.median_metrics:
                scores[f"{name}/median"] = metric["median"]
            scores[f"{name}/p95"] = metric["p95"]
    scenes, errors = {}, None
    if tracking:
        scenes, errors = _first_episode(played), errors_against_time(played)
    rows = read_metrics(run.path) if curves else []
    rows = untrained_rows(experiment) + rows if rows else []
    return ScoredRun(
        run.path, experiment.seed, players.step, episodes, scores, rows, scenes, errors
    )


def _first_episode(played: Episodes) -> dict[str, Array]:
    times = played.steps[0] + 1
    scenes = {name: x for name, x in played.trajectories.items() if name.startswith(SCENE)}
    first = {name.removeprefix(SCENE): x[0, :times].copy() for name, x in scenes.items()}
    return first | {"reward": played.trajectories[f"reward/{GROUP}"][0, : times - 1].mean(1)}


def errors_against_time(played: Episodes) -> Array:
    """Seconds, and the median error over the episodes still under way then: [2, time]."""
    scenes, lengths = played.trajectories, played.steps[:RECORDED_EPISODES]
    misses = scenes[f"{SCENE}estimate"] - scenes[f"{SCENE}target_position"]
    errors = np.linalg.norm(misses, axis=-1).mean(-1)  # [episode, time]
    errors[np.arange(errors.shape[1]) > lengths[:, None]] = np.nan
    return np.stack([scenes[f"{SCENE}seconds"][lengths.argmax()], np.nanmedian(errors, axis=0)])
