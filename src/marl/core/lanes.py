"""SIMD for kernels: arithmetic on many filters at once, written as if for one.

A table has a row for each quantity and a column for each filter. It is stored in packs of 64 bytes'
worth of columns, [pack, row, lane]. Indexing `pack(table, index)` by a row reads or writes `Lanes`,
a vector that takes part in arithmetic like a number. `column(table, index)` is one filter, and is
indexed the same way.

LLVM's own vectoriser gives up on loops with so many rows. These vectors compile on any processor,
into as many registers as they need, and round exactly as scalars do.

The Python bodies below only say what each function means.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from marl.core.kernel import kernel
from marl.core.spaces import Array

Filters: TypeAlias = Any  # a pack or a column
Lanes: TypeAlias = Any  # a number for each filter of a pack, or one number for a column

PACK_BYTES = 64


def tables(shape: tuple[int, ...], rows: int, columns: int, dtype: type) -> Array:
    """An array of zeroed tables, widened to whole packs that start on cache lines."""
    lanes = PACK_BYTES // np.dtype(dtype).itemsize
    shape = (*shape, -(-columns // lanes), rows, lanes)
    memory: Array = np.zeros(np.prod(shape) + lanes, dtype)
    start = -memory.ctypes.data % PACK_BYTES // memory.itemsize
    return memory[start : start - lanes].reshape(shape)


@kernel
def scratch_table(packs: int, rows: int) -> Array:
    """For use within a kernel: one table of float32 that starts on a cache line, and is not set."""
    lanes = PACK_BYTES // 4
    memory = np.empty((packs * rows + 1) * lanes, np.float32)
    start = -np.int64(memory.ctypes.data) % PACK_BYTES // 4
    return memory[start : start + packs * rows * lanes].reshape(packs, rows, lanes)


def pack(table: Array, index: int) -> Filters:
    return table[index]


def column(table: Array, index: int) -> Filters:
    return table[index // table.shape[2], :, index % table.shape[2]]


def where(condition: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(condition, chosen, otherwise)


def sqrt(values: Lanes) -> Lanes:
    return np.sqrt(values)


def total(values: Lanes) -> float:
    """The sum over a pack."""
    return float(np.sum(values))


def largest(values: Lanes) -> float:
    return float(np.max(values))


def prefetch(filters: Filters, row: int) -> None:
    """Start to load a row of a pack into the cache."""


def bits(condition: Lanes) -> int:
    """A bit for each lane in which a condition holds. The first lane's is the lowest."""
    return sum(1 << int(lane) for lane in np.flatnonzero(condition))


def lowest_bit(number: int) -> int:
    return (number & -number).bit_length() - 1


@kernel
def enlist(listed: Array, count: int, condition: Lanes, first: int) -> int:
    """Append `first` + lane to a list, for each lane where a condition holds. Returns the count."""
    lanes = bits(condition)
    while lanes:
        listed[count] = first + lowest_bit(lanes)
        count, lanes = count + 1, lanes & (lanes - 1)
    return count


@kernel
def columns(table: Array) -> int:
    return int(table.shape[0] * table.shape[2])


@kernel
def at_least(values: Lanes, floor: Lanes) -> Lanes:
    """The larger of the two, or the floor in place of NaN."""
    return where(values > floor, values, floor)


@kernel
def at_most(values: Lanes, ceiling: Lanes) -> Lanes:
    return where(values < ceiling, values, ceiling)


@kernel
def decay(exponent: Lanes) -> Lanes:
    """exp(−exponent), for one that is not negative: a Padé approximant, squared eight times."""
    x = at_most(exponent, 300.0) * (1 / 256)  # denormals are slow
    square = x * x
    even, odd = 1680 + square * (180 + square), x * (840 + 20 * square)
    result = (even - odd) / (even + odd)
    for _ in range(8):
        result *= result
    return result


@kernel
def copy_column(table: Array, source: int, destination: int) -> None:
    original, copy = column(table, source), column(table, destination)
    # Four rows at a time, or LLVM writes gathers and scatters, which take twice as long.
    count = table.shape[1]
    for first in range(0, count if count >= 4 else 0, 4):
        at = min(first, count - 4)
        rows = original[at], original[at + 1], original[at + 2], original[at + 3]
        copy[at], copy[at + 1], copy[at + 2], copy[at + 3] = rows
    for at in range(count if count < 4 else 0):
        copy[at] = original[at]


# What follows teaches Numba the types and functions above.


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"Lanes({element} x {count})")


class _Columns(types.Type):  # type: ignore[misc]
    """A pointer into a table's first row. It does not own the table."""

    def __init__(self, element: Any, row: Any) -> None:
        self.element, self.row = element, row
        super().__init__(f"Filters({row})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


@register_model(_Columns)
class _ColumnsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Columns) -> None:
        super().__init__(manager, kind, manager.lookup(kind.element).get_value_type().as_pointer())


def _define(
    function: Any, result: Callable[..., Any], emit: Callable[..., Any], *forms: Any
) -> None:
    """`result` maps argument types to the result's, or to None. `emit` writes the instructions."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, keywords: Any) -> Any:
            arguments = [types.unliteral(argument) for argument in arguments]
            for form in forms:
                if len(form) == len(arguments) and all(map(isinstance, arguments, form)):
                    kind = result(*arguments)
                    return kind and kind(*arguments)
            return None

    infer_global(function)(Template)
    for form in forms:
        lower_builtin(function, *form)(emit)


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Cast a number, and repeat it in every lane if a vector is wanted."""
    if isinstance(given, _Vector) or not isinstance(wanted, _Vector):
        return context.cast(builder, value, given, wanted)
    empty, index = context.get_value_type(wanted)(None), ir.IntType(32)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, wanted.element), index(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(index, wanted.count)(None))


