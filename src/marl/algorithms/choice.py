"""Learners connect algorithms to the training loop: off-policy by replay, on-policy by rollouts."""

from collections.abc import Mapping
from typing import Any

import torch

from marl.algorithms.context import context_size
from marl.algorithms.learner import Learner
from marl.algorithms.off_policy.learner import OffPolicyLearner, Pace
from marl.algorithms.on_policy.learner import OnPolicyLearner
from marl.algorithms.registry import ALGORITHMS
from marl.algorithms.settings import A3cSettings, AlgorithmSettings, OffPolicySettings
from marl.core.errors import UserError
from marl.core.spaces import Group
from marl.replay.settings import ReplaySettings

__all__ = ["Learner", "Pace", "make_learner"]


def make_learner(
    groups: Mapping[str, Group],
    settings: Mapping[str, AlgorithmSettings],
    replay: ReplaySettings,
    pace: Pace,
    worlds: int,
    device: torch.device,
) -> Learner[Any]:
    if any(isinstance(own, A3cSettings) for own in settings.values()):
        raise UserError("groups: A3C trains a whole run. Choose it with algorithm.name.")
    off_policy = {isinstance(own, OffPolicySettings) for own in settings.values()}
    if len(off_policy) > 1:
        raise UserError("groups: on-policy and off-policy algorithms cannot learn in one run.")
    algorithms = {
        name: ALGORITHMS.implementation(own.name)(
            own, groups[name], context_size(name, own, groups), worlds, device
        )
        for name, own in settings.items()
    }
    if off_policy.pop():
        return OffPolicyLearner(algorithms, replay, pace, worlds, device)
    return OnPolicyLearner(algorithms, worlds, device)
