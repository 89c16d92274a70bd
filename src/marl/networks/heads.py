"""From a network's output to an action: a vector in [-1, 1], or a one-hot choice.

`best` is the noiseless action, `draw` a random one, and `sample` the same with what a loss needs.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

LOG_STD_RANGE = (-10.0, 2.0)
MOST_ALTERNATIVES = 7  # that a critic values, beside the discrete action that was sampled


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

    def draw(self, output: Tensor, valid: Tensor) -> Tensor:
        return output.tanh()

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        return Choice(output.tanh(), output)


class GaussianHead:
    """A Gaussian squashed by tanh. The output is its mean, then its log standard deviation."""

    outputs_per_action = 2

    def best(self, output: Tensor, valid: Tensor) -> Tensor:
        return output.chunk(2, -1)[0].tanh()

    def draw(self, output: Tensor, valid: Tensor) -> Tensor:
        mean, log_std = _mean_and_log_std(output)
        return torch.addcmul(mean, log_std.exp(), noise_like(mean)).tanh()

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        mean, log_std = _mean_and_log_std(output)
        noise = noise_like(mean)
        raw = torch.addcmul(mean, log_std.exp(), noise)
        # Minus the Gaussian's log density, plus log(1 - tanh²), each without its constant. This
        # form of the second stays finite where tanh rounds to ±1.
        nats = torch.addcmul(log_std, noise, noise, value=0.5)
        nats = nats.add(raw, alpha=2).sub(functional.softplus(raw, beta=2), alpha=4)
        constant = mean.shape[-1] * (0.5 * math.log(math.tau) + math.log(4))
        return Choice(raw.tanh(), output, -constant - nats.mT.sum(-2))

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

    def draw(self, output: Tensor, valid: Tensor) -> Tensor:
        return self.best(output + _gumbel_like(output), valid)

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        log_shares = self.log_shares(output, valid)
        soft = (log_shares + _gumbel_like(output)).softmax(-1)
        action = _one_hot_of_largest(soft) + (soft - soft.detach())
        # The expected log-probability: exact, where the sample's own would be noisy.
        return Choice(action, output, (log_shares.exp() * log_shares).sum(-1))

    def log_likelihood(self, output: Tensor, action: Tensor, valid: Tensor) -> Tensor:
        return (self.log_shares(output, valid) * action).sum(-1)

    def log_shares(self, output: Tensor, valid: Tensor) -> Tensor:
        return mask_invalid(output, valid).log_softmax(-1)

    def alternatives(self, choice: Choice, valid: Tensor) -> list[Tensor]:
        """One-hots of the choices that were not made, or of a sample of them if they are many."""
        scores = self.log_shares(choice.output, valid) + _gumbel_like(choice.output)
        found = [choice.action]
        for _ in range(min(scores.shape[-1] - 1, MOST_ALTERNATIVES)):
            scores = scores - 1e12 * found[-1]
            found.append(_one_hot_of_largest(scores))
        return found[1:]

    def switch(self, action: Tensor, alternative: Tensor) -> Tensor:
        """The action, with one choice changed."""
        return alternative


class FactoredHead(GumbelHead):
    """Several independent discrete choices. Outputs, masks and one-hots lie end to end."""

    def __init__(self, counts: Sequence[int]) -> None:
        # Neighbours with as many choices are handled together: all the bits of a MultiBinary.
        self.runs = [(len(list(alike)), count) for count, alike in groupby(counts)]
        self.each = GumbelHead()

    def best(self, output: Tensor, valid: Tensor) -> Tensor:
        return torch.cat(
            [self.each.best(*run).flatten(-2) for run in self._runs(output, valid)], -1
        )

    def sample(self, output: Tensor, valid: Tensor) -> Choice:
        choices = [self.each.sample(*run) for run in self._runs(output, valid)]
        action = torch.cat([choice.action.flatten(-2) for choice in choices], -1)
        shares = [x.log_probability for x in choices if x.log_probability is not None]
        return Choice(action, output, torch.cat(shares, -1).sum(-1))

    def log_shares(self, output: Tensor, valid: Tensor) -> Tensor:
        shares = [self.each.log_shares(*run) for run in self._runs(output, valid)]
        return torch.cat([x.flatten(-2) for x in shares], -1)

    def switch(self, action: Tensor, alternative: Tensor) -> Tensor:
        runs = self._runs(action, alternative)
        parts = [old * (1 - new.sum(-1, keepdim=True)) + new for old, new in runs]
        return torch.cat([x.flatten(-2) for x in parts], -1)

    def most_entropy(self, valid: Tensor) -> Tensor | float:
        """That of choosing uniformly among the valid."""
        if not valid.shape[-1]:
            return sum(length * math.log(count) for length, count in self.runs)
        return torch.cat([run.sum(-1) for (run,) in self._runs(valid)], -1).log().sum(-1)

    def _runs(self, *tensors: Tensor) -> list[list[Tensor]]:
        """Each run's part of the tensors, as [..., number, choice]. An empty mask stays empty."""
        runs, first = [], 0
        for shape in self.runs:
            part = slice(first, first := first + math.prod(shape))
            runs.append([x[..., part].unflatten(-1, shape) if x.shape[-1] else x for x in tensors])
        return runs


class GreedyHead(GumbelHead):
    """A discrete action from Q-values. A share `epsilon` of draws is uniform among the valid."""

    def __init__(self, epsilon: float | Tensor) -> None:
        self.epsilon = epsilon

    def draw(self, output: Tensor, valid: Tensor) -> Tensor:
        at_random = torch.rand(*output.shape[:-1], 1, device=output.device) < self.epsilon
        draws = torch.rand(output.shape, device=output.device)
        return self.best(torch.where(at_random, draws, output), valid)


def mask_invalid(logits: Tensor, valid: Tensor) -> Tensor:
    return logits.masked_fill(~valid, -1e9) if valid.shape[-1] else logits


def divergence(logits: Tensor, other: Tensor) -> Tensor:
    """KL(softmax of `logits` ‖ softmax of `other`)."""
    log_shares = logits.log_softmax(-1)
    return (log_shares.exp() * (log_shares - other.log_softmax(-1))).sum(-1)


def _mean_and_log_std(output: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_std = output.mT.chunk(2, -2)  # so that the gradient, too, has rows last in memory
    return mean.mT, log_std.mT.clamp(*LOG_STD_RANGE)


def noise_like(x: Tensor) -> Tensor:
    """Standard normal, with rows last in memory however `x` lies, so every path draws alike."""
    return torch.randn(x.mT.shape, device=x.device).mT


def _gumbel_like(x: Tensor) -> Tensor:
    uniform = torch.rand(x.mT.shape, device=x.device).mT
    return uniform.clamp_(min=1e-20).log_().neg_().log_().neg_()


def _one_hot_of_largest(scores: Tensor) -> Tensor:
    choices = torch.arange(scores.shape[-1], device=scores.device)
    return (scores.argmax(-1, keepdim=True) == choices).to(scores.dtype)
