"""Running observation normalisation."""

import torch
from torch import Tensor, nn

from marl.core.spaces import Group

LIMIT = 10.0  # standard deviations
ROUNDING = 1e-7  # of a float32, as a share of its size


class Normalizer(nn.Module):
    """A mean and variance per feature, pooled over a group's agents and over a block's entities.

    Everything is measured from `origin`, the mean of the first observations. A large and nearly
    constant feature, such as a UTM northing, would otherwise be lost to rounding.
    """

    def __init__(self, group: Group) -> None:
        super().__init__()
        features = list(range(group.own_size))  # the feature that each observation entry holds
        size = group.own_size
        for block in group.entities:
            features += list(range(size, size + block.features)) * block.count
            size += block.features
        self.pooled = features != list(range(size))
        self.feature = nn.Buffer(torch.tensor(features), persistent=False)
        self.count = nn.Buffer(torch.zeros(size, dtype=torch.float64))
        self.total = nn.Buffer(torch.zeros(size, dtype=torch.float64))
        self.squares = nn.Buffer(torch.zeros(size, dtype=torch.float64))
        self.origin = nn.Buffer(torch.zeros(size))
        self.scale = nn.Buffer(torch.ones(size))
        self.shift = nn.Buffer(torch.zeros(size))

    def forward(self, observation: Tensor) -> Tensor:
        origin, shift, scale = map(self._per_entry, (self.origin, self.shift, self.scale))
        return torch.addcmul(shift, observation - origin, scale).clamp_(-LIMIT, LIMIT)

    def update(self, observation: Tensor, active: Tensor) -> None:
        """Take in the observations, [agent, world, entry], of agents that are active."""
        rows, counted = observation.double(), active[..., None].double()
        count = self._per_feature(counted.expand_as(rows))
        mean = self._per_feature(rows * counted) / count.clamp(min=1)
        self.origin.copy_(torch.where(self.count == 0, mean.float(), self.origin))
        rows = (rows - self._per_entry(self.origin)) * counted
        self.count.add_(count)
        self.total.add_(self._per_feature(rows))
        self.squares.add_(self._per_feature(rows.square()))
        count = self.count.clamp(min=1)
        mean = self.total / count
        variance = self.squares / count - mean.square()
        # No weight has learned from a feature that has never moved, so it counts for nothing.
        moved = variance > (ROUNDING * self.origin.double()).square().clamp(min=1e-60)
        self.scale.copy_(torch.where(moved, variance.rsqrt(), 0))
        self.shift.copy_(-mean * self.scale)

    def _per_entry(self, of_features: Tensor) -> Tensor:
        if not self.pooled:
            return of_features
        return of_features.index_select(0, self.feature)

    def _per_feature(self, rows: Tensor) -> Tensor:
        """The sum over agents, worlds and the entries that hold each feature."""
        sums = rows.sum((0, 1))
        if not self.pooled:
            return sums
        return torch.zeros_like(self.count).index_add_(0, self.feature, sums)
