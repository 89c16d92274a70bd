"""What every kernel shares: how it is given its tensors, and how it is run or recorded.

A kernel sees its operands as views of one space of several dimensions. The last few are its own to
loop over. Its work comes in pieces: some parts for each index of the others, the outer ones. No
result depends on who runs which piece, so any number of threads gives the same bits.
"""

import ctypes
import math
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, TypeAlias

import torch
from torch import Tensor

from marl.compiler.compiler import compiled
from marl.compiler.language import Number, Pointer, Value, loop, vector

Argument: TypeAlias = Tensor | float
Formula: TypeAlias = Callable[..., Any]  # from numbers, or tensors, to one or a tuple of them
KERNEL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
SHARED_FROM = 20_000  # cycles or so: below this, handing work to a thread costs more than it saves


class Recorder(Protocol):
    built_in: bool  # the work has no code of a user's
    bad_index: Tensor  # a gather sets it, as a kernel cannot raise an error

    def note_launch(self, plan: "Plan", arguments: Sequence[Argument]) -> None: ...


class _State(threading.local):
    recorder: Recorder | None = None


state = _State()


@contextmanager
def recording(recorder: Recorder | None) -> Iterator[None]:
    """Within this, networks use the kernels for what they can. Elsewhere they are plain torch."""
    usual, state.recorder = state.recorder, recorder
    try:
        yield
    finally:
        state.recorder = usual


def use_kernels(x: Tensor) -> bool:
    if state.recorder is None:
        return False
    return x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


class Layout(NamedTuple):
    """All that a plan depends on. A Python number has no shape."""

    dtype: torch.dtype
    shape: tuple[int, ...] | None = None
    strides: tuple[int, ...] = ()

    def over(self, shape: Sequence[int]) -> list[int]:
        """Its strides when it is broadcast to a shape."""
        own = self.shape or ()
        if len(own) > len(shape) or any(
            a not in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False)
        ):
            raise ValueError(f"A tensor of shape {own} does not broadcast to {shape}.")
        strides = [stride * (size > 1) for size, stride in zip(own, self.strides, strict=True)]
        return [0] * (len(shape) - len(own)) + strides


def layouts(arguments: Sequence[Argument]) -> tuple[Layout, ...]:
    return tuple(
        Layout(x.dtype, x.shape, x.stride())
        if isinstance(x, Tensor)
        else Layout(torch.float64 if isinstance(x, float) else torch.int64)
        for x in arguments
    )


class Dimension(NamedTuple):
    size: int
    strides: tuple[int, ...]  # of each operand


def dimensions(shape: Sequence[int], operands: Sequence[Layout]) -> list[Dimension]:
    strides = zip(*(operand.over(shape) for operand in operands), strict=True)
    return [Dimension(*pair) for pair in zip(shape, strides, strict=True)]


def merged(dims: Sequence[Dimension]) -> list[Dimension]:
    """The same elements in as few dimensions as can be, in the first operand's order in memory."""
    result: list[Dimension] = []
    for dim in sorted((x for x in dims if x.size != 1), key=lambda x: x.strides, reverse=True):
        if result and result[-1].strides == tuple(dim.size * stride for stride in dim.strides):
            dim = dim._replace(size=dim.size * result.pop().size)
        result.append(dim)
    return result


class Plan(NamedTuple):
    """A kernel, with all its arguments but the operands."""

    address: int
    call: Any
    packer: struct.Struct  # of the operands: a tensor's address, or a Python number itself
    numbers: bytes  # the parts, the dimensions' sizes, and then the strides in each
    pieces: int
    shared: bool  # whether it is worth sharing among threads

    def words(self, arguments: Sequence[Argument], address: Any = Tensor.data_ptr) -> bytes:
        values = [address(x) if isinstance(x, Tensor) else x for x in arguments]
        return self.packer.pack(*values) + self.numbers

    def run(self, arguments: Sequence[Argument]) -> None:
        self.call(self.words(arguments), 0, self.pieces)
        if state.recorder:
            state.recorder.note_launch(self, arguments)


