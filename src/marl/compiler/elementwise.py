"""Kernels that touch each element once: formulas, reductions, copies and gathers."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from marl.compiler.compiler import Processor, processor
from marl.compiler.language import Pointer, Value, Variable, constant, loop, when, where
from marl.compiler.launch import (
    Argument,
    Dimension,
    Formula,
    Layout,
    Operand,
    Plan,
    dimensions,
    layouts,
    merged,
    plan,
    tile_start,
    use_kernels,
    vector_width,
)

LINES = 16  # in a piece: a multiple of every vector's width
LINE = 128  # elements, where one long dimension is cut into lines


def same(x: Any) -> Any:
    return x


def fused(formula: Formula, outs: Sequence[Tensor], *inputs: Argument) -> None:
    """outs = formula(*inputs): in one pass if kernels are in use, and otherwise by torch."""
    if use_kernels(outs[0]):
        apply(formula, outs, *inputs)
        return
    for out, result in zip(outs, formula(*inputs), strict=True):
        out.copy_(result)


def apply(formula: Formula, outs: Sequence[Tensor], *inputs: Argument) -> None:
    """outs = formula(*inputs), with the inputs broadcast. An output may also be an input."""
    arguments = *outs, *inputs
    _plan_formula(layouts(arguments), formula, len(outs), processor()).run(arguments)


def reduce(how: str, out: Tensor, formula: Formula, *inputs: Argument) -> Tensor:
    """The "sum", "mean", "max" or "min" of a formula, along each dimension that is 1 in `out`."""
    arguments = out, *inputs
    _plan_reduction(layouts(arguments), how, formula, processor()).run(arguments)
    return out


def gather(out: Tensor, source: Tensor, bad_index: Tensor, *indexing: Argument) -> None:
    """Copy from `source`, moved for each element by an index, its least value, a size and a stride.

    An index that is out of range sets `bad_index`, and reads the nearest element.
    """
    arguments = out, source, bad_index, *indexing
    _plan_gather(layouts(arguments), processor()).run(arguments)


def _take_best(dims: list[Dimension], count: int, lanes: int) -> Dimension:
    """Remove and return the dimension along which vectors are cheapest."""

    def cost(dim: Dimension) -> float:
        width = vector_width(dim.size, lanes)
        scattered = sum(stride > 1 for stride in dim.strides) + (dim.strides[0] > 1) / 2
        return scattered + count * (dim.size // width + dim.size % width + 2) / max(dim.size, 1)

    if not dims:
        return Dimension(1, (0,) * count)
    return dims.pop(min(reversed(range(len(dims))), key=lambda index: cost(dims[index])))


def _lines(dims: list[Dimension], inner: Dimension) -> tuple[Dimension, Dimension]:
    """Remove the next dimension, to go with `inner`. If there is none, a long `inner` is cut up."""
    if dims:
        return dims.pop(), inner
    if inner.size > LINE * LINES and inner.size % LINE == 0:
        strides = tuple(LINE * stride for stride in inner.strides)
        return Dimension(inner.size // LINE, strides), inner._replace(size=LINE)
    return Dimension(1, inner.strides), inner


def _along(size: Value, width: int) -> Iterator[tuple[Value, int]]:
    """A loop over whole vectors, and then one over what is left: each index, with its width."""
    whole = size - size % width
    yield from ((index, width) for index in loop(0, whole, width))
    yield from ((index, 1) for index in (loop(whole, size) if width > 1 else ()))


def _own_lines(part: Value, lines: Value) -> Iterator[Value]:
    return loop(part * LINES, lines.minimum((part + 1) * LINES))


@lru_cache(4096)
def _plan_formula(
    operands: tuple[Layout, ...], formula: Formula, outs: int, target: Processor
) -> Plan:
    shape = operands[0].shape or ()
    dims = merged(dimensions(shape, operands))
    if formula is same and operands[0].dtype == operands[1].dtype == torch.float32:
        written = [x for x in dims if x.strides[0] == 1 != x.strides[1] and x.size >= 4]
        read = [x for x in dims if x.strides[1] == 1 != x.strides[0] and x.size >= 4]
        if written and read:
            own = read[0], written[0]
            width = vector_width(min(x.size for x in own), target.lanes)
            outer, parts = [x for x in dims if x not in own], -(-read[0].size // width)
            return plan(_transposition, (width,), operands, outer, own, parts, 0.5)
    lines, inner = _lines(dims, _take_best(dims, len(operands), target.lanes))
    choices = formula, outs, vector_width(inner.size, target.lanes)
    return plan(
        _formula,
        choices,
        operands,
        dims,
        (lines, inner),
        -(-lines.size // LINES),
        0.2 * len(operands),
    )


def _formula(
    operands: Sequence[Operand],
    sizes: Sequence[Value],
    part: Value,
    formula: Formula,
    outs: int,
    lanes: int,
) -> None:
    for line in _own_lines(part, sizes[0]):
        for index, width in _along(sizes[1], lanes):
            here = [x.at(line, index) for x in operands]
            results = formula(*(x.load(width) for x in here[outs:]))
            results = results if isinstance(results, tuple) else [results]
            for out, result in zip(here[:outs], results, strict=True):
                out.store(result)


def _transposition(
    operands: Sequence[Operand], sizes: Sequence[Value], part: Value, width: int
) -> None:
    """A square is read along one dimension and written along the other, shuffled in between."""
    out, source = operands
    line = tile_start(part * width, width, sizes[0])
    woven = [lane + half for lane in range(width) for half in (0, width)]
    for index in loop(0, sizes[1], width):
        first = tile_start(index, width, sizes[1])
        rows = [source.at(line, first + i)._replace(step="next").load(width) for i in range(width)]
        for _ in range(width.bit_length() - 1):
            pairs = zip(rows[: width // 2], rows[width // 2 :], strict=True)
            rows = [
                a.shuffle(lanes, b) for a, b in pairs for lanes in (woven[:width], woven[width:])
            ]
        for i, row in enumerate(rows):
            out.at(line + i, first).store(row)


@lru_cache(4096)
def _plan_gather(operands: tuple[Layout, ...], target: Processor) -> Plan:
    dims = merged(dimensions(operands[0].shape or (), operands))
    if runs := [x for x in dims if x.strides[:2] == (1, 1) and not any(x.strides[2:])]:
        dims.remove(inner := runs[0])
    else:
        inner = _take_best(dims, len(operands), target.lanes)
    lines, inner = _lines(dims, inner)
    choices = vector_width(inner.size, target.lanes), not any(inner.strides[2:])
    return plan(_gather, choices, operands, dims, (lines, inner), -(-lines.size // LINES), 1)


def _gather(
    operands: Sequence[Operand], sizes: Sequence[Value], part: Value, width: int, whole: bool
) -> None:
    """If `whole` lines are taken, a later one is fetched from memory while each is copied."""

    def chosen(*indices: Value) -> Operand:
        _, source, bad_index, *indexing = (x.at(*indices) for x in operands)
        place = source.place
        assert isinstance(place, Pointer)
        for first in range(0, len(indexing), 4):
            index, least, size, stride = (x.load() for x in indexing[first : first + 4])
            with when((index < least) | (index >= size)):
                bad_index.store(constant(1))
            place += where(index < 0, index + size, index).clamp(0, size - 1) * stride
        return source._replace(place=place)

    for line in _own_lines(part, sizes[0]):
        if not whole:
            for index in loop(0, sizes[1]):
                operands[0].at(line, index).store(chosen(line, index).load())
            continue
        source, later = chosen(line), chosen((line + LINES).minimum(sizes[0] - 1))
        for index in loop(0, sizes[1], width):
            start = tile_start(index, width, sizes[1])
            later.at(0, index).prefetch()
            operands[0].at(line, start).store(source.at(0, start).load(width))
        later.at(0, sizes[1] - 1).prefetch()


@lru_cache(4096)
def _plan_reduction(
    operands: tuple[Layout, ...], how: str, formula: Formula, target: Processor
) -> Plan:
    shape = np.broadcast_shapes(*(x.shape or () for x in operands))
    dims = merged(dimensions(shape, operands))
    inner = _take_best(dims, len(operands), target.lanes)
    kept, summed = [x for x in dims if x.strides[0]], [x for x in dims if not x.strides[0]]
    lines = kept.pop() if kept else Dimension(1, inner.strides)
    choices = how, formula, vector_width(inner.size, target.lanes)
    own, parts = (lines, *summed, inner), -(-lines.size // LINES)
    return plan(_reduction, choices, operands, kept, own, parts, 0.3)


def _reduction(
    operands: Sequence[Operand],
    sizes: Sequence[Value],
    part: Value,
    how: str,
    formula: Formula,
    lanes: int,
) -> None:
    """Vectors lie along a kept dimension or, if `out` stays still along them, a reduced one."""
    (out, *inputs), (lines, *summed, inner) = operands, sizes
    assert isinstance(out.place, Pointer)
    dtype, across = out.place.dtype, out.step == "same"
    start = {"max": -math.inf, "min": math.inf}.get(how, 0)

    def combine(a: Value, b: Value) -> Value:
        if how in ("sum", "mean"):
            return a + b  # type: ignore[no-any-return]
        return where(b.ne(b), b, a.maximum(b) if how == "max" else a.minimum(b))

    def take_in(total: Variable, index: Value, width: int, *indices: Value) -> None:
        if len(indices) <= len(summed):
            for step in loop(0, summed[len(indices) - 1]):
                take_in(total, index, width, *indices, step)
            return
        value = formula(*(x.at(*indices, index).load(width) for x in inputs))
        total.set(combine(total.get(), value.to(dtype)))

    def finished(total: Value) -> Value:
        return total / math.prod([*summed, inner if across else 1]) if how == "mean" else total

    for line in _own_lines(part, lines):
        if not across:
            for index, width in _along(inner, lanes):
                total = Variable(constant(start, dtype, width))
                take_in(total, index, width, line)
                out.at(line, *[0] * len(summed), index).store(finished(total.get()))
            continue
        totals = {width: Variable(constant(start, dtype, width)) for width in (lanes, 1)}
        for index, width in _along(inner, lanes):
            take_in(totals[width], index, width, line)
        result = totals[lanes].get()
        while (half := result.width // 2) > 0:
            result = combine(result.shuffle(range(half)), result.shuffle(range(half, 2 * half)))
        out.at(line).store(finished(combine(result, totals[1].get()) if lanes > 1 else result))
