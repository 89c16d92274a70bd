"""BenchMARL on mpe2, with no logger or evaluation, as its own use the network and draw films.

The settings are those of its experiment, an `algorithm`, and the `hidden` sizes of ReLU networks.
"""

from dataclasses import replace
from typing import Any

import torch
from benchmarl.algorithms import algorithm_config_registry
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type

from benchmarks.contestants.mpe2 import make_world
from benchmarks.referee import Referee
from benchmarks.work import EPISODE_STEPS

GROUP = "agent"


class Spread(PettingZooClass):  # type: ignore[misc]
    """Its own task, which looks for the particle worlds where PettingZoo no longer has them."""

    def get_env_fun(self, seed: int, **_: Any) -> Any:
        return lambda: PettingZooWrapper(make_world("simple_spread"), return_state=True, seed=seed)


class Watch(Callback):  # type: ignore[misc]
    def on_train_end(self, *_: Any) -> None:
        referee.watch(self.experiment.total_frames, lambda: self.act)

    def act(self, seen: Any) -> Any:
        group = TensorDict({"observation": torch.tensor(seen)}, seen.shape[:2])
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            chosen = self.experiment.policy(TensorDict({GROUP: group}, seen.shape[:1]))
        return chosen[GROUP, "action"].numpy()


def make_experiment(
    seed: int, algorithm: str, hidden: list[int] | None = None, **changes: Any
) -> Any:
    learner = algorithm_config_registry[algorithm].get_from_yaml()
    model = MlpConfig.get_from_yaml()
    if hidden:
        model = replace(model, num_cells=hidden, activation_class=torch.nn.ReLU)
    quiet = {"loggers": [], "create_json": False, "evaluation": False, "render": False}
    config = replace(ExperimentConfig.get_from_yaml(), **quiet, **changes)
    task = Spread("SIMPLE_SPREAD", {"max_cycles": EPISODE_STEPS})
    return Experiment(task, learner, model, seed, config, callbacks=[Watch()])


if __name__ == "__main__":
    referee = Referee()
    experiment = make_experiment(referee.race.seed, **referee.race.settings)
    if not referee.race.rehearsal:  # it compiles nothing
        experiment.run()
    referee.finish()
