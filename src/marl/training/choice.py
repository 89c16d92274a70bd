"""Setting up the trainer that an experiment needs: its device, its worlds and its kind."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import torch

from marl.algorithms.choice import update_work
from marl.config.experiment import Experiment
from marl.config.layers import Layer
from marl.core.device import CPU, choose_device, fall_back, require_gpu_memory, seeded_torch
from marl.core.errors import GpuFullError, UserError
from marl.envs.contract import Environment
from marl.envs.registry import MANY_WORLDS, check_memory, make_environment
from marl.runs.checkpoint import Tree
from marl.training.asynchronous import AsynchronousTrainer
from marl.training.many_worlds import check_length, check_room
from marl.training.survey import settle
from marl.training.synchronous import SynchronousTrainer
from marl.training.trainer import Trainer

SPARE_BYTES = 1 << 30  # that `auto` wants left on a GPU, for updates and CUDA's own libraries


@contextmanager
def open_trainer(experiment: Experiment, tree: Tree | None) -> Iterator[Trainer]:
    """At step 0, or where a checkpoint's tree left off. The tree is emptied, to free its arrays."""
    if experiment.algorithm.asynchronous and experiment.device == "cuda":
        raise UserError("device: A3C's workers share their parameters on the CPU. Use device=cpu.")
    device = choose_device("cuda") if experiment.device == "cuda" else CPU
    if experiment.env.worlds > MANY_WORLDS:
        check_memory(experiment.env, experiment.env.worlds, "train")
        if not tree:
            check_length(experiment)
    worked_out: Layer = {}
    may_choose = experiment.device == "auto" and not experiment.algorithm.asynchronous
    if may_choose and torch.cuda.is_available():
        with _settled(experiment, 1, CPU, tree) as (sample, experiment, worked_out):
            learning = {x: experiment.algorithm_of(x) for x in experiment.learning(sample.groups)}
            work = update_work(sample.groups, learning, experiment.env.worlds)
        device = choose_device("auto", work)
    with ExitStack() as stack:
        trainer = None
        try:
            trainer = stack.enter_context(_trainer_on(device, experiment, tree))
        except (GpuFullError, torch.OutOfMemoryError) as error:
            if not may_choose or device == CPU:
                raise
            reason = str(error)
        if trainer is None:  # only now, as the error held on to what had been put on the GPU
            trainer = stack.enter_context(_trainer_on(fall_back(reason), experiment, tree))
        trainer.worked_out |= worked_out
        if tree:
            tree.clear()
        yield trainer


@contextmanager
def _trainer_on(
    device: torch.device, experiment: Experiment, tree: Tree | None
) -> Iterator[Trainer]:
    if experiment.env.worlds > MANY_WORLDS:
        with _settled(experiment, 1, CPU, tree) as (sample, settled, _):
            check_room(settled, sample, device)
    kind = AsynchronousTrainer if experiment.algorithm.asynchronous else SynchronousTrainer
    with (
        _settled(experiment, experiment.env.worlds, device, tree) as (env, settled, worked_out),
        closing(kind(settled, env, device, tree)) as trainer,
    ):
        if experiment.device == "auto" and device != CPU:
            require_gpu_memory(SPARE_BYTES, "beside replay, updates")
        trainer.worked_out = worked_out
        yield trainer


@contextmanager
def _settled(
    experiment: Experiment, worlds: int, device: torch.device, tree: Tree | None
) -> Iterator[tuple[Environment, Experiment, Layer]]:
    """Some of a run's worlds, with what `settle` gives, while torch is seeded for that run."""
    with (
        seeded_torch(experiment.seed, experiment.threads, device),
        closing(make_environment(experiment.env, worlds, "train")) as env,
    ):
        if env.flaw and not tree:  # a stored run still goes on
            raise UserError(env.flaw)
        yield env, *settle(experiment, env)
