"""What a researcher looks at when a run disappoints. Measuring it changes nothing in the run."""

import math

import torch
from torch import Tensor

from marl.algorithms.algorithm import Algorithm
from marl.core.batch import Transitions
from marl.networks.heads import GreedyHead
from marl.networks.optimizer import Adam

SATURATED = 0.99  # of the way to a bound, or as the probability of one choice


def policy_figures(algorithm: Algorithm, batch: Transitions) -> dict[str, float]:
    """The entropy of the policy on a normalised batch, and the share of its saturated actions."""
    policy, valid = algorithm.policy, batch.now.valid_actions
    if isinstance(policy.head, GreedyHead):
        return {}
    output = policy.output(batch.now)
    best = policy.head.best(output, valid)
    if algorithm.group.one_hot:
        certainty = policy.head.log_likelihood(output, best, valid)  # type: ignore[union-attr]
        saturated = (certainty > math.log(SATURATED)).float()
    else:
        saturated = (best.abs() > SATURATED).float().mean(-1)
    figures = {"saturated_actions": saturated}
    if (log_probability := policy.head.sample(output, valid).log_probability) is not None:
        figures["entropy"] = -log_probability
    return means(figures, batch.weight)


def gradient_norms(algorithm: Algorithm) -> dict[str, float]:
    """Of one agent's network, as a root mean square over about the last thousand updates."""
    return {
        f"{name}_gradient_norm": optimizer.gradient_norm()
        for name in ("actor", "critic")
        if isinstance(optimizer := getattr(algorithm, f"{name}_optimizer", None), Adam)
    }


def means(figures: dict[str, Tensor], weight: Tensor) -> dict[str, float]:
    """Each [agent, row] figure's mean over the rows that count, if any do."""
    if not (total := weight.sum().item()):
        return {}
    return {name: torch.sum(x * weight).item() / total for name, x in figures.items()}
