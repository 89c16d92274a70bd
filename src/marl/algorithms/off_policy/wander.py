"""Exploration that lasts for several steps, so that a body with inertia gets somewhere."""

import math

import torch
from torch import Tensor, nn

MEMORY = 0.85  # the correlation from one step to the next
LAST_SHARE = 0.1  # what is left of the noise once it has faded


class Wander(nn.Module):
    """Ornstein–Uhlenbeck noise, [agent, world, action]. Each world has a deviation of its own.

    The wild worlds find rare rewards, and the calm ones show what the policy itself earns.
    """

    def __init__(self, widest: float, steps: int, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.steps, worlds = steps, shape[1]
        widths = widest * (torch.arange(worlds)[:, None] + 0.5) / worlds
        self.widths = nn.Buffer(widths, persistent=False)
        self.level = nn.Buffer(torch.ones(()), persistent=False)
        self.value = nn.Buffer(torch.zeros(shape))

    def move_to(self, step: int) -> None:
        self.level.fill_(LAST_SHARE + (1 - LAST_SHARE) * max(0, 1 - step / self.steps))

    def draw(self) -> Tensor:
        self.value.mul_(MEMORY).add_(torch.randn_like(self.value), alpha=math.sqrt(1 - MEMORY**2))
        return self.level * self.widths * self.value
