"""One update of every learning group on one batch. It never reads a value back from the device."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from marl.algorithms.base import Algorithm
from marl.algorithms.settings import AlgorithmSettings
from marl.batch import Moment, Transitions
from marl.spaces import Group


class Outcome(NamedTuple):
    losses: dict[str, Tensor]  # by name: "critic", and more when the actor was updated
    values: Tensor  # [twin, agent, row], from before the update
    target: Tensor  # [agent, row]


def update(
    algorithms: Mapping[str, Algorithm], batch: Mapping[str, Transitions], number: int, step: int
) -> dict[str, Outcome]:
    """Fit each critic to its targets, then improve the actors that are due at update `number`."""
    batch = {name: _normalized(algorithms[name], part) for name, part in batch.items()}
    now = {name: part.now for name, part in batch.items()}
    after = {name: part.next for name, part in batch.items()}
    taken = {name: part.action for name, part in batch.items()}
    with torch.no_grad():
        next_choices = {name: algorithms[name].choose_next(after[name]) for name in batch}
    next_actions = {name: choice.action for name, choice in next_choices.items()}

    outcomes, features = {}, {}
    for name, algorithm in algorithms.items():
        next_context = context(name, algorithm.settings, after, next_actions)
        target = algorithm.target(batch[name], next_choices[name], next_context)
        features[name] = algorithm.critic.features(now[name])
        replayed = context(name, algorithm.settings, now, taken)
        values = algorithm.critic(features[name], taken[name], replayed)
        loss = algorithm.update_critic(values, target, batch[name].weight, step)
        outcomes[name] = Outcome({"critic": loss}, values.detach(), target)

    due = [name for name in batch if (number + 1) % algorithms[name].settings.actor_every == 0]
    choices = {name: algorithms[name].choose(now[name]) for name in batch} if due else {}
    intended = {name: choice.action.detach() for name, choice in choices.items()}

    def score(name: str, action: Tensor, jointly: bool) -> Tensor:
        algorithm, actions = algorithms[name], intended | ({name: action} if jointly else {})
        current = context(name, algorithm.settings, now, actions)
        values: Tensor = algorithm.critic(features[name].detach(), action, current)
        return values

    for name in due:
        algorithm, choice, losses = algorithms[name], choices[name], outcomes[name].losses
        values = score(name, choice.action, jointly=False)
        losses["actor"] = algorithm.update_actor(values, choice, batch[name], step)
        losses |= algorithm.regularize(batch[name], partial(score, name, jointly=True), step)
        algorithm.move_targets(algorithm.settings.tau)
    return outcomes


def context(
    name: str,
    settings: AlgorithmSettings,
    moments: Mapping[str, Moment],
    actions: Mapping[str, Tensor],
) -> list[Tensor]:
    """What each of a group's critics sees besides its own agent's observation and action."""
    parts = [moments[name].privileged] if settings.privileged else []
    for other, moment in moments.items() if settings.critic == "central" else ():
        agents, rows = moment.active.shape
        if other == name and agents == 1:
            continue
        pairs = torch.cat([moment.observation, actions[other]], -1) * moment.active[..., None]
        joint, width = pairs.transpose(0, 1).reshape(rows, -1), pairs.shape[-1]
        if other == name:
            # Each agent sees its teammates from the next one round, so one critic can serve all.
            windows = joint.repeat(1, 2).unfold(1, (agents - 1) * width, width)
            joint = windows[:, 1 : agents + 1].transpose(0, 1)
        parts.append(joint)
    return parts


def context_size(name: str, settings: AlgorithmSettings, groups: Mapping[str, Group]) -> int:
    others = sum(
        (group.size - (other == name)) * (group.observation_size + group.action_size)
        for other, group in groups.items()
    )
    return (
        settings.privileged * groups[name].privileged_size + (settings.critic == "central") * others
    )


def _normalized(algorithm: Algorithm, batch: Transitions) -> Transitions:
    if not algorithm.settings.normalize:
        return batch
    now, after = (x.with_observations(algorithm.policy.normalizer) for x in (batch.now, batch.next))
    return batch._replace(now=now, next=after)
