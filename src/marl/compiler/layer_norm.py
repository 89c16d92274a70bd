"""Layer normalisation of [member, unit, row], a strip of rows at a time.

A strip stays in the nearest cache from one pass over its units to the next. An output may be an
input only if `works_in_place`.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from marl.compiler.compiler import Processor, processor
from marl.compiler.language import Value, Variable, constant, loop
from marl.compiler.launch import (
    Formula,
    Layout,
    Operand,
    Plan,
    dimensions,
    layouts,
    plan,
    tile_start,
    vector_width,
)

EPSILON = 1e-5
VECTORS = 4  # in a strip, so that its sums do not wait for each other


def normalize(
    out: Tensor, moments: Tensor, x: Tensor, gain: Tensor, bias: Tensor, finish: Formula
) -> None:
    """out = finish(gain × the normalised x, bias). `moments` gets each mean and 1 / deviation."""
    arguments = out, *moments.split(1, 1), x, gain, bias
    _plan(layouts(arguments), _forward, (finish,), processor()).run(arguments)


def normalize_backward(
    out: Tensor, moments: Tensor, x: Tensor, gain: Tensor, gradient: Tensor
) -> None:
    """out = the gradient of x, from that of gain × the normalised x."""
    arguments = out, *moments.split(1, 1), x, gain, gradient
    _plan(layouts(arguments), _backward, (), processor()).run(arguments)


def works_in_place(x: Tensor) -> bool:
    """Whether no strip overlaps another. In place, the result is written to the nearest cache."""
    return x.shape[-1] % math.prod(_strip_shape(x.shape[-1], processor())) == 0


def _strip_shape(rows: int, target: Processor) -> tuple[int, int]:
    """Its number of vectors, and their width."""
    width = vector_width(rows, target.lanes)
    return max(1, min(rows // width, VECTORS, target.registers // 8)), width


@lru_cache(4096)
def _plan(
    operands: tuple[Layout, ...],
    body: Callable[..., None],
    choices: tuple[Formula, ...],
    target: Processor,
) -> Plan:
    members, units, rows = dimensions(operands[0].shape or (), operands)
    vectors, width = _strip_shape(rows.size, target)
    parts = -(-rows.size // (vectors * width))
    return plan(body, (vectors, width, *choices), operands, [members], (units, rows), parts, 0.5)


def _strip(
    operands: Sequence[Operand], rows: Value, part: Value, vectors: int, width: int
) -> list[list[Operand]]:
    """The operands, moved to each vector of a strip."""
    first = tile_start(part * (vectors * width), vectors * width, rows)
    return [[x.at(0, first + i * width) for x in operands] for i in range(vectors)]


def _means(
    units: Value, count: int, width: int, terms: Callable[[Value], list[Value]]
) -> list[Value]:
    """The mean over the units of each of `count` terms."""
    totals = [Variable(constant(0, torch.float32, width)) for _ in range(count)]
    for unit in loop(0, units):
        for total, term in zip(totals, terms(unit), strict=True):
            total.set(total.get() + term)
    return [total.get() / units for total in totals]


def _forward(
    operands: Sequence[Operand],
    sizes: Sequence[Value],
    part: Value,
    vectors: int,
    width: int,
    finish: Formula,
) -> None:
    units, rows = sizes
    outs, centres, factors, xs, gains, biases = zip(
        *_strip(operands, rows, part, vectors, width), strict=True
    )
    firsts = [x.load(width) for x in xs]

    def less(centres: list[Value], unit: Value) -> list[Value]:
        return [x.at(unit).load(width) - centre for x, centre in zip(xs, centres, strict=True)]

    def powers(unit: Value) -> list[Value]:
        """Measured from the first unit, so that a large mean does not cancel the variance."""
        return [power for x in less(firsts, unit) for power in (x, x * x)]

    sums = _means(units, 2 * vectors, width, powers)
    means = [first + shift for first, shift in zip(firsts, sums[::2], strict=True)]
    variances = (b - a * a for a, b in zip(sums[::2], sums[1::2], strict=True))
    scales = [1 / (variance + EPSILON).sqrt() for variance in variances]
    for place, value in zip((*centres, *factors), (*means, *scales), strict=True):
        place.store(value)
    for unit in loop(0, units):
        gain, bias = (own[0].at(unit).load(width) for own in (gains, biases))
        for out, x, scale in zip(outs, less(means, unit), scales, strict=True):
            out.at(unit).store(finish(x * scale * gain, bias))


def _backward(
    operands: Sequence[Operand], sizes: Sequence[Value], part: Value, vectors: int, width: int
) -> None:
    units, rows = sizes
    outs, centres, factors, xs, gains, gradients = zip(
        *_strip(operands, rows, part, vectors, width), strict=True
    )
    means, scales = ([x.load(width) for x in own] for own in (centres, factors))

    def pairs(unit: Value) -> list[tuple[Value, Value]]:
        """Each vector's normalised input, and the gradient of that."""
        gain = gains[0].at(unit).load(width)
        return [
            ((x.at(unit).load(width) - mean) * scale, gradient.at(unit).load(width) * gain)
            for x, gradient, mean, scale in zip(xs, gradients, means, scales, strict=True)
        ]

    def terms(unit: Value) -> list[Value]:
        return [term for normal, slope in pairs(unit) for term in (slope, slope * normal)]

    sums = _means(units, 2 * vectors, width, terms)
    for unit in loop(0, units):
        for i, (normal, slope) in enumerate(pairs(unit)):
            outs[i].at(unit).store(scales[i] * (slope - sums[2 * i] - normal * sums[2 * i + 1]))
