"""From a network's output to an action: a vector in [-1, 1], or a one-hot choice."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

LOG_STD_RANGE = (-10.0, 2.0)


class Choice(NamedTuple):
    """An action through which gradients flow, with what the losses need to know of it."""

    action: Tensor
    output: Tensor  # the network's own output, before squashing or masking
    log_probability: Tensor | None = None


class TanhHead:
    """A deterministic action."""

    outputs_per_action = 1

    def best(self, output: Tensor, valid: Tensor) -> Tensor:
        return output.tanh()

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        return Choice(output.tanh(), output)


class GaussianHead:
    """A Gaussian squashed by tanh. The output is its mean, then its log standard deviation."""

    outputs_per_action = 2

    def best(self, output: Tensor, valid: Tensor) -> Tensor:
        return output.chunk(2, -1)[0].tanh()

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        mean, log_std = _mean_and_log_std(output)
        noise = torch.randn(mean.shape, device=mean.device)
        raw = torch.addcmul(mean, log_std.exp(), noise)
        gaussian = -0.5 * noise.square() - 0.5 * math.log(math.tau) - log_std
        # log(1 - tanh²), in a form that stays finite where tanh rounds to ±1.
        log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))
        return Choice(raw.tanh(), output, (gaussian - log_slope).sum(-1))

    def log_likelihood(self, output: Tensor, action: Tensor, valid: Tensor) -> Tensor:
        """Up to a term in the action alone, which cancels in a ratio of two policies."""
        mean, log_std = _mean_and_log_std(output)
        noise = (action.clamp(-1 + 1e-7, 1 - 1e-7).atanh() - mean) / log_std.exp()
        return (-0.5 * noise.square() - log_std).sum(-1)


class GumbelHead:
    """A discrete action, sampled by straight-through Gumbel-softmax among the valid ones."""

    outputs_per_action = 1

    def best(self, output: Tensor, valid: Tensor) -> Tensor:
        return _one_hot_of_largest(mask_invalid(output, valid))

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        log_shares = mask_invalid(output, valid).log_softmax(-1)
        gumbel = -(-torch.rand_like(output).clamp(min=1e-20).log()).log()
        soft = (log_shares + gumbel).softmax(-1)
        action = _one_hot_of_largest(soft) + (soft - soft.detach())
        # The expected log-probability: exact, where the sample's own would be noisy.
        return Choice(action, output, (log_shares.exp() * log_shares).sum(-1))

    def log_likelihood(self, output: Tensor, action: Tensor, valid: Tensor) -> Tensor:
        return (mask_invalid(output, valid).log_softmax(-1) * action).sum(-1)


def mask_invalid(logits: Tensor, valid: Tensor) -> Tensor:
    return logits.masked_fill(~valid, -1e9) if valid.shape[-1] else logits


def divergence(logits: Tensor, other: Tensor) -> Tensor:
    """KL(softmax of `logits` ‖ softmax of `other`)."""
    log_shares = logits.log_softmax(-1)
    return (log_shares.exp() * (log_shares - other.log_softmax(-1))).sum(-1)


def _mean_and_log_std(output: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_std = output.chunk(2, -1)
    return mean, log_std.clamp(*LOG_STD_RANGE)


def _one_hot_of_largest(scores: Tensor) -> Tensor:
    choices = torch.arange(scores.shape[-1], device=scores.device)
    return (scores.argmax(-1, keepdim=True) == choices).to(scores.dtype)
