"""Stacked LSTM and GRU layers, with the gates in the order that torch.nn uses."""

import math
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from marl.compiler.compiler import processor
from marl.compiler.elementwise import apply, reduce, same
from marl.compiler.launch import Formula, use_kernels
from marl.compiler.product import product, row_products
from marl.networks.dense import NO_ACTIVATION, affine, gradients_with_graph, new_rows
from marl.networks.layers import Linear, side_by_side

# A cell's formulas serve both tensors and kernels. `terms` holds each gate's drive from the input,
# and then each one's feedback from the last output. What a cell keeps is an LSTM's cell state, or
# a GRU's own output. A step also notes four values, which spare the way back its exponentials.
NOTES = 4


def _lstm_step(kept: Any, *terms: Any) -> Any:
    admit, keep, candidate, emit = (terms[gate] + terms[4 + gate] for gate in range(4))
    admit, keep, candidate, emit = admit.sigmoid(), keep.sigmoid(), candidate.tanh(), emit.sigmoid()
    kept = keep * kept + admit * candidate
    return emit * kept.tanh(), kept, admit, keep, candidate, emit


def _lstm_step_back(of_output: Any, of_feedback: Any, of_kept: Any, kept: Any, *notes: Any) -> Any:
    admit, keep, candidate, emit = notes
    squashed, of_output = (keep * kept + admit * candidate).tanh(), of_output + of_feedback
    of_kept = of_kept + of_output * emit * (1 - squashed * squashed)
    return (
        of_kept * keep,
        of_kept * candidate * admit * (1 - admit),
        of_kept * kept * keep * (1 - keep),
        of_kept * admit * (1 - candidate * candidate),
        of_output * squashed * emit * (1 - emit),
    )


def _gru_step(kept: Any, *terms: Any) -> Any:
    reset, keep = ((terms[gate] + terms[3 + gate]).sigmoid() for gate in range(2))
    candidate = (terms[2] + (recalled := reset * terms[5])).tanh()
    output = candidate + keep * (kept - candidate)
    return output, output, reset, keep, candidate, recalled


def _gru_step_back(of_output: Any, of_feedback: Any, of_kept: Any, kept: Any, *notes: Any) -> Any:
    reset, keep, candidate, recalled = notes
    of_output = of_output + of_feedback + of_kept
    of_candidate = of_output * (1 - keep) * (1 - candidate * candidate)
    of_gates = (
        of_candidate * recalled * (1 - reset),
        of_output * (kept - candidate) * keep * (1 - keep),
    )
    return of_output * keep, *of_gates, of_candidate, *of_gates, of_candidate * reset


class Cell(NamedTuple):
    gates: int
    vectors: int  # in its state
    step: Formula  # to its output, what it keeps, and its notes
    step_back: Formula  # to the gradients of what it had kept, and of the terms
    sides: int  # 1 if drive and feedback are only ever added, and so have one gradient; or else 2
    on_gpu: str  # the operator that torch.nn's own cell runs there, after its two products


CELLS = {
    "lstm": Cell(4, 2, _lstm_step, _lstm_step_back, 1, "_thnn_fused_lstm_cell"),
    "gru": Cell(3, 1, _gru_step, _gru_step_back, 2, "_thnn_fused_gru_cell"),
}


class Recurrence(nn.Module):
    """Layers of cells run along time. Their whole state is one vector of `state_size`."""

    def __init__(self, members: int, cell: str, inputs: int, size: int, layers: int) -> None:
        super().__init__()
        self.members, self.cell, self.size = members, CELLS[cell], size
        self.state_size = layers * size * self.cell.vectors
        gates, widths = size * self.cell.gates, [inputs] + [size] * (layers - 1)
        self.from_input = nn.ModuleList(Linear(members, width, gates) for width in widths)
        self.from_hidden = nn.ModuleList(Linear(members, size, gates) for _ in widths)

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
            on_kernels = partial(_Unrolling.apply, torch.is_grad_enabled())
            unroll: Formula = on_kernels if use_kernels(x) else _unroll
            x, kept = unroll(self.cell, drive, output, kept, from_hidden.weight, from_hidden.bias)
            ends += [x[:, -1], kept][: self.cell.vectors]
        return x.transpose(1, 2).flatten(0, 1), side_by_side(ends).flatten(0, 1)


