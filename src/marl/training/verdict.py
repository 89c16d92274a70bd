"""Whether a run has learned anything: its best policy, set beside random play."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from marl.evaluation.players import Players
from marl.evaluation.score import play_with
from marl.runs.folder import Run
from marl.training.selection import Metrics, own_return
from marl.training.trainer import Trainer

STANDARD_ERRORS = 2.5  # more than the usual 2, as `best` was chosen on these same episodes


class Verdict(NamedTuple):
    """One group's mean return, and what it is if that group alone plays at random."""

    learned: float
    random: float
    better: bool  # by more than chance


def judge(trainer: Trainer, run: Run, known: Metrics | None) -> dict[str, Verdict]:
    """`known` has the episodes that chose `best`, which then need not be played again."""
    experiment = trainer.experiment
    best = Players(experiment, trainer.fixed | run.read("best", ["policies"])["policies"])

    def play(players: Players) -> Metrics:
        episodes, seed = experiment.eval.episodes, experiment.seed
        return play_with(players, episodes, seed, stream="select").metrics

    verdicts, metrics = {}, known or play(best)
    for group in trainer.learner.policies:
        learned = own_return(metrics, group)
        random = own_return(play(replace(best, saved={**best.saved, group: "random"})), group)
        played = np.isfinite(learned - random)  # an episode may have none of the group's agents
        if not played.any():
            continue
        learned, random = learned[played], random[played]
        gains = learned - random
        doubt = STANDARD_ERRORS * gains.std() / np.sqrt(max(1, len(gains) - 1))
        verdicts[group] = Verdict(
            float(learned.mean()), float(random.mean()), bool(gains.mean() > doubt)
        )
    return verdicts
