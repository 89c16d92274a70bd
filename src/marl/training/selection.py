"""The evaluations during training, which choose `best`."""

import numpy as np

from marl.evaluation.episodes import AGENT
from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.runs.metrics import Row
from marl.training.trainer import Trainer

MOST_GROUPS_SHOWN = 2


def score_policies(trainer: Trainer) -> tuple[Row, float]:
    """The `eval/` figures on the run's own fixed seeds, and the return that ranks checkpoints."""
    experiment = trainer.experiment
    players = Players(experiment, trainer.policies())
    metrics = play_with(players, experiment.eval.episodes, experiment.seed, stream="select").metrics
    row = {}
    for name, values in metrics.items():
        if np.isfinite(values).any() and not name.startswith(AGENT):
            row[f"eval/{name}"] = float(np.nanmean(values))
            if name in experiment.env.median_metrics:
                row[f"eval/{name}/median"] = float(np.nanmedian(values))
    agents = [
        agent for name in _ranked_groups(trainer) for agent in trainer.env.groups[name].agents
    ]
    # Training may have places for more agents than play here.
    return row, float(np.mean([metrics[AGENT + x] for x in agents if AGENT + x in metrics]))


def returns_cancel(trainer: Trainer, row: Row) -> bool:
    """Whether opponents that both learn leave a mean return of nothing, as in a zero-sum game."""
    largest = max(abs(row.get(f"eval/return/{name}", 0)) for name in trainer.learner.policies)
    opposed = len(trainer.learner.policies) > 1 and not trainer.experiment.eval.group
    return opposed and abs(row["eval/return"]) < 1e-6 * largest


def headline(trainer: Trainer, row: Row) -> Row:
    """The few of those figures that the progress bar shows."""
    returns = [f"return/{name}" for name in _ranked_groups(trainer)]
    names = ["return", *returns[:MOST_GROUPS_SHOWN], *trainer.experiment.env.headline_figures()]
    return {name: row[f"eval/{name}"] for name in names if f"eval/{name}" in row}


def _ranked_groups(trainer: Trainer) -> list[str]:
    chosen = trainer.experiment.eval.group
    return [chosen] if chosen else list(trainer.learner.policies)
