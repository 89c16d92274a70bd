"""Stacked LSTM and GRU layers, with the gates in the order that torch.nn uses."""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from marl.networks.dense import NO_ACTIVATION, affine, gradients_with_graph, new_rows
from marl.networks.kernels.elementwise import apply, reduce, same
from marl.networks.kernels.launch import Formula, use_kernels
from marl.networks.kernels.product import product, row_products
from marl.networks.layers import Linear, side_by_side
from marl.networks.stored import Parts, StoredModule

# A cell's formulas serve both tensors and kernels. `terms` holds each gate's drive from the input,
# and then each one's feedback from the last output. What a cell keeps is an LSTM's cell state, or
# a GRU's own output.


def _lstm_gates(terms: Any) -> Any:
    admit, keep, candidate, emit = (terms[gate] + terms[4 + gate] for gate in range(4))
    return admit.sigmoid(), keep.sigmoid(), candidate.tanh(), emit.sigmoid()


def _lstm_step(kept: Any, *terms: Any) -> Any:
    admit, keep, candidate, emit = _lstm_gates(terms)
    kept = keep * kept + admit * candidate
    return emit * kept.tanh(), kept


def _lstm_step_back(of_output: Any, of_feedback: Any, of_kept: Any, kept: Any, *terms: Any) -> Any:
    admit, keep, candidate, emit = _lstm_gates(terms)
    squashed, of_output = (keep * kept + admit * candidate).tanh(), of_output + of_feedback
    of_kept = of_kept + of_output * emit * (1 - squashed * squashed)
    of_gates = (
        of_kept * candidate * admit * (1 - admit),
        of_kept * kept * keep * (1 - keep),
        of_kept * admit * (1 - candidate * candidate),
        of_output * squashed * emit * (1 - emit),
    )
    return of_kept * keep, *of_gates, *of_gates


def _gru_gates(terms: Any) -> Any:
    reset, keep = ((terms[gate] + terms[3 + gate]).sigmoid() for gate in range(2))
    return reset, keep, (terms[2] + reset * terms[5]).tanh()


def _gru_step(kept: Any, *terms: Any) -> Any:
    _, keep, candidate = _gru_gates(terms)
    output = candidate + keep * (kept - candidate)
    return output, output


def _gru_step_back(of_output: Any, of_feedback: Any, of_kept: Any, kept: Any, *terms: Any) -> Any:
    reset, keep, candidate = _gru_gates(terms)
    of_output = of_output + of_feedback + of_kept
    of_candidate = of_output * (1 - keep) * (1 - candidate * candidate)
    of_reset = of_candidate * terms[5] * reset * (1 - reset)
    of_keep = of_output * (kept - candidate) * keep * (1 - keep)
    return (
        of_output * keep,
        of_reset,
        of_keep,
        of_candidate,
        of_reset,
        of_keep,
        of_candidate * reset,
    )


class Cell(NamedTuple):
    gates: int
    vectors: int  # in its state
    step: Formula  # to its output, and what it keeps
    step_back: Formula  # to the gradients of what it had kept, and of the terms


CELLS = {
    "lstm": Cell(4, 2, _lstm_step, _lstm_step_back),
    "gru": Cell(3, 1, _gru_step, _gru_step_back),
}