def _unroll(
    cell: Cell, drive: Tensor, output: Tensor, kept: Tensor, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    outputs, size = [], weight.shape[1]
    # Torch's recurrent layers take one set of weights, but its fused cells suit a stack.
    fused = getattr(torch.ops.aten, cell.on_gpu, None) if drive.is_cuda else None
    for now in drive.transpose(0, 1).contiguous().unbind():
        both = now, affine(output, weight, bias)
        if fused:
            state = fused(*(x.flatten(0, -2) for x in (*both, kept)))
            output, kept = state[0].view_as(output), state[cell.vectors - 1].view_as(kept)
        else:
            output, kept, *_ = cell.step(kept, *(x for side in both for x in side.split(size, -1)))
        outputs.append(output)
    return torch.stack(outputs, 1), kept


class _Unrolling(torch.autograd.Function):
    """`_unroll` on the kernels. Inside, all is [member, unit, time, row]."""

    @staticmethod
    def forward(
        ctx: Any,
        learning: bool,
        cell: Cell,
        drive: Tensor,
        output: Tensor,
        kept: Tensor,
        weight: Tensor,
        bias: Tensor,
    ) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(drive, output, kept, weight, bias)
        members, times, *rows, gates = drive.shape
        size, drive, count = weight.shape[1], _units_first(drive), math.prod(rows)
        outputs, states = (_new(members, size, times + 1, count) for _ in range(2))
        # With no way back, each step's notes overwrite the last one's, which are still in cache.
        notes = _new(members, NOTES * size, times if learning else 1, count)
        feedback, left, offset = _new(members, gates, 1, count)[:, :, 0], weight.mT, bias.mT
        output_at, kept_at, fed = outputs.unbind(2), states.unbind(2), feedback.split(size, 1)
        apply(same, output_at[:1], _units_first(output))
        apply(same, kept_at[:1], _units_first(kept))
        for time, (driven, noted) in enumerate(
            zip(_steps(drive, size), cycle(_steps(notes, size)))
        ):
            product(feedback, left, output_at[time], NO_ACTIVATION.forward, offset)
            after = output_at[time + 1], kept_at[time + 1], *noted
            apply(cell.step, after, kept_at[time], *driven, *fed)
        ctx.kept = cell, weight, notes, outputs, kept_at, rows
        return _units_last(outputs[:, :, 1:], rows), _units_last(kept_at[-1], rows)

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor, of_last: Tensor) -> tuple[Tensor | None, ...]:
        cell, weight, notes, outputs, kept_at, rows = ctx.kept
        if torch.is_grad_enabled():
            plainly, given = partial(_unroll, cell), [of_outputs, of_last]
            return None, None, *gradients_with_graph(plainly, ctx.saved_tensors, given)
        members, size, gates = weight.shape
        of_terms = _new(members, cell.sides * gates, *notes.shape[2:])
        of_drive, of_feedback = of_terms[:, :gates], of_terms[:, -gates:]
        count = notes.shape[3]
        of_output, of_kept = (_new(members, size, 1, count)[:, :, 0] for _ in range(2))
        back = weight.mT.contiguous().mT if _are_few(count) else weight
        apply(same, [of_output], 0.0)
        apply(same, [of_kept], _units_first(of_last))
        by_time = _units_first(of_outputs).unbind(2), kept_at, of_feedback.unbind(2)
        steps = zip(*by_time, _steps(notes, size), _steps(of_terms, size), strict=False)
        for of_step, kept, of_fed, noted, of_own in reversed(list(steps)):
            apply(cell.step_back, [of_kept, *of_own], of_step, of_output, of_kept, kept, *noted)
            product(of_output, back, of_fed, same)
        inputs, of_feedback = outputs[:, :, :-1].flatten(2), of_feedback.flatten(2)
        of_weight = row_products(weight.new_empty(weight.shape), inputs, of_feedback)
        of_bias = reduce("sum", weight.new_empty(*of_feedback.shape[:2], 1), same, of_feedback)
        return (
            None,
            None,
            *(_units_last(x, rows) for x in (of_drive, of_output, of_kept)),
            of_weight,
            of_bias.mT,
        )


def _are_few(rows: int) -> bool:
    """Too few to fill a vector, so units lie next to each other in memory, and not rows."""
    return rows < processor().lanes


def _new(members: int, units: int, times: int, rows: int) -> Tensor:
    if _are_few(rows):
        return torch.empty(members, times, rows, units, dtype=torch.float32).movedim(-1, 1)
    return new_rows(members, units, times * rows).view(members, units, times, rows)


def _steps(x: Tensor, size: int) -> list[tuple[Tensor, ...]]:
    """For each time, each block of `size` units."""
    return list(zip(*(block.unbind(2) for block in x.split(size, 1)), strict=True))


def _units_first(x: Tensor) -> Tensor:
    """From [member, ..., agent, sequence, unit] to [member, unit, ..., row]."""
    if _are_few(x.shape[-3] * x.shape[-2]):
        return x.contiguous().movedim(-1, 1).flatten(-2)
    x = x.movedim(-1, 1).flatten(-2)
    return x if x.stride(-1) == 1 else x.contiguous()


def _units_last(x: Tensor, rows: list[int]) -> Tensor:
    return torch.unflatten(x, -1, rows).movedim(1, -1)
