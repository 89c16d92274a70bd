"""Adam and target networks, on one flat buffer per stack.

With a row per member, a step is a few operations however many layers and agents there are, and
clipping each agent's gradient is a row norm. It also spares every run torch.optim's slow import.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from marl.networks.stored import Parts, StoredModule, stored_tensors

BETAS = (0.9, 0.999)
EPSILON = 1e-8


def _parameters(module: nn.Module) -> list[nn.Parameter]:
    """In the order in which they are stored, which no change to a constructor can disturb."""
    return [x for x in stored_tensors(module).values() if isinstance(x, nn.Parameter)]


def flatten_parameters(module: nn.Module) -> Tensor:
    """Make a stack's parameters views of one [member, value] tensor. Set its device first."""
    parameters = _parameters(module)
    flat = torch.cat([parameter.detach().flatten(1) for parameter in parameters], 1)
    parts = flat.split([parameter[0].numel() for parameter in parameters], 1)
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.data = part.view(parameter.shape)
    return flat


class Adam(StoredModule):
    """It is a module so that its moments are saved with the networks."""

    steps: Tensor
    mean: Tensor
    square: Tensor

    def __init__(
        self, module: nn.Module, rate: float, weight_decay: float = 0.0, clip: float | None = None
    ) -> None:
        super().__init__()
        self.flat = flatten_parameters(module)
        self.optimized = tuple(_parameters(module))
        self.rate, self.weight_decay, self.clip = rate, weight_decay, clip
        self.register_buffer("steps", self.flat.new_zeros(()))
        self.register_buffer("mean", torch.zeros_like(self.flat))
        self.register_buffer("square", torch.zeros_like(self.flat))

    def stored(self) -> Parts:
        return {"steps": self.steps, "mean": self.mean, "square": self.square}

    def step(self, gradient: Tensor, rate_factor: Tensor | float) -> None:
        """The gradient is [member, value], and is used up."""
        if self.clip is not None:
            gradient *= (self.clip / (gradient.norm(dim=1, keepdim=True) + 1e-6)).clamp_(max=1)
        self.steps.add_(1)
        if self.weight_decay:
            gradient.add_(self.flat, alpha=self.weight_decay)
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.square.lerp_(gradient.square_(), 1 - BETAS[1])
        # Both moments start from zero, and these corrections undo that bias.
        first, second = (-torch.expm1(self.steps * math.log(beta)) for beta in BETAS)
        spread = (self.square / second).sqrt_().add_(EPSILON)
        self.flat.addcdiv_(self.mean * (rate_factor * self.rate / first), spread, value=-1)


def descend(loss: Tensor, scales: Mapping[Adam, float], rate_factor: Tensor | float = 1.0) -> None:
    """Step each optimiser on its own multiple of one loss. No other gradient is computed."""
    parameters = [parameter for optimizer in scales for parameter in optimizer.optimized]
    parts = iter(torch.autograd.grad(loss, parameters, materialize_grads=True))
    for optimizer, scale in scales.items():
        gradient = torch.cat([next(parts).flatten(1) for _ in optimizer.optimized], 1)
        optimizer.step(gradient if scale == 1 else gradient.mul_(scale), rate_factor)
