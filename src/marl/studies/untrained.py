"""The point at step 0 of a learning curve, which training does not log."""

from marl.config.experiment import Experiment
from marl.config.layers import merge
from marl.config.load import to_values, validate
from marl.core.errors import RunError, UserError, notice
from marl.runs.metrics import Row


def untrained_rows(experiment: Experiment) -> list[Row]:
    """The run's first policy, made again from its seed and evaluated as training evaluates."""
    from marl.training.choice import open_trainer
    from marl.training.selection import score_policies

    # Neither changes the first weights, and a report may be made on a smaller machine.
    changes = {"device": "cpu", "replay": {"capacity": min(experiment.replay.capacity, 10_000)}}
    try:
        with open_trainer(validate(merge(to_values(experiment), changes)), None) as trainer:
            row = score_policies(trainer).row
    except (UserError, RunError) as error:  # such as a `train.init` whose run has gone
        notice(f"A curve has no point at step 0: {error}")
        return []
    return [{"step": 0, "time/seconds": 0, **row}]
