"""The evaluations during training, which choose `best`."""

import numpy as np

from marl.config.experiment import Experiment
from marl.evaluation.episodes import AGENT
from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.runs.metrics import Row
from marl.training.trainer import Trainer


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
    groups = [experiment.eval.group] if experiment.eval.group else trainer.learner.policies
    agents = [agent for name in groups for agent in trainer.env.groups[name].agents]
    return row, float(np.mean([metrics[AGENT + agent] for agent in agents]))


def returns_cancel(trainer: Trainer, row: Row) -> bool:
    """Whether opponents that both learn leave a mean return of nothing, as in a zero-sum game."""
    largest = max(abs(row.get(f"eval/return/{name}", 0)) for name in trainer.learner.policies)
    opposed = len(trainer.learner.policies) > 1 and not trainer.experiment.eval.group
    return opposed and abs(row["eval/return"]) < 1e-6 * largest


def headline(experiment: Experiment, row: Row) -> Row:
    """The few of those figures that the progress bar shows."""
    names = ["return", f"return/{experiment.eval.group}", *experiment.env.headline_figures()]
    return {name: row[f"eval/{name}"] for name in names if f"eval/{name}" in row}
