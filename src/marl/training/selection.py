"""The evaluations during training, which choose `best`, and how each of its groups plays."""

from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np

from marl.core.spaces import Array
from marl.evaluation.episodes import AGENT
from marl.evaluation.players import Players, PolicySource
from marl.evaluation.ranking import ranking_return
from marl.evaluation.score import play_with
from marl.evaluation.summary import mean_interval
from marl.runs.metrics import Row
from marl.training.trainer import Trainer

MOST_GROUPS_SHOWN = 2
FIRST_LOOK = 16  # the fewest episodes on which drawing actions is tried
FEWEST_PAIRS = 30  # of returns, for their correlation to be no chance

Metrics = dict[str, Array]


class Scores(NamedTuple):
    row: Row  # the `eval/` figures
    score: float  # the return that ranks checkpoints
    opposed: bool  # it has just been found to be a mean over opponents, which ranks nothing
    metrics: Metrics  # of each episode


def score_policies(trainer: Trainer) -> Scores:
    """On the run's own fixed seeds. It also chooses the groups of `trainer.sampling`."""
    experiment = trainer.experiment
    sampling = set(trainer.learner.policies if experiment.eval.sample else ())
    metrics = _play(trainer, trainer.policies(sampling))
    for group in trainer.learner.policies if experiment.eval.sample is None else ():
        if drawn := _drawn_if_better(trainer, group, sampling, metrics):
            sampling, metrics = sampling | {group}, drawn
    trainer.sampling = sampling
    row = {}
    for name, values in metrics.items():
        if np.isfinite(values).any() and not name.startswith(AGENT):
            row[f"eval/{name}"] = float(np.nanmean(values))
            if name in experiment.env.median_metrics:
                row[f"eval/{name}/median"] = float(np.nanmedian(values))
    score = row.get(f"eval/{ranking_return(experiment, trainer.env.groups)}", -np.inf)
    return Scores(row, score, not trainer.opposed and _are_opposed(trainer, metrics), metrics)


def _are_opposed(trainer: Trainer, metrics: Metrics) -> bool:
    """Whether one group's gain is mostly another's loss, and comes of how it plays."""
    if trainer.experiment.eval.group:
        return False
    for one, other in permutations(trainer.learner.policies, 2):
        losses = own_return(metrics, other)
        if _correlation(own_return(metrics, one), losses) < -0.5:
            # Teammates' returns may also part by luck, as when only one of them can get a job.
            spared = own_return(_play(trainer, trainer.policies() | {one: "random"}), other)
            if _surely_gains(spared - losses):
                return True
    return _is_zero_sum(trainer, metrics)


def _is_zero_sum(trainer: Trainer, metrics: Metrics) -> bool:
    """Whether the learners' returns cancel in every episode, as they may within one group."""
    groups = [trainer.env.groups[name] for name in trainer.learner.policies]
    agents = [AGENT + agent for group in groups for agent in group.agents]
    returns = np.nan_to_num([metrics[name] for name in agents if name in metrics])
    cancel = np.abs(returns.sum(0)).max() < 1e-6 * np.abs(returns).max()
    return bool(cancel)


def _correlation(first: Array, second: Array) -> float:
    both = np.isfinite(first + second)
    if both.sum() < FEWEST_PAIRS or not (first[both].std() and second[both].std()):
        return 0.0
    return float(np.corrcoef(first[both], second[both])[0, 1])


def _surely_gains(gains: Array) -> bool:
    gains = gains[np.isfinite(gains)]
    return len(gains) > 1 and mean_interval(gains, False)[0] > 0


def _drawn_if_better(
    trainer: Trainer, group: str, sampling: set[str], likeliest: Metrics
) -> Metrics | None:
    """The metrics with this group drawing its actions, if that gains it more than chance would."""
    policy, count = trainer.learner.policies[group], trainer.experiment.eval.episodes
    if not (policy.group.one_hot or policy.architecture.stochastic):
        return None
    policies, own = trainer.policies(sampling | {group}), own_return(likeliest, group)
    # Most policies lose by drawing, and a quarter of the episodes shows it.
    for episodes in sorted({min(count, max(FIRST_LOOK, count // 4)), count}):
        drawn = _play(trainer, policies, episodes)
        if np.nansum(own_return(drawn, group) - own[:episodes]) <= 0:
            return None
    rivals = [likeliest]
    if not policy.group.one_hot:  # no motor should shake for a gain that any noise would bring
        rivals.append(_play(trainer, policies | {group: "random"}))
    gains = [own_return(drawn, group) - own_return(rival, group) for rival in rivals]
    return drawn if all(map(_surely_gains, gains)) else None


def _play(trainer: Trainer, policies: Mapping[str, PolicySource], episodes: int = 0) -> Metrics:
    experiment = trainer.experiment
    players, count = Players(experiment, policies), episodes or experiment.eval.episodes
    return play_with(players, count, experiment.seed, stream="select").metrics


def own_return(metrics: Metrics, group: str) -> Array:
    return metrics.get(f"return/{group}", metrics["return"])


def headline(trainer: Trainer, row: Row) -> Row:
    """The few of those figures that the progress bar shows."""
    chosen = trainer.experiment.eval.group
    returns = [f"return/{name}" for name in ([chosen] if chosen else trainer.learner.policies)]
    names = ["return", *returns[:MOST_GROUPS_SHOWN], *trainer.experiment.env.headline_figures()]
    return {name: row[f"eval/{name}"] for name in names if f"eval/{name}" in row}
