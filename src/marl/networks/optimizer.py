"""Adam and target networks, on one flat buffer per stack.

With a row per member, a step is a few operations however many layers and agents there are, and
clipping each agent's gradient is a row norm. It also spares every run torch.optim's slow import.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from marl.compiler.elementwise import fused

BETAS = (0.9, 0.999)
EPSILON = 1e-8


def flatten_parameters(module: nn.Module) -> Tensor:
    """Make a stack's parameters views of one [member, value] tensor. Set its device first."""
    parameters = list(module.parameters())
    flat = torch.cat([parameter.detach().flatten(1) for parameter in parameters], 1)
    parts = flat.split([parameter[0].numel() for parameter in parameters], 1)
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.data = part.view(parameter.shape)
    return flat


class Adam(nn.Module):
    """It is a module so that its moments are saved with the networks."""

    def __init__(
        self, module: nn.Module, rate: float, weight_decay: float = 0.0, clip: float | None = None
    ) -> None:
        super().__init__()
        self.flat = flatten_parameters(module)
        self.optimized = tuple(module.parameters())
        self.rate, self.weight_decay, self.clip = rate, weight_decay, clip
        self.steps = nn.Buffer(self.flat.new_zeros(()))
        self.mean: Tensor = nn.Buffer(torch.zeros_like(self.flat))
        self.square: Tensor = nn.Buffer(torch.zeros_like(self.flat))
        self.factors = self.flat.new_zeros(2).unbind()  # of the current step

    def step(self, gradient: Tensor, scale: float, rate_factor: Tensor | float) -> None:
        """Descend `scale` times a gradient, which is [member, value]."""
        share: Tensor | float = float(scale)
        if self.clip is not None:
            norm = scale * gradient.square().sum(1, keepdim=True).sqrt()
            share = scale * (self.clip / (norm + 1e-6)).clamp(max=1)
        if self.flat.is_cuda and hasattr(torch, "_fused_adam_"):  # it is private to torch
            self._step_on_gpu(share * gradient, self.rate * rate_factor)
            return
        state = self.flat, self.mean, self.square
        fused(_count_step, (self.steps, *self.factors), self.steps, self.rate, rate_factor)
        fused(_adam, state, *state, gradient, share, self.weight_decay, *self.factors)

    def _step_on_gpu(self, gradient: Tensor, rate: Tensor | float) -> None:
        """By the operator of `torch.optim.Adam(fused=True)`, which needs all laid out alike."""
        torch._fused_adam_(
            [self.flat],
            grads=[gradient.contiguous()],
            exp_avgs=[self.mean],
            exp_avg_sqs=[self.square],
            max_exp_avg_sqs=[],
            state_steps=[self.steps.add_(1)],
            lr=rate,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=self.weight_decay,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def gradient_norm(self) -> float:
        """A member's, from the running mean of its squares."""
        return math.sqrt(self.square.sum(1).mean() / (1 - BETAS[1] ** max(1, int(self.steps))))


def _count_step(steps: Any, rate: Any, rate_factor: Any) -> Any:
    """Both moments start from zero, and the two factors undo that bias."""
    first, second = (-((steps + 1) * math.log(beta)).expm1() for beta in BETAS)
    return steps + 1, rate * rate_factor / first, 1 / second


def _adam(value: Any, mean: Any, square: Any, *terms: Any) -> Any:
    gradient, share, weight_decay, rate, correction = terms
    gradient = share * gradient + weight_decay * value
    mean = BETAS[0] * mean + (1 - BETAS[0]) * gradient
    square = BETAS[1] * square + (1 - BETAS[1]) * gradient * gradient
    return value - rate * mean / ((correction * square).sqrt() + EPSILON), mean, square


def descend(loss: Tensor, scales: Mapping[Adam, float], rate_factor: Tensor | float = 1.0) -> None:
    """Step each optimiser on its own multiple of one loss. No other gradient is computed."""
    parameters = [parameter for optimizer in scales for parameter in optimizer.optimized]
    parts = iter(torch.autograd.grad(loss, parameters, materialize_grads=True))
    for optimizer, scale in scales.items():
        gradient = torch.cat([next(parts).flatten(1) for _ in optimizer.optimized], 1)
        optimizer.step(gradient, scale, rate_factor)
