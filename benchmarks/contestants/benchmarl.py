"""BenchMARL and its simulator, VMAS, with no logger, evaluation or checkpoint."""

import os
import tempfile
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import vmas
from benchmarl.algorithms import MaddpgConfig, MasacConfig, QmixConfig
from benchmarl.environments import VmasTask
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

from benchmarks import work
from benchmarks.timing import Trial, milliseconds, rate

FOLDER = tempfile.TemporaryDirectory()  # an experiment always writes its config
ALGORITHMS = {"maddpg": MaddpgConfig, "masac": MasacConfig, "qmix": QmixConfig}
ITERATION = work.TRAINING_WORLDS * work.EPISODE_STEPS  # steps collected between rounds of updates


def simulator(scenario: str) -> Trial:
    """VMAS alone, with the bodies that mpe2 has. All the worlds restart at once."""
    bodies = {"simple_tag": {"num_good_agents": 1, "num_adversaries": 3, "num_landmarks": 2}}
    env = vmas.make_env(scenario, work.WORLDS, seed=0, **bodies.get(scenario, {}))
    actions = [env.get_random_actions() for _ in range(work.EPISODE_STEPS)]

    def episode() -> None:
        with torch.no_grad():
            env.reset()
            for action in actions:
                env.step(action)

    return rate(episode, work.EPISODE_STEPS * work.WORLDS)


def update(algorithm: str, batch: int) -> Trial:
    """It samples, steps every critic's and actor's optimiser, and moves the targets."""
    experiment = _experiment(
        algorithm, off_policy_train_batch_size=batch, off_policy_n_optimizer_steps=1
    )
    _iterate(experiment)
    (group,) = experiment.group_map
    return milliseconds(partial(experiment._optimizer_loop, group))


def training(algorithm: str) -> Trial:
    return rate(partial(_iterate, _experiment(algorithm)), ITERATION)


def first_step() -> None:
    """Start training, and end the process as soon as every world has stepped once."""
    experiment = _experiment("maddpg", off_policy_collected_frames_per_batch=work.TRAINING_WORLDS)
    next(iter(experiment.collector))
    FOLDER.cleanup()
    os._exit(0)


def _experiment(algorithm: str, **changes: Any) -> Any:
    task = VmasTask.SIMPLE_SPREAD.get_from_yaml()
    task.config |= {"n_agents": work.AGENTS, "max_steps": work.EPISODE_STEPS}
    config = replace(
        ExperimentConfig.get_from_yaml(),
        loggers=[],  # the default ones use the network
        create_json=False,
        evaluation=False,
        render=False,
        save_folder=FOLDER.name,
        evaluation_episodes=1,
        max_n_frames=10**9,
        gamma=0.9,
        clip_grad_val=None,
        share_policy_params=False,
        off_policy_n_envs_per_worker=work.TRAINING_WORLDS,
        off_policy_collected_frames_per_batch=ITERATION,
        off_policy_n_optimizer_steps=ITERATION // work.STEPS_PER_UPDATE,
        off_policy_train_batch_size=work.BATCH,
        off_policy_memory_size=work.CAPACITY,
    )
    learner = ALGORITHMS[algorithm].get_from_yaml()
    if hasattr(learner, "share_param_critic"):
        learner = replace(learner, share_param_critic=False)
    model = replace(
        MlpConfig.get_from_yaml(), num_cells=work.HIDDEN, activation_class=torch.nn.ReLU
    )
    experiment = Experiment(task, learner, model, 1, replace(config, **changes))
    experiment.close = lambda: None  # its loop closes it on leaving, and is entered again here
    return experiment


def _iterate(experiment: Any) -> None:
    """One pass of its own training loop. `run` would also seed the generators afresh."""
    experiment.config.max_n_iters = experiment.n_iters_performed + 1
    experiment._collection_loop()
