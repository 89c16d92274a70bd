"""Matrix products, a tile of the result at a time, with the tile held in registers.

Leading dimensions are stacked members, and are broadcast. An output must not overlap an input.
"""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from marl.compiler.compiler import Processor, processor
from marl.compiler.elementwise import same
from marl.compiler.language import Value, Variable, constant, loop, vector, when, where
from marl.compiler.launch import (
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
    vector_width,
)

SHORT_SUM = 32  # up to this length, adding up a vector's lanes costs more than a transposed copy


def product(out: Tensor, left: Tensor, right: Tensor, finish: Formula, *extras: Tensor) -> Tensor:
    """out = finish(left @ right, *extras). `out` and `right` should be contiguous along rows.

    `finish` is applied while the sums are in registers: it adds a bias or applies an activation.
    """
    arguments = [out, left, right, *extras]
    if _across_is_better(out, left):
        arguments = [x.mT for x in (out, right, left, *extras)]
    _plan_product(layouts(arguments), finish, processor()).run(arguments)
    return out


def row_products(out: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """out = left @ right.mT, best with both contiguous along the dimension that is summed."""
    if right.shape[-1] <= SHORT_SUM or right.stride(-1) > 1:
        return product(out, left, right.mT.contiguous() if right.stride(-2) > 1 else right.mT, same)
    arguments = out, left, right
    _plan_row_products(layouts(arguments), processor()).run(arguments)
    return out


def _across_is_better(out: Tensor, left: Tensor) -> bool:
    """Whether vectors should lie down the columns, as a few worlds or sequences fill none."""
    (height, columns), lanes = out.shape[-2:], processor().lanes
    # Unless `out` lies that way too, lanes are stored one by one, which only a long sum repays.
    most = lanes - 1 if out.stride(-2) == 1 else lanes // (2 if left.shape[-1] > SHORT_SUM else 4)
    return columns <= most and height >= lanes and left.stride(-2) == 1


def _space(
    operands: Sequence[Layout], axes: Sequence[str]
) -> tuple[list[Dimension], dict[str, Dimension]]:
    """The members' dimensions, and the others by the letters that `axes` gives each operand's."""
    sizes: dict[str, int] = {}
    for operand, letters in zip(operands[:3], axes, strict=False):
        for letter, size in zip(letters, (operand.shape or ())[-2:], strict=True):
            if sizes.setdefault(letter, size) != size:
                raise ValueError(f"Shapes {[x.shape for x in operands]} make no product.")
    members = (operands[0].shape or ())[:-2]
    strides = [
        x.over([*members, sizes[own[0]], sizes[own[1]]])
        for x, own in zip(operands, axes, strict=True)
    ]
    stacked = [Layout(torch.float32, members, tuple(own[:-2])) for own in strides]
    by_letter = [
        dict(zip(letters, own[-2:], strict=True))
        for letters, own in zip(axes, strides, strict=True)
    ]
    named = {
        x: Dimension(size, tuple(own.get(x, 0) for own in by_letter)) for x, size in sizes.items()
    }
    return merged(dimensions(members, stacked)), named


def _tile(size: int, most: int, toll: float = 0.4) -> int:
    """The tile that covers a dimension with the least waste, where each tile pays a toll."""
    return min(
        range(max(1, min(most, size)), 0, -1), key=lambda tile: -(-size // tile) * (tile + toll)
    )


@lru_cache(4096)
def _plan_product(operands: tuple[Layout, ...], finish: Formula, target: Processor) -> Plan:
    members, dims = _space(operands, ["ij", "ik", "kj", *["ij"] * (len(operands) - 3)])
    columns = dims["j"].size
    width = vector_width(columns, target.lanes)
    vectors = _tile(-(-columns // width), min(columns // width, target.registers // 8))
    # One register for each sum, one for each vector of `right`, and two to spare.
    rows = _tile(dims["i"].size, min(8, (target.registers - 2) // vectors - 1))
    parts = -(-columns // (vectors * width))
    own = dims["i"], dims["k"], dims["j"]
    return plan(_product, (rows, vectors, width, finish), operands, members, own, parts, 1 / width)


def _product(
    operands: Sequence[Operand],
    sizes: Sequence[Value],
    part: Value,
    rows: int,
    vectors: int,
    width: int,
    finish: Formula,
) -> None:
    """A piece is a strip of columns, whose share of `right` stays in the nearest cache."""
    height, depth, columns = sizes
    column = tile_start(part * (vectors * width), vectors * width, columns)
    tile = [(i, j) for i in range(rows) for j in range(0, vectors * width, width)]
    for row in loop(0, height, rows):
        out, left, right, *extras = (
            x.at(tile_start(row, rows, height), 0, column) for x in operands
        )
        sums = {place: Variable(constant(0, torch.float32, width)) for place in tile}
        for k in loop(0, depth):
            across = {j: right.at(0, k, j).load(width) for _, j in tile[:vectors]}
            for i in range(rows):
                factor = left.at(i, k).load(width)
                for j, loaded in across.items():
                    sums[i, j].set(sums[i, j].get() + factor * loaded)
        # Loading first lets LLVM share the loads, as it cannot know that a store leaves them be.
        for i in range(rows):
            loads = {j: [x.at(i, 0, j).load(width) for x in extras] for _, j in tile[:vectors]}
            for j, terms in loads.items():
                out.at(i, 0, j).store(finish(sums[i, j].get(), *terms))


@lru_cache(4096)
def _plan_row_products(operands: tuple[Layout, ...], target: Processor) -> Plan:
    members, dims = _space(operands, ["ij", "ik", "jk"])
    if dims["j"].size > 1 and dims["j"].strides[0] != 1:
        raise ValueError("The output's rows must be contiguous.")
    width = vector_width(dims["k"].size, target.lanes)
    columns = vector_width(dims["j"].size, min(width, target.registers // 8))
    rows = _tile(dims["i"].size, 6, toll=1.5)
    own, parts = (dims["i"], dims["j"], dims["k"]), -(-dims["i"].size // rows)
    return plan(_row_products, (rows, columns, width), operands, members, own, parts, 1 / width)


def _row_products(
    operands: Sequence[Operand],
    sizes: Sequence[Value],
    part: Value,
    rows: int,
    columns: int,
    width: int,
) -> None:
    """Each element of the tile is summed in a vector of its own, whose lanes are added last."""
    height, breadth, depth = sizes
    row = tile_start(part * rows, rows, height)
    for column in loop(0, breadth, columns):
        out, left, right = (x.at(row, tile_start(column, columns, breadth)) for x in operands)
        sums = [
            [Variable(constant(0, torch.float32, width)) for _ in range(columns)]
            for _ in range(rows)
        ]

        def add(k: Value, fresh: Value | None = None) -> None:
            across = [right.at(0, j, k).load(width) for j in range(columns)]  # noqa: B023
            across = across if fresh is None else [where(fresh, x, 0) for x in across]
            for i, own in enumerate(sums):  # noqa: B023
                factor = left.at(i, 0, k).load(width)  # noqa: B023
                for total, loaded in zip(own, across, strict=True):
                    total.set(total.get() + factor * loaded)

        for k in loop(0, depth - (width - 1), width):
            add(k)
        if width > 1:
            with when((depth % width).ne(0)):  # the last vector overlaps the one before
                lanes = vector([constant(lane, torch.int32) for lane in range(width)])
                add(depth - width, lanes >= (width - depth % width).to(torch.int32))
        totals = _lane_sums([total.get() for own in sums for total in own])
        for i in range(rows):
            which, first = divmod(i * columns, width)
            out.at(i)._replace(step="next").store(
                totals[which].shuffle(range(first, first + columns))
            )


def _lane_sums(vectors: list[Value]) -> list[Value]:
    """Vectors whose lanes hold, in order, the sum of each given vector's lanes."""
    width = vectors[0].width
    block = min(width, 4)  # shuffles are quickest within such a block, or of whole ones
    lanes = range(2 * width)  # of a pair of vectors
    by_block = sorted(lanes, key=lambda lane: lane % width // block)
    within = by_block[::2], by_block[1::2]
    across = [[lane for lane in lanes if lane // block % 2 == odd] for odd in (0, 1)]
    for stage in range(width.bit_length() - 1):
        evens, odds = within if 1 << stage < block else across
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [a.shuffle(evens, b) + a.shuffle(odds, b) for a, b in pairs]
    return vectors
