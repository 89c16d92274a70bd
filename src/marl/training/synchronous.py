"""Everything that changes as a run trains: the worlds, the learner and the scores so far."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch

from marl.algorithms.choice import make_learner
from marl.algorithms.learner import Learner, Pace
from marl.config.experiment import Experiment
from marl.config.layers import Layer, merge, overlay
from marl.config.load import to_values, validate
from marl.core.device import generator_states, load_generator_states
from marl.core.errors import RunError, UserError, blaming, notice
from marl.core.seeds import action_generator, stream_seeds
from marl.core.signals import interruptible
from marl.core.spaces import Array, any_of
from marl.envs.contract import Environment, newly_masked
from marl.envs.finite import check_views
from marl.envs.registry import make_environment
from marl.evaluation.drivers import Driver
from marl.evaluation.episodes import Tally
from marl.evaluation.matches import Metrics
from marl.evaluation.players import find_policy, make_driver
from marl.runs.checkpoint import Tree
from marl.runs.migrations import with_mask_columns
from marl.training.pool import Pool
from marl.training.trainer import RecoverableError, Trainer

T = TypeVar("T")
FEWEST_EPISODES = 16  # in which to look for rivals


class SynchronousTrainer(Trainer):
    """Worlds that step together in this process."""

    learner: Learner[Any]
    drivers: dict[str, Driver]
    pool: Pool | None

    def __init__(
        self,
        experiment: Experiment,
        env: Environment,
        device: torch.device,
        tree: Tree | None = None,
    ) -> None:
        super().__init__(experiment, env, device)
        # A frozen policy is copied into checkpoints, so the run it came from may go.
        saved = tree["policies"] if tree else {}
        self.fixed = {
            name: saved.get(name) or find_policy(group.policy, name, env, experiment.env).source
            for name, group in experiment.groups.items()
            if group.policy
        }
        self.generator = action_generator(experiment.seed)
        learning = {name: group for name, group in env.groups.items() if name not in self.fixed}
        if not learning:
            raise UserError("groups: every group follows a fixed policy, so nothing would learn.")
        settings = {name: experiment.algorithm_of(name) for name in learning}
        train = experiment.train
        pace = Pace(train.warmup, train.steps_per_update, random_warmup=not train.init)
        self.learner = make_learner(learning, settings, experiment.replay, pace, env.worlds, device)
        self.env_changes: Layer = {}  # by callbacks
        self.learning = False  # the latest step's updates are not all made
        self._enter(env, step=0)
        if tree:
            self._load(tree)
        else:
            self._adopt_initial_weights()

    def advance(self) -> None:
        """Step every world once, then make the updates that have fallen due."""
        if self.step >= self.contest.due:
            self._follow_contest()
        env, learner, pool = self.env, self.learner, self.pool
        self.masked |= newly_masked(env)
        actions = learner.act(pool.for_learner() if pool else env.views, self.step)
        if pool:
            pool.take_over(actions)
        for name, driver in self.drivers.items():
            actions[name] = driver.act()
        finished = self._move_worlds(self.tally.step, actions)
        learner.observe(env.views, env.done)
        self.step, self.learning = self.step + env.worlds, True
        if any_of(env.done):
            if pool:  # the figures of training are those of the policies as they are now
                finished = {name: x[pool.live[env.done]] for name, x in finished.items()}
                pool.restart(env.done, self.generator)
            self.windows.extend(finished)
            self.contest.note(finished)
            for driver in self.drivers.values():
                driver.restart(env.done)
            self._move_worlds(env.restart, env.done)
            self._move_worlds(check_views, env)
        self.catch_up()

    def catch_up(self) -> None:
        if self.learning:
            self.learner.learn(self.step)
            self.learning = False

    def change_env(self, changes: Layer) -> None:
        wanted = merge(self.env_changes, changes)
        settings = validate(overlay(to_values(self.experiment), {"env": wanted})).env
        if (wanted := settings.model_dump(mode="json", include=set(wanted))) == self.env_changes:
            return
        env = make_environment(settings, settings.worlds, "train")
        if (env.groups, env.worlds) != (self.env.groups, self.env.worlds):
            env.close()
            raise UserError(f"change_env: {changes} would change the worlds' number or spaces.")
        self.env.close()
        self.env_changes = wanted
        self._enter(env, self.step)

    def snapshot(self) -> Tree:
        return super().snapshot() | ({"env_changes": self.env_changes} if self.env_changes else {})

    def experience(self) -> Tree:
        return super().experience() | {
            "learning": self.learning,
            "worlds": self._world_arrays() if self.worlds_whole else None,
            "torch": generator_states(self.device),
            "generator": self.generator.bit_generator.state,
            "pool": self.pool and self.pool.state(),
        }

    def close(self) -> None:
        self.env.close()

    def _follow_contest(self) -> None:
        contest, algorithms = self.contest, self.learner.algorithms
        if not contest.sides:
            episodes = len(self.experiment.env.fixed_episodes())
            episodes = episodes or max(self.experiment.eval.episodes, FEWEST_EPISODES)

            def play(at_random: Collection[str]) -> Metrics:
                policies = self.policies(sampling=set()) | dict.fromkeys(at_random, "random")
                return _recoverably(partial(self.play, episodes=episodes), policies)

            contest.look(self.step, play)
        if contest.sides:
            if not contest.past and self.experiment.log.progress:
                sides = " against ".join(" and ".join(side) for side in contest.sides)
                notice(f"This is a contest of {sides}. Each side has a best policy of its own.")
            contest.keep(self.step, {x: own.saved_policy() for x, own in algorithms.items()})
            self.pool = self.pool or self._new_pool()

    def _new_pool(self) -> Pool | None:
        share, taped = self.experiment.train.pool, not self.experiment.algorithm.eager
        return Pool(self.contest, self.env, share, taped) if share and self.contest.past else None

    def _enter(self, env: Environment, step: int) -> None:
        """Begin new episodes in these worlds. Adding the step gives ones that are yet unseen."""
        self.env, self.tally, self.worlds_whole = env, Tally(env), True
        taped = not self.experiment.algorithm.eager
        self.drivers = {
            name: make_driver(env, name, source, self.generator, taped=taped)
            for name, source in self.fixed.items()
        }
        self.pool = self._new_pool()
        env.privileged_is_read = any(
            x.settings.privileged for x in self.learner.algorithms.values()
        )
        seeds = stream_seeds(self.experiment.seed, "train", env.worlds) + np.uint64(step)
        self._move_worlds(env.reset, seeds)
        self._move_worlds(check_views, env)
        if step:
            self.learner.restart(np.ones(env.worlds, np.bool_))

    def _move_worlds(self, move: Callable[[Any], T], argument: Any) -> T:
        """If the environment fails or is abandoned, only its episodes under way are lost."""
        self.worlds_whole = False
        result = _recoverably(move, argument)
        self.worlds_whole = True
        return result

    def _world_arrays(self) -> dict[str, Array] | None:
        """The live arrays of the episodes under way, or None if the environment has none."""
        if (state := self.env.state()) is None:
            return None
        parts: dict[str, Mapping[str, Array]] = {"env": state, "tally": self.tally.state()}
        parts |= {f"views/{name}": view.state() for name, view in self.env.views.items()}
        parts |= {f"drivers/{name}": driver.state() for name, driver in self.drivers.items()}
        return {f"{part}/{name}": x for part, arrays in parts.items() for name, x in arrays.items()}

    def _load(self, tree: Tree) -> None:
        self.change_env(tree.get("env_changes", {}))
        if experience := tree.get("experience"):
            ring, replay = experience["learner"]["replay"]["ring"], self.learner.replay
            groups = {name: layout.group for name, layout in replay.layouts.items()}
            ring["table"] = with_mask_columns(ring["table"], replay.ring.fields, groups)
        super()._load(tree)
        if not experience:
            self._enter(self.env, self.step)
            return
        load_generator_states(experience["torch"], self.device)
        self.generator.bit_generator.state = experience["generator"]
        self.learning = experience.get("learning", False)
        self.pool = self._new_pool()
        if self.pool:
            self.pool.load_state(experience["pool"])
        stored, arrays = experience["worlds"], self._world_arrays()
        if not (stored and arrays):
            cause = "were stopped in mid-step" if arrays else "cannot be saved"
            notice(f"This environment's worlds {cause}, so their episodes start again.")
            self._enter(self.env, self.step)
            return
        for name in arrays.keys() & stored.keys():  # what an older run lacks stays as it starts
            if arrays[name].shape != stored[name].shape:
                raise UserError(
                    f"The environment has changed since the run was saved: {name} was"
                    f" {stored[name].shape}, and is {arrays[name].shape}."
                )
            arrays[name][...] = stored[name]


def _recoverably(play: Callable[[Any], T], argument: Any) -> T:
    try:
        with interruptible(), blaming("The environment"):
            return play(argument)
    except RunError as error:
        raise RecoverableError(str(error)) from error.__cause__
