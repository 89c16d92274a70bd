"""Building the algorithms that a config names, and the learner that their settings ask for."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch

from marl.algorithms.context import context_size
from marl.algorithms.footprint import require_room_to_train
from marl.algorithms.learner import Learner, Pace
from marl.algorithms.registry import ALGORITHMS
from marl.algorithms.settings import AlgorithmSettings
from marl.core.errors import UserError
from marl.core.registry import import_object
from marl.core.spaces import Group
from marl.replay.settings import ReplaySettings

PASSES = 5  # through each weight: for the target, forwards and twice backwards, and for the actor


def make_learner(
    groups: Mapping[str, Group],
    settings: Mapping[str, AlgorithmSettings],
    replay: ReplaySettings,
    pace: Pace,
    worlds: int,
    device: torch.device,
) -> Learner[Any]:
    first, *others = settings.values()
    for own in settings.values():
        if own.asynchronous:
            name = own.name.upper()
            raise UserError(f"groups: {name} trains a whole run. Choose it with algorithm.name.")
    for own in others:
        if own.learner != first.learner:
            raise UserError(
                f"groups: {first.name} and {own.name} cannot learn in one run, as they learn in"
                " different ways, such as on-policy and off-policy."
            )
    algorithms = make_algorithms(groups, settings, worlds, device)
    learner: Learner[Any] = import_object(first.learner)(algorithms, replay, pace, worlds, device)
    return learner


def make_algorithms(
    groups: Mapping[str, Group],
    settings: Mapping[str, AlgorithmSettings],
    worlds: int,
    device: torch.device,
) -> dict[str, Any]:
    require_room_to_train(groups, settings, worlds, device)
    return {
        name: ALGORITHMS.implementation(own.name)(
            own, groups[name], context_size(name, own, groups), worlds, device
        )
        for name, own in settings.items()
    }


def update_work(
    groups: Mapping[str, Group], settings: Mapping[str, AlgorithmSettings], worlds: int
) -> float:
    """Roughly how many multiply-adds the dense layers take in one update of these groups."""
    learning, work = {name: groups[name] for name in settings}, 0.0
    for name, own in settings.items():
        group = groups[name]
        actor = [group.observation_size, *own.hidden]
        seen = group.observation_size + own.critic_sees_actions * group.action_size
        critic = [seen + context_size(name, own, learning), *own.hidden]
        weights = sum(a * b for sizes in (actor, critic) for a, b in pairwise(sizes))
        work += PASSES * weights * group.size * own.rows_in_update(worlds)
    return work
