"""Training in rounds of whole episodes, which worker processes play on shared parameters."""

from contextlib import closing
from copy import deepcopy
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import torch
from torch import nn

from marl.algorithms.a3c.algorithm import A3c
from marl.algorithms.a3c.player import Player
from marl.algorithms.by_group import AlgorithmsByGroup
from marl.algorithms.choice import make_algorithms
from marl.config.experiment import Experiment
from marl.core.device import CPU, seeded_torch
from marl.core.errors import RunError, UserError, blaming
from marl.core.processes import Worker, WorkerPool
from marl.core.seeds import episode_seed
from marl.core.signals import Abandoned, interruptible
from marl.core.spaces import Array
from marl.envs.contract import Environment, newly_masked
from marl.envs.finite import check_views
from marl.envs.registry import make_environment
from marl.envs.settings import EnvSettings
from marl.evaluation.episodes import Tally
from marl.runs.checkpoint import Tree
from marl.training.trainer import RecoverableError, Trainer


class Report(NamedTuple):
    steps: int
    metrics: dict[str, Array]  # a demonstration has none
    losses: list[dict[str, float]]  # for each update
    masked: set[str]  # as `Trainer.masked`
    decisions: int  # the policy's
    valid: int  # those in which its likeliest action was valid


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
        (self.group,) = env.groups
        algorithms = make_algorithms(env.groups, {self.group: experiment.algorithm}, 1, device)
        self.algorithm: A3c = algorithms[self.group]
        settings = self.algorithm.settings
        settings.check_names(experiment.env.scripted_policies, env.decisions(self.group))
        self.learner = AlgorithmsByGroup(algorithms, device)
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
        self.pool = WorkerPool(serve, [arguments] * settings.workers, "An A3C worker")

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
        decisions = sum(report.decisions for report in reports)
        self.algorithm.end_round(sum(report.valid for report in reports) / max(1, decisions))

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


def serve(
    pipe: Connection, algorithm: A3c, settings: EnvSettings, seed: int, finite_horizon: bool
) -> None:
    """A worker. The algorithm's tensors lie in shared memory, so each update reaches them all."""
    if scale := algorithm.reward_scale:
        scale.returns = nn.Buffer(scale.returns.clone())  # but for these, which are its episodes'
    with seeded_torch(seed, 1, CPU), closing(make_environment(settings, 1, "train")) as env:
        pipe.send("ready")
        while True:
            episode, step = pipe.recv()
            pipe.send(play(algorithm, env, seed, episode, step, finite_horizon))


def play(
    algorithm: A3c,
    env: Environment,
    seed: int,
    episode: int,
    step: int,
    finite_horizon: bool = False,
) -> Report:
    ((group, view),) = env.views.items()
    with blaming("The environment"):
        env.reset(episode_seed(seed, "train", episode))
    check_views(env)
    decisions, script = partial(env.decisions, group), lambda x: env.scripted_actions(x, group)
    player = Player(algorithm, view, decisions, script, seed, episode)
    tally, masked = Tally(env), set[str]()
    while True:
        actions = player.act()
        masked |= newly_masked(env)
        metrics = tally.step({group: actions[None]})
        player.observe(env.done, finite_horizon, step)
        if env.done[0]:
            metrics = {} if player.expert else metrics | player.valid_rates()
            counts = player.decided.total(), player.valid.total()
            return Report(player.steps, metrics, player.losses, masked, *counts)
