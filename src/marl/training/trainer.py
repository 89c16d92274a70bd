"""What the training loop drives: something that advances, and can be saved between advances."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from marl.algorithms.by_group import AlgorithmsByGroup
from marl.config.experiment import Experiment
from marl.config.layers import Layer
from marl.core.errors import RunError, UserError, notice, suggest
from marl.envs.contract import Environment, check_groups
from marl.evaluation.matches import Metrics
from marl.evaluation.players import Players, PolicySource
from marl.evaluation.score import play_with
from marl.runs.checkpoint import Tree
from marl.runs.folder import Run
from marl.training.contest import Contest
from marl.training.windows import Windows


class RecoverableError(RunError):
    """A failure that left the learner sound, so that it can still be saved."""


class Trainer(ABC):
    """It starts at step 0, or where a checkpoint's tree left off. It writes no file."""

    learner: AlgorithmsByGroup[Any]

    def __init__(self, experiment: Experiment, env: Environment, device: torch.device) -> None:
        check_groups("groups", experiment.groups, env)
        check_groups("eval.group", filter(None, [experiment.eval.group]), env)
        metrics = ["return", "length", *env.metrics]
        for name in experiment.log.windows.keys() - metrics:
            problem = f"log.windows: there is no metric '{name}'"
            if ":" in experiment.env.name or not experiment.env.outside_packages():
                raise UserError(f"{problem}. {suggest(name, metrics)}")
            # An adapter's metrics appear as its episodes end.
            notice(f"{problem} so far. {suggest(name, metrics)}")
        self.experiment = experiment
        self.env = env
        self.device = device
        self.fixed: dict[str, PolicySource] = {}  # the policies of the groups that do not learn
        self.windows = Windows(experiment.log.window, experiment.log.windows)
        self.step = 0
        self.sampling: set[str] = set()  # the groups that draw their actions, outside training
        self.masked: set[str] = set()  # those that have met a mask which their trial had not
        self.opposed = False  # the learners' returns have been seen to cancel
        self.contest = Contest(experiment.learning(env.groups))
        self.worked_out: Layer = {}  # by dotted key, what took the place of each `auto`

    @abstractmethod
    def advance(self) -> None:
        """Play and learn a little. After `Abandoned` or a `RecoverableError`, it can be saved."""

    def catch_up(self) -> None:  # noqa: B027
        """Do what is left of an advance that was cut short after its step had been counted."""

    def change_env(self, changes: Layer) -> None:
        raise UserError(f"{self.experiment.algorithm.name} cannot change its environment in a run.")

    def warnings(self) -> Iterator[str]:
        """Of settings that are accepted, but can have no effect in this run."""
        experiment, train = self.experiment, self.experiment.train
        pace = train.warmup, train.steps_per_update, experiment.env.worlds
        first, reason = experiment.algorithm.first_update(*pace)
        if first >= train.steps + experiment.env.worlds:
            yield (
                f"Nothing will be learned: {reason}, so the first update comes at step {first:,},"
                f" and train.steps is {train.steps:,}."
            )
        for name, algorithm in self.learner.algorithms.items():
            given, usual = dict(algorithm.settings), dict(algorithm.settings.model_construct())
            for key, cause in dict(algorithm.idle_keys()).items():
                if given.get(key) != usual.get(key):
                    yield f"algorithm.{key} has no effect on the group '{name}': {cause}."
        if train.pool and len(self.learner.algorithms) < 2:
            yield "train.pool has no effect: it needs rival groups that both learn."
        if experiment.replay.prioritized and not experiment.algorithm.has_replay:
            yield f"replay.prioritized has no effect: {experiment.algorithm.name} has no replay."

    def policies(self, sampling: set[str] | None = None) -> dict[str, PolicySource]:
        """Every group's policy as it is now. `sampling` takes the place of the trainer's own."""
        sampling = self.sampling if sampling is None else sampling
        learned = {
            name: own.saved_policy() | {"sample": name in sampling, "masked": name in self.masked}
            for name, own in self.learner.algorithms.items()
        }
        return {**self.fixed, **learned}

    def play(self, policies: Mapping[str, PolicySource], episodes: int = 0) -> Metrics:
        """On the run's own fixed seeds."""
        experiment = self.experiment
        players, count = Players(experiment, policies), episodes or experiment.eval.episodes
        return play_with(players, count, experiment.seed, stream="select").metrics

    def saved_policies(self) -> Tree:
        return {name: x for name, x in self.policies().items() if not isinstance(x, str)}

    def snapshot(self) -> Tree:
        """The small part of a checkpoint."""
        learner = self.learner.state()
        _check_finite(learner, self.step)
        policies = self.saved_policies()
        return {
            "step": self.step,
            "policies": policies,
            "learner": learner,
            "opposed": self.opposed,
            "sides": self.contest.sides,
        }

    def experience(self) -> Tree:
        """The rest, which only `last` holds."""
        return {
            "learner": self.learner.experience(),
            "windows": self.windows.state(),
            "contest": self.contest.state(),
        }

    def close(self) -> None:  # noqa: B027 (most hold nothing)
        """End any processes."""

    def _load(self, tree: Tree) -> None:
        self.step, self.opposed = tree["step"], tree.get("opposed", False)
        self.sampling = {x for x in self.learner.policies if tree["policies"][x].get("sample")}
        self.masked = {x for x in self.learner.policies if tree["policies"][x].get("masked")}
        self.learner.load_state(tree["learner"])
        if experience := tree.get("experience"):
            self.learner.load_experience(experience["learner"])
            self.windows.values = experience["windows"]
        contest = tree.get("experience", {}).get("contest", {})
        self.contest.load_state(contest, self.step, tree.get("sides", []))

    def _adopt_initial_weights(self) -> None:
        if self.experiment.train.init:
            folder, which = Run.split(self.experiment.train.init)
            source = Run.open(folder)
            tree = source.read(source.find(which), ["policies", "learner"])
            self.learner.adopt(tree["policies"], tree["learner"])


def _check_finite(learner: Tree, step: int) -> None:
    """Not only weights: an optimiser's moment that overflows ends all learning in silence."""
    for group, arrays in learner["groups"].items():
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise RunError(
                    f"The learner of '{group}' holds NaN or infinity in {name} at step {step:,}."
                )
