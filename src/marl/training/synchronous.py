"""Everything that changes as a run trains: the worlds, the learner and the scores so far."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from marl.algorithms.choice import Learner, Pace, make_learner
from marl.config.experiment import Experiment
from marl.core.device import generator_states, load_generator_states
from marl.core.errors import UserError, notice
from marl.core.seeds import action_generator, stream_seeds
from marl.core.spaces import Array
from marl.envs.contract import Environment
from marl.envs.finite import check_views
from marl.evaluation.episodes import Tally
from marl.evaluation.players import find_policy, make_driver
from marl.runs.checkpoint import Tree
from marl.training.trainer import Trainer


class SynchronousTrainer(Trainer):
    """Worlds that step together in this process."""

    learner: Learner[Any]

    def __init__(
        self,
        experiment: Experiment,
        env: Environment,
        device: torch.device,
        tree: Tree | None = None,
    ) -> None:
        super().__init__(experiment, env)
        self.device = device
        # A frozen policy is copied into checkpoints, so the run it came from may go.
        saved = tree["policies"] if tree else {}
        self.fixed = {
            name: saved.get(name) or find_policy(group.policy, name, env, experiment.env)
            for name, group in experiment.groups.items()
            if group.policy
        }
        self.generator = action_generator(experiment.seed)
        self.drivers = {
            name: make_driver(env, name, source, self.generator)
            for name, source in self.fixed.items()
        }
        learning = {name: group for name, group in env.groups.items() if name not in self.fixed}
        if not learning:
            raise UserError("groups: every group follows a fixed policy, so nothing would learn.")
        settings = {name: experiment.algorithm_of(name) for name in learning}
        train = experiment.train
        pace = Pace(train.warmup, train.steps_per_update, random_warmup=not train.init)
        self.learner = make_learner(learning, settings, experiment.replay, pace, env.worlds, device)
        self.tally = Tally(env)
        env.reset(stream_seeds(experiment.seed, "train", env.worlds))
        check_views(env)
        if tree:
            self._load(tree)
        else:
            self._adopt_initial_weights()

    def advance(self) -> None:
        """Step every world once, then make the updates that have fallen due."""
        env, learner = self.env, self.learner
        actions = learner.act(env.views, self.step)
        env.step(actions | {name: driver.act() for name, driver in self.drivers.items()})
        self.windows.extend(self.tally.count_step())
        learner.observe(env.views, env.done)
        if env.done.any():
            for driver in self.drivers.values():
                driver.restart(env.done)
            env.restart(env.done)
            check_views(env)
        self.step += env.worlds
        learner.learn(self.step)

    def experience(self) -> Tree:
        return super().experience() | {
            "worlds": self._world_arrays(),
            "torch": generator_states(self.device),
            "generator": self.generator.bit_generator.state,
        }

    def _world_arrays(self) -> dict[str, Array] | None:
        """The live arrays of the episodes under way, or None if the environment has none."""
        if (state := self.env.state()) is None:
            return None
        parts: dict[str, Mapping[str, Array]] = {"env": state, "tally": self.tally.state()}
        parts |= {f"views/{name}": vars(view) for name, view in self.env.views.items()}
        parts |= {f"drivers/{name}": driver.state() for name, driver in self.drivers.items()}
        return {f"{part}/{name}": x for part, arrays in parts.items() for name, x in arrays.items()}

    def _load(self, tree: Tree) -> None:
        super()._load(tree)
        experience = tree.get("experience")
        if experience:
            load_generator_states(experience["torch"], self.device)
            self.generator.bit_generator.state = experience["generator"]
        if experience and (arrays := self._world_arrays()):
            for name, array in arrays.items():
                array[...] = experience["worlds"][name]
            return
        if experience:
            notice("This environment's worlds cannot be saved, so their episodes start again.")
        # Adding the step gives episodes that the run has not seen.
        seeds = stream_seeds(self.experiment.seed, "train", self.env.worlds)
        self.env.reset(seeds + np.uint64(self.step))
        self.learner.restart(np.ones(self.env.worlds, np.bool_))
