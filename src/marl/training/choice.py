"""Setting up the trainer that an experiment needs: its device, its worlds and its kind."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from marl.algorithms.choice import update_work
from marl.config.experiment import Experiment
from marl.core.device import choose_device, seeded_torch
from marl.core.errors import UserError
from marl.envs.registry import make_environment
from marl.runs.checkpoint import Tree
from marl.training.asynchronous.trainer import AsynchronousTrainer
from marl.training.survey import settle
from marl.training.synchronous import SynchronousTrainer
from marl.training.trainer import Trainer


@contextmanager
def open_trainer(experiment: Experiment, tree: Tree | None) -> Iterator[Trainer]:
    """At step 0, or where a checkpoint's tree left off. The tree is emptied, to free its arrays."""
    asynchronous = experiment.algorithm.asynchronous
    if asynchronous and experiment.device == "cuda":
        raise UserError("device: A3C's workers share their parameters on the CPU. Use device=cpu.")
    # `auto` starts from the CPU, and looks again once the size of the networks is known.
    device = choose_device("cuda" if experiment.device == "cuda" else "cpu")
    with ExitStack() as stack:
        stack.enter_context(seeded_torch(experiment.seed, experiment.threads, device))
        env = make_environment(experiment.env, experiment.env.worlds, "train")
        stack.enter_context(closing(env))
        if env.flaw and not tree:  # a stored run still goes on
            raise UserError(env.flaw)
        experiment, worked_out = settle(experiment, env)
        if experiment.device == "auto" and not asynchronous:
            fixed = [name for name, group in experiment.groups.items() if group.policy]
            learning = {x: experiment.algorithm_of(x) for x in env.groups if x not in fixed}
            device = choose_device("auto", update_work(env.groups, learning, env.worlds))
        kind = AsynchronousTrainer if asynchronous else SynchronousTrainer
        trainer = stack.enter_context(closing(kind(experiment, env, device, tree)))
        trainer.worked_out = worked_out
        if tree:
            tree.clear()
        yield trainer
