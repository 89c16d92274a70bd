"""Refusing more worlds than a run can have, from a miniature of it, before memory is taken."""

import torch

from marl.algorithms.choice import make_learner
from marl.algorithms.learner import Pace
from marl.config.experiment import Experiment
from marl.core.errors import UserError
from marl.envs.contract import Environment
from marl.envs.registry import world_bytes
from marl.replay.ring import require_room

LEAST_STEPS = 10  # of each world. A run with fewer learns nothing, and is a slip of the hand
COPIES = 3  # of each hidden layer, which acting holds at once
MINIATURE_ROWS = 10_000


def check_length(experiment: Experiment) -> None:
    worlds, steps = experiment.env.worlds, experiment.train.steps
    if steps < LEAST_STEPS * worlds:
        raise UserError(
            f"env.worlds: {worlds:,} worlds would share train.steps={steps:,}, and take under"
            f" {LEAST_STEPS} steps each. Use fewer worlds, or more steps."
        )


def check_room(experiment: Experiment, sample: Environment, device: torch.device) -> None:
    """No setting is `auto` now. `sample` has the run's groups, in however few worlds."""
    groups = {name: sample.groups[name] for name in experiment.learning(sample.groups)}
    settings = {name: experiment.algorithm_of(name) for name in groups}
    if not groups or experiment.algorithm.asynchronous:  # there is no replay
        return
    small = experiment.replay.model_copy(update={"capacity": MINIATURE_ROWS})
    replay = make_learner(groups, settings, small, Pace(0, 1, True), 1, torch.device("cpu")).replay
    worlds, rows = experiment.env.worlds, experiment.replay.capacity
    if replay.rollout:
        rows = replay.ring.size * worlds
    replay.check_capacity(rows, worlds)
    each = COPIES * sum(group.size * sum(settings[name].hidden) for name, group in groups.items())
    if device.type == "cpu":
        each += world_bytes(experiment.env, "train") // 4
    what = f"env.worlds: {worlds:,} worlds, with {rows:,} transitions in replay,"
    require_room(worlds * each + rows * replay.ring.table.shape[1], what, device)
