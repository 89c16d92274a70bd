"""The gradient of a discrete actor.

A critic has only ever seen one-hot actions, so its slope between them means nothing, and an actor
that follows it can stick on one action. Instead, the critic values the agent's other actions too.
"""

from typing import Any

import torch
from torch import Tensor

from marl.algorithms.algorithm import ActorCritic
from marl.networks.heads import Choice, GumbelHead

# The expectation's gradient vanishes as a policy grows sure, so it could never change its mind.
# A better action is therefore pulled up as if it had this much more probability.
REVIVAL = 0.05


def discrete_values(
    algorithm: ActorCritic, features: Tensor, choice: Choice, valid: Tensor, context: list[Any]
) -> Tensor:
    """The values of a sampled action, with the gradient of their expectation under the policy."""
    head, action = algorithm.policy.head, choice.action.detach()
    assert isinstance(head, GumbelHead)
    with torch.no_grad():
        alternatives = head.alternatives(choice, valid)
        actions = [action, *(head.switch(action, x) for x in alternatives)]
        values, *instead = algorithm.critic.deviations(features, actions, *context)
        gains = torch.zeros_like(values)[..., None] * action  # [twin, agent, row, action]
        for alternative, value in zip(alternatives, instead, strict=True):
            gains = torch.addcmul(gains, alternative, (value - values)[..., None])
    log_shares = head.log_shares(choice.output, valid)
    # The clamp keeps the pull from invalid actions.
    pull = REVIVAL * log_shares.clamp(min=-100) * gains.clamp(min=0)
    expectation = (log_shares.exp() * gains + pull).sum(-1)
    return values + (expectation - expectation.detach())
