r"""A network of residual blocks, for any actor, Q-network or critic.

PYTHONPATH=examples marl train spread algorithm.network=residual:Residual \
    algorithm.critic_network=residual:Residual
"""

from torch import nn


class Residual(nn.Module):
    def __init__(self, inputs, outputs, hidden):
        super().__init__()
        width = hidden[0]
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU()) for _ in hidden
        )
        self.last = nn.Linear(width, outputs)

    def forward(self, x):
        x = self.first(x)
        for block in self.blocks:
            x = x + block(x)
        return 0.1 * self.last(x)  # a policy should start undecided
