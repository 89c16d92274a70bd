"""Networks as a user would write them, some of them wrongly."""

import torch
from torch import nn


class Mixed(nn.Module):
    """It has a scalar parameter, a frozen one, a random buffer and a layer that is used twice."""

    def __init__(self, inputs, outputs, hidden):
        super().__init__()
        self.first = nn.Linear(inputs, hidden[0])
        self.again = self.middle = nn.Linear(hidden[0], hidden[0])
        self.last = nn.Linear(hidden[0], outputs)
        self.gain = nn.Parameter(torch.tensor(1.0))
        self.first.bias.requires_grad_(False)
        self.register_buffer("offset", torch.randn(outputs))

    def forward(self, x):
        hidden = self.again(self.middle(self.first(x).relu()).tanh())
        return self.gain * self.last(hidden) + self.offset


class Replayed(Mixed):
    replayed = True

    def forward(self, x):
        return super().forward(x.view(-1).view(x.shape))


class Remembering(nn.Module):
    """Torch's recurrent layers keep a list of their weights, which they renew."""

    replayed = True

    def __init__(self, inputs, outputs, hidden):
        super().__init__()
        self.gru = nn.GRU(inputs, outputs)

    def forward(self, x):
        return self.gru(x[None])[0][0]


class TooWide(nn.Linear):
    def __init__(self, inputs, outputs, hidden):
        super().__init__(inputs, outputs + 1)


class Empty(nn.Identity):
    pass


class NoModule:
    pass
