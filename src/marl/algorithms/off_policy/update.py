"""One off-policy update of every group, on one batch. It reads nothing back from the device."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from marl.algorithms.context import context
from marl.algorithms.off_policy.algorithm import OffPolicyAlgorithm
from marl.algorithms.off_policy.discrete import discrete_values
from marl.core.batch import Transitions


class Outcome(NamedTuple):
    losses: dict[str, Tensor]  # by name: "critic", and more when the actor was updated
    values: Tensor  # [twin, agent, row], from before the update
    target: Tensor  # [agent, row]


def update(
    algorithms: Mapping[str, OffPolicyAlgorithm],
    batch: Mapping[str, Transitions],
    due: Collection[str],
) -> dict[str, Outcome]:
    """Fit each critic to its targets, then improve the actors of the groups that are `due`."""
    batch = {name: algorithms[name].normalized(part) for name, part in batch.items()}
    now = {name: part.now for name, part in batch.items()}
    after = {name: part.next for name, part in batch.items()}
    taken = {name: part.action for name, part in batch.items()}
    with torch.no_grad():
        next_choices = {name: algorithms[name].choose_next(after[name]) for name in batch}
    next_actions = {name: choice.action for name, choice in next_choices.items()}

    outcomes, features = {}, {}
    for name, algorithm in algorithms.items():
        part, next_choice, factored = batch[name], next_choices[name], algorithm.settings.factored
        with torch.no_grad():
            critic = algorithm.target_critic
            next_context = context(name, algorithm.settings, after, next_actions)
            next_values = critic(critic.features(part.next), next_choice.action, *next_context)
            if factored:  # only the team's mean is fitted, so twins are compared by that
                next_values = _team_mean(next_values, part.next.active)
            target = part.reward + part.discount * algorithm.next_value(next_values, next_choice)
            if factored:
                target = _team_mean(target, part.now.active)
        features[name] = algorithm.critic.features(part.now)
        replayed = context(name, algorithm.settings, now, taken)
        values = algorithm.critic(features[name], part.action, *replayed)
        if factored:
            values = _team_mean(values, part.now.active)
        errors = algorithm.critic_loss(values, target)
        loss = algorithm.minimize(errors, part.weight, algorithm.critic_optimizers)
        outcomes[name] = Outcome({"critic": loss}, values.detach(), target)

    choices = {name: algorithms[name].choose(now[name]) for name in batch} if due else {}
    intended = {name: choice.action.detach() for name, choice in choices.items()}

    def score(name: str, action: Tensor, jointly: bool = True) -> Tensor:
        algorithm, actions = algorithms[name], intended | ({name: action} if jointly else {})
        seen, own = context(name, algorithm.settings, now, actions), features[name].detach()
        if algorithm.group.one_hot and not jointly:
            values = discrete_values(algorithm, own, choices[name], now[name].valid_actions, seen)
        else:
            values = algorithm.critic(own, action, *seen, frozen=True)
        if algorithm.settings.factored:  # the team's value, with the agent's own gradient
            values = values + (_team_mean(values, now[name].active) - values).detach()
        return values

    for name in due:
        algorithm, choice, part = algorithms[name], choices[name], batch[name]
        errors = algorithm.actor_loss(score(name, choice.action, jointly=False), choice, part)
        losses = outcomes[name].losses
        losses["actor"] = algorithm.minimize(errors, part.weight, {algorithm.actor_optimizer: 1})
        losses |= algorithm.after_actor_step(choice, part, partial(score, name))
        algorithm.move_targets(algorithm.settings.tau)
    return outcomes


def _team_mean(x: Tensor, active: Tensor) -> Tensor:
    """Put the active agents' mean in the place of each agent, in [..., agent, row]."""
    mean = (x * active).sum(-2, keepdim=True) / active.sum(0).clamp(min=1)
    return mean.expand_as(x).contiguous()
