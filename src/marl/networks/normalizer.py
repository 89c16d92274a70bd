"""Running observation normalisation."""

import torch
from torch import Tensor, nn

from marl.core.spaces import Group

LIMIT = 10.0  # standard deviations
LEAST_VARIANCE = 1e-4  # so that a feature which has hardly moved yet is not blown up


class Normalizer(nn.Module):
    """A mean and variance per feature, pooled over a group's agents and over a block's entities."""

    feature: Tensor
    count: Tensor
    total: Tensor
    squares: Tensor
    scale: Tensor
    shift: Tensor

    def __init__(self, group: Group) -> None:
        super().__init__()
        features = list(range(group.own_size))  # the feature that each observation entry holds
        size = group.own_size
        for block in group.entities:
            features += list(range(size, size + block.features)) * block.count
            size += block.features
        self.register_buffer("feature", torch.tensor(features), persistent=False)
        for name in ("count", "total", "squares"):
            self.register_buffer(name, torch.zeros(size, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("shift", torch.zeros(size))

    def forward(self, observation: Tensor) -> Tensor:
        shift, scale = (x.index_select(0, self.feature) for x in (self.shift, self.scale))
        return torch.addcmul(shift, observation, scale).clamp_(-LIMIT, LIMIT)

    def update(self, observation: Tensor, active: Tensor) -> None:
        """Take in the observations, [agent, world, entry], of agents that are active."""
        rows = (observation * active[..., None]).flatten(0, 1).double()
        self.count.index_add_(0, self.feature, active.sum().double().expand(len(self.feature)))
        self.total.index_add_(0, self.feature, rows.sum(0))
        self.squares.index_add_(0, self.feature, rows.square().sum(0))
        count = self.count.clamp(min=1)
        mean = self.total / count
        variance = self.squares / count - mean.square()
        self.scale.copy_(variance.clamp(min=LEAST_VARIANCE).rsqrt())
        self.shift.copy_(-mean * self.scale)