class Recurrence(StoredModule):
    """Layers of cells run along time. Their whole state is one vector of `state_size`."""

    def __init__(self, members: int, cell: str, inputs: int, size: int, layers: int) -> None:
        super().__init__()
        self.members, self.cell, self.size = members, CELLS[cell], size
        self.state_size = layers * size * self.cell.vectors
        gates, widths = size * self.cell.gates, [inputs] + [size] * (layers - 1)
        self.from_input = nn.ModuleList(Linear(members, width, gates) for width in widths)
        self.from_hidden = nn.ModuleList(Linear(members, size, gates) for _ in widths)

    def stored(self) -> Parts:
        return {"from_input": self.from_input, "from_hidden": self.from_hidden}

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From [agent, time, sequence, inputs]: the output at each time, and the final state."""
        # A member serves its agents as more sequences: [member, time, agent, sequence, ...].
        x = x.unflatten(0, (self.members, -1)).transpose(1, 2)
        starts = state.unflatten(0, (self.members, -1)).chunk(len(self.from_input), -1)
        ends: list[Tensor] = []
        for from_input, from_hidden, start in zip(
            self.from_input, self.from_hidden, starts, strict=True
        ):
            drive, output, kept = from_input(x), start[..., : self.size], start[..., -self.size :]
            unroll: Formula = _Unrolling.apply if use_kernels(x) else _unroll
            x, kept = unroll(self.cell, drive, output, kept, from_hidden.weight, from_hidden.bias)
            ends += [x[:, -1], kept][: self.cell.vectors]
        return x.transpose(1, 2).flatten(0, 1), side_by_side(ends).flatten(0, 1)


def _unroll(
    cell: Cell, drive: Tensor, output: Tensor, kept: Tensor, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    outputs, size = [], weight.shape[1]
    for now in drive.unbind(1):
        terms = (x for both in (now, affine(output, weight, bias)) for x in both.split(size, -1))
        output, kept = cell.step(kept, *terms)
        outputs.append(output)
    return torch.stack(outputs, 1), kept


class _Unrolling(torch.autograd.Function):
    """`_unroll` on the kernels. Inside, all is [member, unit, time, row]."""

    @staticmethod
    def forward(
        ctx: Any,
        cell: Cell,
        drive: Tensor,
        output: Tensor,
        kept: Tensor,
        weight: Tensor,
        bias: Tensor,
    ) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(drive, output, kept, weight, bias)
        members, times, *rows, _ = drive.shape
        size, drive = weight.shape[1], _units_first(drive)
        outputs, states = (_new(members, size, times + 1, drive.shape[-1]) for _ in range(2))
        feedback = _new(*drive.shape)
        apply(same, [outputs[:, :, 0]], _units_first(output))
        apply(same, [states[:, :, 0]], _units_first(kept))
        for time in range(times):
            fed = feedback[:, :, time]
            product(fed, weight.mT, outputs[:, :, time], NO_ACTIVATION.forward, bias.mT)
            terms = *drive[:, :, time].split(size, 1), *fed.split(size, 1)
            after = outputs[:, :, time + 1], states[:, :, time + 1]
            apply(cell.step, after, states[:, :, time], *terms)
        ctx.kept = cell, weight, drive, feedback, outputs, states, rows
        return _units_last(outputs[:, :, 1:], rows), _units_last(states[:, :, -1], rows)

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor, of_last: Tensor) -> tuple[Tensor | None, ...]:
        cell, weight, drive, feedback, outputs, states, rows = ctx.kept
        if torch.is_grad_enabled():
            plainly = partial(_unroll, cell)
            return None, *gradients_with_graph(plainly, ctx.saved_tensors, [of_outputs, of_last])
        size, of_outputs = weight.shape[1], _units_first(of_outputs)
        of_drive, of_feedback = _new(*drive.shape), _new(*drive.shape)
        of_output, of_kept = (new_rows(*states[:, :, 0].shape) for _ in range(2))
        apply(same, [of_output], 0.0)
        apply(same, [of_kept], _units_first(of_last))
        for time in reversed(range(drive.shape[2])):
            terms, of_terms = (
                [x for both in pair for x in both[:, :, time].split(size, 1)]
                for pair in ((drive, feedback), (of_drive, of_feedback))
            )
            gradients = of_outputs[:, :, time], of_output, of_kept
            apply(cell.step_back, [of_kept, *of_terms], *gradients, states[:, :, time], *terms)
            product(of_output, weight, of_feedback[:, :, time], same)
        inputs, of_feedback = outputs[:, :, :-1].flatten(2), of_feedback.flatten(2)
        of_weight = row_products(weight.new_empty(weight.shape), inputs, of_feedback)
        of_bias = reduce("sum", weight.new_empty(*of_feedback.shape[:2], 1), same, of_feedback)
        return (
            None,
            *(_units_last(x, rows) for x in (of_drive, of_output, of_kept)),
            of_weight,
            of_bias.mT,
        )


def _new(members: int, units: int, times: int, rows: int) -> Tensor:
    return new_rows(members, units, times * rows).view(members, units, times, rows)


def _units_first(x: Tensor) -> Tensor:
    """From [member, ..., agent, sequence, unit] to [member, unit, ..., row]."""
    x = x.movedim(-1, 1).flatten(-2)
    return x if x.stride(-1) == 1 else x.contiguous()


def _units_last(x: Tensor, rows: list[int]) -> Tensor:
    return torch.unflatten(x, -1, rows).movedim(1, -1)