def _lanes(element: Any) -> int:
    return int(8 * PACK_BYTES // element.bitwidth)


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Vector)), None)


def _define_operator(function: Any, instruction: str) -> None:
    compares = instruction in ("<", ">", "<=", ">=", "==")

    def result(*kinds: Any) -> Any:
        vector = _vector_among(*kinds)
        return _Vector(types.boolean, vector.count) if compares else vector

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        operands = [_convert(context, builder, *pair, vector) for pair in pairs]
        if compares:
            return builder.fcmp_ordered(instruction, *operands)
        return getattr(builder, instruction)(*operands)

    forms = (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector), (_Vector,)
    _define(function, result, emit, *forms)


def _define_view(function: Any, row: Callable[[Any], Any]) -> None:
    def result(table: Any, at: Any) -> Any:
        is_table = table.ndim == 3 and table.layout == "C"
        return _Columns(table.dtype, row(table.dtype)) if is_table else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = context.make_array(signature.args[0])(context, builder, values[0])
        index, lanes = values[1], values[1].type(_lanes(signature.args[0].dtype))
        lane = index.type(0)
        if function is column:
            index, lane = builder.udiv(index, lanes), builder.urem(index, lanes)
        size = builder.mul(builder.extract_value(table.shape, 1), lanes)
        return builder.gep(table.data, [builder.add(builder.mul(index, size), lane)])

    _define(function, result, emit, (types.Array, types.Integer))


def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Read a row, or write it if a value follows its index."""
    kind = signature.args[0]
    address = builder.gep(values[0], [builder.mul(values[1], values[1].type(_lanes(kind.element)))])
    address = builder.bitcast(address, context.get_value_type(kind.row).as_pointer())
    alignment = kind.element.bitwidth // 8
    if len(values) == 2:
        return builder.load(address, align=alignment)
    value = _convert(context, builder, values[2], signature.args[2], kind.row)
    builder.store(value, address, align=alignment)
    return context.get_dummy_value()


def _chosen_type(condition: Any, *choices: Any) -> Any:
    if not isinstance(condition, _Vector):
        return types.float64
    element = types.float32 if condition.count == _lanes(types.float32) else types.float64
    return _Vector(element, condition.count)


def _select(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = zip(values[1:], signature.args[1:], strict=True)
    choices = [_convert(context, builder, *pair, signature.return_type) for pair in pairs]
    return builder.select(values[0], *choices)


def _root(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, held = signature.return_type, values[0].type
    is_vector = isinstance(kind, _Vector)
    suffix = f"v{kind.count}f{kind.element.bitwidth}" if is_vector else f"f{kind.bitwidth}"
    function = ir.FunctionType(held, [held])
    root = cgutils.get_or_insert_function(builder.module, function, f"llvm.sqrt.{suffix}")
    return builder.call(root, values)


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Combine the two halves until one lane is left, in the same order on any machine."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,), (kind,), index = values, signature.args, ir.IntType(32)
        count = kind.count
        while count := count // 2:
            lower, upper = (
                builder.shuffle_vector(vector, vector, ir.VectorType(index, count)(list(half)))
                for half in (range(count), range(count, 2 * count))
            )
            vector = combine(builder, lower, upper)
        first = builder.extract_element(vector, index(0))
        return context.cast(builder, first, kind.element, types.float64)

    return emit


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.zext(
        builder.bitcast(values[0], ir.IntType(signature.args[0].count)), ir.IntType(64)
    )


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    offset = builder.mul(values[1], values[1].type(_lanes(signature.args[0].element)))
    address = builder.bitcast(builder.gep(values[0], [offset]), cgutils.voidptr_t)
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, into all levels, data
    return context.get_dummy_value()


def _lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.cttz(values[0], cgutils.false_bit)


for _name, _instruction in {
    "add": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "truediv": "fdiv",
    "neg": "fneg",
    "iadd": "fadd",
    "isub": "fsub",
    "imul": "fmul",
    "itruediv": "fdiv",
    "and_": "and_",
    "lt": "<",
    "gt": ">",
    "le": "<=",
    "ge": ">=",
    "eq": "==",
}.items():
    _define_operator(getattr(operator, _name), _instruction)
_define_view(pack, lambda element: _Vector(element, _lanes(element)))
_define_view(column, lambda element: element)
_define(operator.getitem, lambda view, row: view.row, _access, (_Columns, types.Integer))
_define(operator.setitem, lambda *_: types.none, _access, (_Columns, types.Integer, types.Type))
_define(where, _chosen_type, _select, (types.Type, types.Type, types.Type))
_define(sqrt, lambda kind: kind, _root, (_Vector,), (types.Float,))
_define(total, lambda _: types.float64, _fold(ir.IRBuilder.fadd), (_Vector,))
_define(largest, lambda _: types.float64, _fold(_larger), (_Vector,))
_define(bits, lambda _: types.int64, _bits, (_Vector,))
_define(lowest_bit, lambda kind: kind, _lowest_bit, (types.Integer,))
_define(prefetch, lambda *_: types.none, _prefetch, (_Columns, types.Integer))