def plan(
    body: Callable[..., None],
    choices: tuple[Any, ...],
    operands: Sequence[Layout],
    outer: Sequence[Dimension],
    own: Sequence[Dimension],
    parts: int,
    cycles: float,  # roughly, for each element
) -> Plan:
    """`body(operands, sizes, part, *choices)` writes one piece. Vectors lie along `own[-1]`."""
    dims = [*outer, *own]
    precise = any(x.dtype == torch.float64 and x.shape is not None for x in operands)
    kinds = []
    for operand, step in zip(operands, own[-1].strides, strict=True):
        if operand.shape is not None:
            kinds.append((operand.dtype, {0: "same", 1: "next"}.get(step, "apart")))
        else:  # as in torch, a Python float does not widen the tensors beside it
            narrow = operand.dtype == torch.float64 and not precise
            kinds.append((torch.float32 if narrow else operand.dtype, "number"))
    address = compiled(_write, body, choices, tuple(kinds), len(outer), len(own))
    numbers = [parts, *(x.size for x in dims), *(stride for x in dims for stride in x.strides)]
    elements = math.prod(x.size for x in dims)
    empty = any(x.shape is not None and 0 in x.shape for x in operands[:1])
    pieces = 0 if empty else parts * math.prod(x.size for x in outer)
    shared = pieces > 1 and cycles * elements >= SHARED_FROM
    codes = ["d" if x.shape is None and x.dtype.is_floating_point else "q" for x in operands]
    packed = struct.pack(f"{len(numbers)}q", *numbers)
    return Plan(address, KERNEL(address), struct.Struct("".join(codes)), packed, pieces, shared)


class Operand(NamedTuple):
    """A place in a tensor, or a Python number, as a kernel's body sees it."""

    place: Pointer | Value
    strides: Sequence[Number]  # in the kernel's own dimensions
    step: str  # along a vector, its elements are the "same", "next" to each other, or "apart"

    def at(self, *indices: Number) -> "Operand":
        """Moved along the kernel's first few dimensions."""
        if isinstance(self.place, Value):
            return self
        offset = sum(i * stride for i, stride in zip(indices, self.strides, strict=False))
        return self._replace(place=self.place + offset)

    def load(self, width: int = 1) -> Value:
        if isinstance(self.place, Value):
            return self.place.spread(width)
        if self.step == "same" or width == 1:
            return self.place.load().spread(width)
        if self.step == "next":
            return self.place.load(width)
        return vector([self.place[lane * self.strides[-1]] for lane in range(width)])

    def prefetch(self) -> None:
        assert isinstance(self.place, Pointer)
        self.place.prefetch()

    def store(self, value: Value) -> None:
        assert isinstance(self.place, Pointer)
        if self.step == "next":
            self.place.store(value)
            return
        for lane in range(value.width):
            (self.place + lane * self.strides[-1]).store(value.shuffle([lane]))


def _write(
    words: Pointer,
    start: Value,
    stop: Value,
    body: Callable[..., None],
    choices: tuple[Any, ...],
    kinds: Sequence[tuple[torch.dtype, str]],
    outer: int,
    own: int,
) -> None:
    """Read the arguments that `Plan.words` packs, and loop over the pieces."""
    count, rank = len(kinds), outer + own
    read = iter([words[index] for index in range(count + 1 + rank * (1 + count))])
    given, parts = [next(read) for _ in kinds], next(read)
    sizes = [next(read) for _ in range(rank)]
    strides = list(zip(*([next(read) for _ in kinds] for _ in range(rank)), strict=True))
    for piece in loop(start, stop):
        part, rest, indices = piece % parts, piece // parts, list[Value]()
        for size in reversed(sizes[:outer]):
            indices.insert(0, rest % size)
            rest = rest // size
        operands = []
        for word, (dtype, step), every in zip(given, kinds, strides, strict=True):
            if step == "number":
                number = word.view(torch.float64).to(dtype) if dtype.is_floating_point else word
                operands.append(Operand(number, (), step))
                continue
            last = {"same": 0, "next": 1}.get(step, every[-1])
            moved = Operand(Pointer.at(word, dtype), every, step).at(*indices)
            operands.append(moved._replace(strides=[*every[outer:-1], last]))
        body(operands, sizes[outer:], part, *choices)


def vector_width(size: int, lanes: int) -> int:
    """The widest vector that fits in a dimension."""
    return min(lanes, 1 << max(size, 1).bit_length() - 1)


def tile_start(index: Value, tile: int, size: Value) -> Value:
    """The last tile moves back to end at the edge, so none is ragged and none needs a mask.

    A few elements are then computed twice, so an output must not also be an input.
    """
    return index.minimum(size - tile)
