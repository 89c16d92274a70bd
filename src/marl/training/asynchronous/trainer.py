"""The trainer's side: it deals out episodes in rounds, and keeps the score."""

from collections import Counter
from copy import deepcopy
from multiprocessing.connection import wait
from typing import Any

import torch

from marl.algorithms.by_group import AlgorithmsByGroup
from marl.algorithms.on_policy.a3c import A3c
from marl.algorithms.registry import ALGORITHMS
from marl.config.experiment import Experiment
from marl.core.errors import RunError, UserError, suggest
from marl.core.processes import Worker, WorkerPool
from marl.core.signals import Abandoned, interruptible
from marl.envs.contract import Environment
from marl.runs.checkpoint import Tree
from marl.training.asynchronous.worker import Report, serve
from marl.training.trainer import RecoverableError, Trainer


class AsynchronousTrainer(Trainer):
    """No episode is under way between rounds, so there are no worlds to save."""

    def __init__(
        self,
        experiment: Experiment,
        env: Environment,  # for its spaces alone: each worker makes its own
        device: torch.device,
        tree: Tree | None = None,
    ) -> None:
        super().__init__(experiment, env, device)
        if len(env.groups) > 1 or experiment.groups:
            raise UserError("algorithm.name: A3C trains a single group, and takes no `groups`.")
        ((self.group, spaces),) = env.groups.items()
        build = ALGORITHMS.implementation(experiment.algorithm.name)
        self.algorithm: A3c = build(experiment.algorithm, spaces, 0, 1, device)
        self._check_names()
        self.learner = AlgorithmsByGroup({self.group: self.algorithm}, device)
        if tree:
            self._load(tree)
        else:
            self._adopt_initial_weights()
        arguments = (
            self.algorithm.share_memory(),
            experiment.env,
            experiment.seed,
            experiment.replay.finite_horizon,
        )
        self.pool = WorkerPool(
            serve, [arguments] * self.algorithm.settings.workers, "An A3C worker"
        )

    def advance(self) -> None:
        """Play one round."""
        before = deepcopy(self.learner.state())
        try:
            with interruptible():
                reports = self._play_round()
        except (RunError, Abandoned) as error:
            self.close()  # first, so that no worker writes over what is restored
            self.learner.load_state(before)
            if isinstance(error, Abandoned):
                raise
            raise RecoverableError(str(error)) from error
        for report in reports:
            self.step += report.steps
            self.masked |= report.masked
            self.windows.extend(report.metrics)
            self.learner.updates += len(report.losses)
            for losses in report.losses:
                tensors = {name: torch.tensor(loss) for name, loss in losses.items()}
                self.learner.note_losses(self.group, tensors)
        decisions = sum((report.decisions for report in reports), Counter[str]())
        valid = sum((report.valid for report in reports), Counter[str]())
        self.algorithm.end_round(valid.total() / max(1, decisions.total()))

    def close(self) -> None:
        self.pool.close()

    def _play_round(self) -> list[Report]:
        """Each episode goes to the first worker that is free."""
        first = int(self.algorithm.episodes)
        waiting = list(range(first, first + self.algorithm.settings.round))
        free, reports = list(self.pool.workers), list[Report]()
        busy: dict[Any, Worker] = {}  # by their pipes
        while waiting or busy:
            while waiting and free:
                worker = free.pop()
                worker.send((waiting.pop(0), self.step))
                busy[worker.pipe] = worker
            for pipe in wait(busy):
                free.append(busy.pop(pipe))
                reports.append(free[-1].receive())
        return reports

    def _check_names(self) -> None:
        settings, kinds = self.algorithm.settings, self.env.decisions(self.group)
        scripted = self.experiment.env.scripted_policies
        for key, name in (("guide", settings.guide), ("expert", settings.expert)):
            if name and name not in scripted:
                hint = suggest(name, scripted) if scripted else "This environment has none."
                raise UserError(f"algorithm.{key}: '{name}' is not a scripted policy. {hint}")
        for kind in settings.guidance.keys() - kinds.keys():
            hint = suggest(kind, kinds)
            raise UserError(f"algorithm.guidance: '{kind}' is not a kind of decision. {hint}")
