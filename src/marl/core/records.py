"""Names for kernels at no cost: arrays of records, and named tuples of arrays."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from marl.core.schema import Settings
from marl.core.spaces import Array

Record: TypeAlias = Any  # one element of a structured array; writing a field changes the array


def record_type(floats: str, **others: Any) -> np.dtype[Any]:
    """A record of some float fields, named in one string, and then fields of other types."""
    return np.dtype([*((name, float) for name in floats.split()), *others.items()], align=True)


def as_record(*sections: Settings, **more: float) -> Array:
    """The numbers of some settings, as an array of one record, which any kernel can take."""
    named = [pair for section in sections for pair in section] + list(more.items())
    numbers: dict[str, float] = {}
    for name, value in named:
        if isinstance(value, int | float):
            if name in numbers:
                raise ValueError(f"Two settings are named '{name}'. Pass one under another name.")
            numbers[name] = value
    layout = _layout(tuple((name, type(value).__name__) for name, value in numbers.items()))
    return np.array([tuple(numbers.values())], layout)


@cache  # on every call, Numba compares an equal but distinct dtype field by field
def _layout(types: tuple[tuple[str, str], ...]) -> np.dtype[Any]:
    return np.dtype(list(types), align=True)


def fields(**arrays: Array) -> dict[str, Array]:
    """Live views of every field of some record arrays, each named `array.field`."""
    return {
        f"{name}.{field}": array[field]
        for name, array in arrays.items()
        for field in array.dtype.names or ()
    }


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(typing: Any, arrays: Any) -> Any:
    """In a kernel: the tuple of arrays that it was given, without their reference counts.

    Numba would count every view of them, in the innermost loops and from every thread. The caller
    keeps them alive, so none may be returned.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        members = []
        for kind, member in zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True):
            array = context.make_array(kind)(context, builder, member)
            array.meminfo = array.meminfo.type(None)
            members.append(array._getvalue())
        return context.make_tuple(builder, arrays, members)

    return arrays(arrays), emit
