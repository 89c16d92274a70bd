"""`marl train`, with its own evaluations, logs and checkpoints. The settings are its config."""

import json
import runpy
import sys
from pathlib import Path

from benchmarks.referee import WORLDS, Act, Referee
from marl.training.callbacks import Callback, Training

REHEARSAL_STEPS = 1000


class Watch(Callback):
    """It shows the referee every step, where a callback would see only those that are logged."""

    def on_start(self, training: Training) -> None:
        self.trainer = trainer = training._trainer
        advance = trainer.advance

        def advance_and_show() -> None:
            advance()
            if trainer.step > trainer.experiment.train.warmup:
                referee.watch(trainer.step, self.policy)

        trainer.advance = advance_and_show  # type: ignore[method-assign]

    def policy(self) -> Act:
        # Imported late, so that the command loads torch when and how it always does.
        from marl.deploy.actor import Actor
        from marl.networks.saving import restore_policy

        (algorithm,) = self.trainer.learner.algorithms.values()
        return Actor(restore_policy(algorithm.saved_policy()), WORLDS).act


if __name__ == "__main__":
    referee = Referee()
    race = referee.race
    config = race.settings | {"seed": race.seed, "callbacks": [{"name": "__main__:Watch"}]}
    Path("race.yaml").write_text(json.dumps(config))
    sys.argv = ["marl", "train", "race.yaml"]
    if race.rehearsal:
        sys.argv.append(f"train.steps={REHEARSAL_STEPS}")
    try:
        runpy.run_module("marl", run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise
    referee.finish()
