"""Attention over an observation's entities, whose output size does not depend on their number."""

from torch import Tensor, nn

from marl.core.spaces import Entities, Group
from marl.networks.layers import Linear, side_by_side

HEADS = 2


class EntityAttention(nn.Module):
    """Keeps an agent's own features, and puts a summary in the place of each entity block."""

    def __init__(self, members: int, group: Group, width: int) -> None:
        super().__init__()
        self.widths = [group.own_size, *(block.count * block.features for block in group.entities)]
        pools = [_Pool(members, group.own_size, block, width) for block in group.entities]
        self.pools = nn.ModuleList(pools)
        self.size = group.own_size + sum(pool.size for pool in pools)

    def forward(self, observation: Tensor) -> Tensor:
        observation = side_by_side([observation])  # puts rows last in memory
        own, *blocks = observation.split(self.widths, -1)
        summaries = [pool(own, block) for pool, block in zip(self.pools, blocks, strict=True)]
        return side_by_side([own, *summaries])


class _Pool(nn.Module):
    """Each head scores the entities in the light of the agent's own features, and averages them."""

    def __init__(self, members: int, own_size: int, block: Entities, width: int) -> None:
        super().__init__()
        self.block = block
        self.size = HEADS * (block.features + width)
        self.from_own = Linear(members, own_size, width)
        self.from_entity = Linear(members, block.features, width)
        self.score = Linear(members, width, HEADS)

    def forward(self, own: Tensor, block: Tensor) -> Tensor:
        if self.block.count == 0:
            return own.new_zeros(*own.shape[:-1], self.size)
        entities = block.unflatten(-1, (self.block.count, self.block.features)).movedim(-2, 1)
        embedded = (self.from_entity(entities) + self.from_own(own).unsqueeze(1)).relu()
        # A softmax ignores a bias. Its gradient would be rounding alone, which Adam magnifies.
        scores = self.score(embedded, learns_bias=False)
        # Rows go last, [agent, head, feature, entity, row], so that every sum is of whole vectors.
        shares = scores.movedim(-1, 1).softmax(2)
        values = side_by_side([entities, embedded]).movedim(-1, 1)
        pooled: Tensor = (shares[:, :, None] * values[:, None]).sum(3)
        return pooled.flatten(1, 2).movedim(1, -1)
