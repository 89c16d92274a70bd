"""Stacked LSTM and GRU layers, with the gates in the order that torch.nn uses."""

import torch
from torch import Tensor, nn

from marl.networks.layers import Linear
from marl.networks.stored import Parts, StoredModule


class Recurrence(StoredModule):
    """Layers of cells run along time. Their whole state is one vector of `state_size`."""

    def __init__(self, members: int, cell: str, inputs: int, size: int, layers: int) -> None:
        super().__init__()
        self.lstm = cell == "lstm"
        self.size = size
        self.state_size = layers * size * (2 if self.lstm else 1)
        gates = size * (4 if self.lstm else 3)
        widths = [inputs] + [size] * (layers - 1)
        self.from_input = nn.ModuleList(Linear(members, width, gates) for width in widths)
        self.from_hidden = nn.ModuleList(Linear(members, size, gates) for _ in widths)

    def stored(self) -> Parts:
        return {"from_input": self.from_input, "from_hidden": self.from_hidden}

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From [agent, sequence, time, inputs]: the output at each time, and the final state."""
        step = _lstm_step if self.lstm else _gru_step
        starts = state.chunk(len(self.from_input), -1)
        ends: list[Tensor] = []
        for from_input, from_hidden, start in zip(
            self.from_input, self.from_hidden, starts, strict=True
        ):
            carried = start.split(self.size, -1)
            outputs = []
            for drive in from_input(x).unbind(2):
                carried = step(drive, from_hidden(carried[0]), carried[-1])
                outputs.append(carried[0])
            x = torch.stack(outputs, 2)
            ends += carried
        return x, torch.cat(ends, -1)


def _lstm_step(drive: Tensor, feedback: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
    admit, keep, candidate, emit = (drive + feedback).chunk(4, -1)
    cell = torch.addcmul(keep.sigmoid() * cell, admit.sigmoid(), candidate.tanh())
    return emit.sigmoid() * cell.tanh(), cell


def _gru_step(drive: Tensor, feedback: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
    (reset, keep, new), (reset_back, keep_back, new_back) = (
        drive.chunk(3, -1),
        feedback.chunk(3, -1),
    )
    candidate = torch.addcmul(new, (reset + reset_back).sigmoid(), new_back).tanh()
    return (torch.lerp(candidate, hidden, (keep + keep_back).sigmoid()),)
